"""Aggregates are compared with Arrow's own."""

import numpy as np
import pytest

import lanewise as lw

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
COMPARISONS = {"<": "less", "<=": "less_equal", "==": "equal", "!=": "not_equal", ">=": "greater_equal", ">": "greater"}


def random_array(random, dtype, size):
    if dtype.startswith("f"):
        values = random.normal(size=size).astype(dtype)
    else:
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)
    return pa.array(values, mask=random.random(size) < random.choice([0, 0.1, 0.9]))


def assert_same(found, array):
    expected = {name: pc.call_function(name, [array]).as_py() for name in ("count", "sum", "min", "max", "mean")}
    for name, value in expected.items():
        inexact = isinstance(value, float) and name in ("sum", "mean")
        assert getattr(found, name) == (pytest.approx(value, 1e-9, nan_ok=True) if inexact else value), name


@pytest.mark.parametrize("dtype", TYPES)
def test_sliced_and_chunked_arrays(dtype):
    random = np.random.default_rng(TYPES.index(dtype))
    for _ in range(10):
        chunks = [random_array(random, dtype, 9000)[random.integers(70) : random.integers(9000)] for _ in range(3)]
        assert_same(lw.aggregate(chunks[0]), chunks[0])
        assert_same(lw.aggregate(pa.chunked_array(chunks)), pa.chunked_array(chunks))
        assert_same(lw.Aggregates.merge(lw.aggregate(chunk) for chunk in chunks), pa.chunked_array(chunks))


@pytest.mark.parametrize("comparison", COMPARISONS)
def test_a_filter_on_another_field(device, comparison):
    random = np.random.default_rng(2)
    table = pa.table({"price": random_array(random, "f4", 5000), "size": random_array(random, "i1", 5000)})[3:]
    kept = table["price"].filter(pc.call_function(COMPARISONS[comparison], [table["size"], 5]))
    assert_same(lw.aggregate(table, field="price", where=("size", comparison, 5), device=device), kept)
    price, size = (lw.Column(table, name).to(device) for name in ("price", "size"))
    assert_same(lw.aggregate(price, where=(size, comparison, 5)), kept)


def test_edge_values():
    assert (lw.mean([1, None, 2]), lw.count([None]), lw.sum([None])) == (1.5, 0, None)
    for values in [], [None], [1.0, np.nan, -np.inf], [2**63 - 1, 2**63 - 1]:
        array = pa.array(values, None if values else pa.int8())
        if array.type != pa.null():
            assert_same(lw.aggregate(array), array)
    assert (lw.sum(pa.array([None])), lw.mean([]), lw.count(np.zeros(0))) == (None, None, 0)
    assert lw.sum(np.full(3, 1.5e9, np.int32)) == 4_500_000_000
    assert lw.max(np.ma.array([1, 9, 2], mask=[0, 1, 0])) == 2
    with pytest.raises(TypeError, match="string"):
        lw.sum(pa.array(["a"]))


def test_other_primitives_take_arrow_data_without_nulls():
    assert lw.sort(pa.chunked_array([[3, 1], [2]])).tolist() == [1, 2, 3]
    array = pa.array(range(5))[1:]
    assert lw.wrap(array).address == array.buffers()[1].address + 8
    with pytest.raises(ValueError, match="1 nulls"):
        lw.inclusive_scan(pa.array([1, None]))


@pytest.mark.parametrize("dtype", [*TYPES, "f2"])
def test_a_buffer_is_an_arrow_array(device, dtype):
    buffer = lw.zeros(5, dtype)[1:]
    buffer[2:].fill(7)
    array, address = pa.array(buffer), buffer.address
    assert (array.buffers()[1].address == address) == (device.info.kind == "cpu")
    assert len(pa.array(buffer[:0])) == 0
    del buffer
    lw.zeros(5, dtype).fill(1)
    assert array.equals(pa.array(np.array([0, 0, 7, 7], dtype)))
    with pytest.raises(TypeError, match="one dimension"):
        pa.array(lw.zeros((2, 2)))


def test_a_buffer_that_arrow_shares_cannot_be_freed():
    buffer = lw.upload([1, 2], device="cpu")
    array = pa.array(buffer)
    with pytest.raises(BufferError, match="shares"):
        buffer.free()
    assert array.to_pylist() == [1, 2]


def test_polars():
    polars = pytest.importorskip("polars")
    assert polars.Series(lw.sort(lw.upload([3, 1, 2]))).to_list() == [1, 2, 3]
    frame = polars.DataFrame({"x": [1, None, 5], "name": ["a", "b", "c"]})
    assert (lw.sum(frame["x"]), lw.count(frame, field="x", where=(">", 1))) == (6, 1)


def test_duckdb():
    rows = pytest.importorskip("duckdb").sql("select nullif(i, 3) as i from range(3000000) t(i)")
    assert lw.aggregate(rows, "sum") == lw.Aggregates(2_999_999, sum(range(3_000_000)) - 3)
