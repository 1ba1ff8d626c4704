import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw

X = np.random.default_rng(1).integers(-50, 50, 5003, np.int32)


@pytest.fixture(params=["array", "buffer"])
def given(request, device):
    """Puts data where the test wants it, and gives the keywords that send the work to the device."""
    return (
        (lw.upload, {}) if request.param == "buffer" else (lambda array: array[::-1].copy()[::-1], {"device": device})
    )


def test_elementwise(given):
    put, where = given
    assert_array_equal(
        lw.map(put(X), "a * k + i", constants={"k": 3}, dtype=np.int64, **where), X * 3 + np.arange(X.size)
    )
    assert_array_equal(lw.zip(put(X), put(X[::-1]), "a - b", **where), X - X[::-1])
    order = np.argsort(X)
    assert_array_equal(lw.gather(put(X), put(order), **where), X[order])
    out = put(np.zeros_like(X))
    assert lw.scatter(put(X[order]), put(order), out, **where) is out
    assert_array_equal(out, X)
    assert lw.iota(3, np.float64, first=1, step=0.5).numpy().tolist() == [1, 1.5, 2]


def test_reduce_and_scan(given):
    put, where = given
    assert lw.reduce(put(X), "a ^ b", identity=0, **where) == np.bitwise_xor.reduce(X)
    assert lw.reduce(put(X), transform="a * a", dtype=np.int64, **where) == (X * X).sum()
    assert (lw.argmin(put(X), **where), lw.argmax(put(X), **where)) == (X.argmin(), X.argmax())
    assert_array_equal(lw.inclusive_scan(put(X), **where), X.cumsum())
    assert lw.reduce(put(X), **where) == X.sum()
    assert_array_equal(lw.exclusive_scan(put(X), out=put(np.zeros_like(X)), **where), X.cumsum() - X)
    assert_array_equal(lw.exclusive_scan(put(X), initial=7, **where), X.cumsum() - X + 7)
    heads = np.array([1, 0, 1, 0], np.bool_)
    assert_array_equal(lw.inclusive_scan(put(np.array([3, 1, 2, 5])), "max", heads=put(heads), **where), [3, 3, 2, 5])


def test_narrow_totals_widen(given):
    put, where = given
    for items in X > 0, X.astype(np.int8), X.astype(np.uint16):
        assert_array_equal(lw.inclusive_scan(put(items), **where), np.cumsum(items), strict=True)
        assert lw.reduce(put(items), **where) == items.sum()


def test_sort(given):
    put, where = given
    keys = put(X)
    result = lw.sort(keys, **where)
    assert type(result) is type(keys)
    assert_array_equal(result, np.sort(X))
    assert_array_equal(keys, X)
    assert_array_equal(lw.argsort(keys, descending=1, **where), np.argsort(-X, kind="stable"))
    values = put(np.arange(X.size, dtype=np.float32))
    lw.sort_pairs(keys, values, in_place=True, **where)
    assert_array_equal(values, np.argsort(X, kind="stable"))


def test_select_and_count(given):
    put, where = given
    assert_array_equal(lw.select(put(X), put(X > 0), **where), X[X > 0])
    assert_array_equal(lw.select(put(X), "a % 3 == 0", **where), X[X % 3 == 0])
    for found, expected in zip(
        lw.run_length_encode(put(np.sort(X)), **where), np.unique(X, return_counts=True), strict=True
    ):
        assert_array_equal(found, expected)
    assert_array_equal(lw.histogram(put(X), 7, (-20, 30), **where), np.histogram(X, 7, (-20, 30))[0])


def test_a_count_stays_on_the_device_in_a_batch(device):
    x, kept, batch = lw.upload(X), lw.zeros(1, np.uint32), lw.Batch()
    total = lw.reduce(lw.select(x, "a > 0", kept=kept, batch=batch), count=kept, batch=batch)
    for data in X, -X:
        x.write(data)
        batch.submit()
        assert total.item() == data[data > 0].sum()


def test_mistakes_are_errors():
    with pytest.raises(ValueError, match="one dimension"):
        lw.sort(np.ones((2, 2)))
    with pytest.raises(ValueError, match="read-only"):
        lw.sort(np.broadcast_to(1, 3), in_place=True)
    with pytest.raises(TypeError, match="devise"):
        lw.sort(X, devise="cpu")
    with pytest.raises(TypeError):
        lw.inclusive_scan(X, initial=0.5)
