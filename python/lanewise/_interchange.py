"""Other libraries' arrays, as buffers or as NumPy arrays over the same memory."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _arrow, _core, _dlpack
from lanewise._buffer import Buffer, from_host
from lanewise._devices import DeviceLike, cpu, resolve
from lanewise._dtypes import Array, element_of, exactly, native
from lanewise._errors import ArgumentError, ArgumentTypeError

Data = Any
"""A `Buffer`, a NumPy array, a list, or anything with DLPack's or Arrow's protocol."""


def view_of(data: Data) -> Buffer | Array:
    """A buffer for memory on a device and an array for memory on the host, with no copy where that can be."""
    if isinstance(data, Buffer) or type(data) is np.ndarray:
        return data
    if isinstance(data, np.ndarray):
        if np.any(getattr(data, "mask", False)):
            raise ArgumentError("the array has masked items, which only aggregates take; call filled() first")
        return np.asarray(data)
    if _arrow.is_arrow(data):
        return _arrow.to_array(data)
    if not hasattr(data, "__dlpack__"):
        return np.asarray(data)

    tensor, dtype = _dlpack.take(data)
    # JAX's arrays never change, but its capsules do not say so.
    read_only = tensor.read_only or type(data).__module__.startswith("jax")
    if not _dlpack.is_on_cuda(data):
        return _dlpack.array_at(
            tensor.address, dtype, tensor.shape, tensor, strides=tensor.strides, read_only=read_only
        )
    if not _dlpack.is_contiguous(tensor):
        raise ArgumentError("a tensor on CUDA must be contiguous, row after row; make a contiguous copy first")
    device = resolve(f"cuda:{tensor.device[1]}")
    memory = _core.wrap(device, element_of(dtype), tensor.address, math.prod(tensor.shape), tensor)
    return Buffer(_core.read_only(memory) if read_only else memory, dtype, tuple(tensor.shape))


def is_plain(array: Array) -> bool:
    """Whether a device can use the memory as it lies."""
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def is_ready(data: Data) -> bool:
    """Whether the bindings can read and write the data with no preparation."""
    return type(data) is Buffer or (type(data) is np.ndarray and data.flags.carray and data.dtype.isnative)


def plain(array: Array) -> Array:
    return array if is_plain(array) else np.array(array, native(array.dtype), order="C")


def wrap(data: Data) -> Buffer:
    """A buffer over the memory of an array or tensor, with no copy. Wait for its work before using the original."""
    view = view_of(data)
    if isinstance(view, Buffer):
        return view
    if not is_plain(view):
        raise ArgumentError("only a contiguous, aligned array in native byte order can be wrapped; upload copies any")
    memory = _core.wrap(cpu(), element_of(view.dtype), view.ctypes.data, view.size, view)
    return Buffer(memory if view.flags.writeable else _core.read_only(memory), view.dtype, view.shape)


def upload(data: Data, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Buffer:
    """A copy on a device. `dtype` is the type for Python's numbers; an array must already have it."""
    if dtype is not None and isinstance(data, list | tuple | range | int | float):
        return from_host(exactly(data, np.dtype(dtype)), device)
    view = view_of(data)
    if dtype is not None and native(view.dtype) != np.dtype(dtype):
        raise ArgumentTypeError(f"expected the dtype {np.dtype(dtype)}, not {view.dtype}; convert the array first")
    if isinstance(view, Buffer):
        return view.copy() if view.device == resolve(device) else from_host(view.numpy(), device)
    return from_host(view, device)
