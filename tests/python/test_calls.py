"""What all calls share: how arguments are matched and converted, and the memory of results."""

import gc
import inspect
import os
import pickle
import pydoc
import sys
from pathlib import Path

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
def test_plain_arrays_give_what_converted_ones_do(call, dtype):
    for array in VALUES.astype(dtype), VALUES.astype(dtype).reshape(2, 3), VALUES[:0].astype(dtype):
        before = array.copy()
        assert outcome(call, array) == outcome(call, array[..., ::-1].copy()[..., ::-1], device="cpu")
        assert np.array_equal(array, before)


@pytest.mark.parametrize("dtype", ["?", "i1", "i4", "f8", "c16", "i4,i4"])
@pytest.mark.parametrize("call", [lw.reduce, lw.inclusive_scan])
def test_buffers_give_what_arrays_do(device, call, dtype):
    assert outcome(call, lw.upload(VALUES.astype(dtype))) == outcome(call, VALUES.astype(dtype))


def test_a_native_function_looks_like_its_declaration():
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


def test_keywords_may_be_made_at_run_time():
    assert lw.sort(**{"".join(["ke", "ys"]): [2, 1]}).tolist() == [1, 2]


def test_calls_keep_no_references():
    array, strided = np.ones(8), np.ones(16)[::2]
    before = sys.getrefcount(array), sys.getrefcount(strided)
    for _ in range(10):
        lw.zip(array, strided, "a * b", out=strided, dtype=float)
        lw.select(lw.upload(array, device="cpu"), array > 0).numpy()
        with pytest.raises(lw.Error):
            lw.gather(array, array)
    gc.collect()
    assert (sys.getrefcount(array), sys.getrefcount(strided)) == before


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_large_result_owns_its_memory_which_is_reused_only_once_it_is_gone():
    ones = np.ones(5_000_000, np.int32)
    first = lw.inclusive_scan(ones)
    address, tail = first.ctypes.data, first[-2:]
    assert first.flags.owndata and address % 64 == 0
    del first
    second = lw.exclusive_scan(ones)
    assert tail.tolist() == [4_999_999, 5_000_000]
    del tail
    third = lw.sort(second, descending=True)
    assert third.ctypes.data == address and np.array_equal(third, second[::-1])
    third.resize(6_000_000, refcheck=False)
    assert (third[0], third[-1]) == (4_999_999, 0)


def test_memory_that_is_kept_for_results_is_bounded():
    ones = np.ones(10_000_000, np.int32)
    mask = np.arange(ones.size) < 3
    lw.Device("cpu").trim()
    before, few = resident_bytes(), []
    for _ in range(5):
        lw.inclusive_scan(ones)
        few.append(lw.select(ones, mask))
    assert resident_bytes() - before < 2 * ones.nbytes
    results = [lw.inclusive_scan(ones) for _ in range(12)]
    del results, few
    assert resident_bytes() - before < 9 * ones.nbytes
    lw.Device("cpu").trim()
    assert resident_bytes() - before < ones.nbytes
