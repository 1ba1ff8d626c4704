"""Plain calls on ready data skip the general preparation, and must not differ from calls that go through it."""

import inspect
import pickle
import pydoc

import numpy as np
import pytest

import lanewise as lw

CALLS = [lw.reduce, lw.sort, lw.inclusive_scan, lw.exclusive_scan, lw.sum, lw.min, lw.mean]
VALUES = np.array([3, 0, 100, 100, 1, 2])


def outcome(call, data, **options):
    try:
        result = np.asarray(call(data, **options))
    except lw.Error as error:
        return type(error)
    return result.dtype, result.shape, result.tolist()


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i4", ">i4", "u8", "f2", "f4", "f8", "c16", "U1", "O", "i4,i4", "M8[s]"]
)
def test_the_short_way_gives_what_the_long_way_does(call, dtype):
    for array in VALUES.astype(dtype), VALUES.astype(dtype).reshape(2, 3), VALUES[:0].astype(dtype):
        before = array.copy()
        assert outcome(call, array) == outcome(call, array, device="cpu")
        assert np.array_equal(array, before)


@pytest.mark.parametrize("dtype", ["?", "i1", "i4", "f8", "c16", "i4,i4"])
def test_the_same_for_buffers(device, dtype):
    x, out = lw.upload(VALUES.astype(dtype)), lw.zeros(VALUES.size, dtype)
    assert outcome(lw.reduce, x) == outcome(lw.reduce, x, device=device)
    for scan in lw.inclusive_scan, lw.exclusive_scan:
        assert outcome(scan, x, out=out) == outcome(scan, x, out=out, device=device)
        assert outcome(scan, x, heads=x) == outcome(scan, x, heads=x, device=device)


def test_a_short_cut_looks_like_its_function():
    assert pickle.loads(pickle.dumps(lw.reduce)) is lw.reduce
    assert "transform" in inspect.signature(lw.reduce).parameters
    assert "Running totals" in pydoc.render_doc(lw.inclusive_scan)


def test_a_read_only_array_is_never_written():
    array = VALUES.copy()
    array.flags.writeable = False
    with pytest.raises(lw.ArgumentError, match="read-only"):
        lw.sort(array, in_place=True)
    with pytest.raises(lw.ArgumentError, match="read-only"):
        lw.inclusive_scan(VALUES, out=array)
    assert array.tolist() == VALUES.tolist()
