"""What a newcomer may write by mistake gets a message in Python's terms, and never a wrong result."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._errors import _IN_PYTHON

VALUES = np.array([3, 0, 100, 100, 1, 2])
MATRIX = np.arange(6.0).reshape(2, 3)
SOURCE = lw.cuda("__global__ void k(float* x) { x[0] = 1; } __global__ int one() { return 1; }")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.sort(), r"sort\(keys, \*, descending, .*count\) needs 'keys'"),
        (lambda: lw.sort(VALUES, True), "at most 1 by position"),
        (lambda: lw.sort(VALUES, keys=VALUES), "'keys' twice"),
        (lambda: lw.transpose(VALUES, count=None), "no keyword 'count'"),
        (lambda: lw.sort(None), "'keys' must be an array or a buffer of numbers, not None"),
        (lambda: lw.sort([2, 1], in_place=True), "'keys' is written"),
        (lambda: lw.sort(VALUES, device=0), "'device' must be a lanewise.Device"),
        (lambda: lw.sort(VALUES, batch=True), "'batch' must be a lanewise.Batch"),
        (lambda: lw.map(VALUES, abs), "'expression' must be a str"),
        (lambda: lw.map(VALUES, "a * k", constants={"k": VALUES}), "'k' must be a number"),
        (lambda: lw.map(VALUES, "a", constants=[1]), "'constants' must be a dict"),
        (lambda: lw.histogram(VALUES, 2.5), "'bins' must be an integer"),
        (lambda: lw.histogram(VALUES, -1), "'bins' must be 0 or more"),
        (lambda: lw.histogram(VALUES, 3, 5), "'range' must be a pair"),
        (lambda: lw.histogram(VALUES, 3, out=np.zeros(4, int)), "'out' must be as long as"),
        (lambda: lw.matmul([1.0], [1.0], activation="ReLU"), "one of 'none', 'relu'"),
        (lambda: lw.zeros((2, 1.5)), "'shape' must be an integer"),
        (lambda: lw.zeros((2**40, 2**40)), "shape"),
        (lambda: lw.zeros(2**70), "shape"),
        (lambda: lw.map("a * 2", VALUES), "'x' must be an array or a buffer of numbers"),
        (lambda: lw.select(VALUES, abs), "'by' must be an array"),
        (lambda: lw.map(VALUES, "x * 2"), r"'x'; an item is a.*\n  x \* 2\n  \^$"),
        (lambda: lw.map(VALUES, "a / 2.0"), "compile: the expression gives a float.*floats$"),
        (lambda: lw.reduce(VALUES, "+"), "expected expression$"),
        (lambda: lw.zip(MATRIX, MATRIX.T, "a + b"), r"'y' has the shape \(3, 2\)"),
        (lambda: lw.select(MATRIX, MATRIX.T > 1), "'by' has the shape"),
        (lambda: lw.map(MATRIX, "a", out=MATRIX.T.copy()), "'out' has the shape"),
        (lambda: lw.scatter(MATRIX, np.arange(6).reshape(3, 2), np.zeros(6)), "'indices' has the shape"),
        (lambda: lw.inclusive_scan(MATRIX, heads=MATRIX.T > 1), "'heads' has the shape"),
        (lambda: lw.NeighbourGrid(MATRIX, 1).update(MATRIX.T), "3 coordinates"),
        (lambda: lw.sum(MATRIX, axis=0), "field, where and device, not axis"),
        (lambda: lw.sum(VALUES, where="a>1"), "'where' is like"),
        (lambda: lw.sum(VALUES, where=VALUES > 1), "'where' is like"),
        (lambda: lw.sum(VALUES, field=0), "'field' must be"),
        (lambda: lw.aggregate(VALUES, ["sum"]), "the aggregates are"),
        (lambda: lw.compile(SOURCE, lw.Device("cpu")), "'entry' must be"),
        (lambda: lw.compile(SOURCE, defines=["A=1"]), "'defines' must be a dict"),
        (lambda: lw.compile(lw.wgsl(""), defines={"A": 1}), "its overrides"),
        (lambda: lw.compile("k.lwk"), "lanewise.load"),
        (lambda: lw.check(SOURCE, threads=1), "'kernel' must be"),
        (lambda: lw.Batch().copy(VALUES, VALUES), "'source' must be a buffer"),
        (lambda: lw.Device(0), "'id' must be"),
        (lambda: lw.zeros((2, 2))[:, 0], "no run of whole rows"),
        (lambda: lw.zeros(6)[VALUES > 1], "no run of whole rows"),
        (lambda: bool(lw.zeros(2)), "not one item"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(lw.Error, match=message):
        call()


def test_no_advice_is_in_the_terms_of_cpp():
    kernel, floats, messages = lw.compile(SOURCE, "k"), lw.zeros(2), ""
    for call in [
        lambda: kernel(np.ones(1), grid=1),
        lambda: kernel([1.0], grid=1),
        lambda: kernel.call(floats),
        lambda: kernel.sibling("one")(grid=1),
        lambda: floats.write(1),
        lambda: floats.write(lw.zeros(3)),
        lambda: floats.write(lw.zeros(2, np.int32)),
        lambda: lw.sort(floats, count=lw.zeros(2, np.int32)),
    ]:
        with pytest.raises(lw.Error) as caught:
            call()
        messages += str(caught.value)
    assert [advice for advice in _IN_PYTHON.values() if advice not in messages] == []


def test_one_folder_or_target_needs_no_list(tmp_path):
    (tmp_path / "two.cuh").write_text("#define TWO 2")
    source = lw.cuda('#include "two.cuh"\n__global__ int two() { return TWO; }')
    lw.precompile(source, tmp_path / "two.lwk", "cpu", include_dirs=str(tmp_path), strict_float=1)
    assert lw.load(tmp_path / "two.lwk", device=lw.devices()[-1]).call() == 2


def test_a_flat_side_pairs_with_any_shape():
    assert lw.zip(MATRIX, VALUES, "a + b", out=np.zeros((6, 1))).ravel().tolist() == [3, 1, 102, 103, 5, 7]


def test_records_print_their_fields():
    assert repr(lw.analysis.Ceilings(2, 1)) == "Ceilings(operations_per_second=2.0, bytes_per_second=1.0)"
    assert "live_bytes=" in repr(lw.Device(lw.devices()[-1]).memory_usage())
