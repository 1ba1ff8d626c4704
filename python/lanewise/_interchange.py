"""Other libraries' arrays, as buffers or as NumPy arrays over the same memory."""

import math
import reprlib

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _arrow, _core, _dlpack
from lanewise._buffer import Buffer, Data
from lanewise._devices import resolve
from lanewise._dtypes import Array, element_of, exactly, native
from lanewise._errors import ArgumentError, ArgumentTypeError


def view_of(data: Data, name: str = "data") -> Buffer | Array:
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
        array = np.asarray(data)
        if array.dtype.kind in "OSU":
            raise ArgumentTypeError(f"'{name}' must be an array or a buffer of numbers, not {reprlib.repr(data)}")
        return array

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


def plain_view(data: Data, name: str = "data") -> Buffer | Array:
    """What the bindings take as it is: a buffer, or a plain array, which may have to be a copy."""
    view = view_of(data, name)
    return view if isinstance(view, Buffer) or is_plain(view) else np.array(view, native(view.dtype), order="C")


def writable_view(data: Data, name: str) -> Buffer | Array:
    if data is None or isinstance(data, list | tuple | range | int | float | np.generic):
        raise ArgumentTypeError(f"'{name}' is written, so it must be an array or a buffer, not {type(data).__name__}")
    view = view_of(data, name)
    if not isinstance(view, Buffer) and not view.flags.writeable:
        raise ArgumentError(f"'{name}' is read-only, and would be written")
    return view


def wrap(data: Data) -> Buffer:
    """A buffer over the memory of an array or tensor, with no copy. Wait for its work before using the original."""
    view = view_of(data)
    if isinstance(view, Buffer):
        return view
    if not is_plain(view):
        raise ArgumentError("only a contiguous, aligned array in native byte order can be wrapped; upload copies any")
    memory = _core.wrap(resolve("cpu"), element_of(view.dtype), view.ctypes.data, view.size, view)
    return Buffer(memory if view.flags.writeable else _core.read_only(memory), view.dtype, view.shape)


def to_upload(data: Data, dtype: DTypeLike | None) -> Buffer | Array:
    if dtype is not None and isinstance(data, list | tuple | range | int | float):
        return plain_view(exactly(data, np.dtype(dtype)))
    view = plain_view(data)
    if dtype is not None and view.dtype != np.dtype(dtype):
        raise ArgumentTypeError(f"expected the dtype {np.dtype(dtype)}, not {view.dtype}; convert the array first")
    return view
