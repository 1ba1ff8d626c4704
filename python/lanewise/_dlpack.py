"""DLPack's Python protocol."""

import math
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._dtypes import Array, DType, bfloat16

CPU, CUDA, CUDA_HOST, VULKAN, CUDA_MANAGED = 1, 2, 3, 7, 13
# Lanewise's work waits for CUDA's legacy default stream, which has this number.
_LEGACY_STREAM = 1
_NO_ORDERING = -1
_KIND_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT16 = (4, 16)


def device_code(device: _core.Device) -> tuple[int, int]:
    return {"cpu": CPU, "cuda": CUDA, "vulkan": VULKAN}[device.info.kind], device.info.index


def is_on_cuda(producer: Any) -> bool:
    return producer.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)


def lend(
    memory: _core.Memory,
    dtype: DType,
    shape: tuple[int, ...],
    stream: int | None,
    max_version: tuple[int, int] | None,
    *,
    copied: bool,
) -> object:
    device = device_code(memory.device)
    versioned = max_version is not None and max_version[0] >= 1
    if device[0] == VULKAN:
        raise BufferError("a Vulkan buffer cannot be shared; call numpy() for a copy")
    if dtype != bfloat16 and dtype.kind not in _KIND_CODES:
        raise BufferError(f"DLPack has no type for {dtype}; view the buffer as numbers")
    if memory.is_read_only and not versioned:
        raise BufferError("the buffer is read-only, which the consumer's version of DLPack cannot say")

    if device[0] == CPU:
        _core.settle(memory)
    elif stream != _NO_ORDERING:
        _core.hand_to_stream(memory, stream or _LEGACY_STREAM)
    type_ = _BFLOAT16 if dtype == bfloat16 else (_KIND_CODES[dtype.kind], 8 * dtype.itemsize)
    return (_core.lend_versioned if versioned else _core.lend_unversioned)(memory, device, type_, shape, copied)


def take(producer: Any) -> tuple[_core.Tensor, DType]:
    on_cuda = is_on_cuda(producer)
    if not on_cuda and producer.__dlpack_device__()[0] not in (CPU, CUDA_HOST):
        raise BufferError("only tensors on the CPU and on CUDA can be shared")
    stream = _LEGACY_STREAM if on_cuda else None
    try:
        capsule = producer.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's way to meet a producer from before version 1.
        capsule = producer.__dlpack__(stream=stream)
    tensor = _core.take_tensor(capsule)
    if tensor.type == _BFLOAT16:
        return tensor, bfloat16
    code, bits = tensor.type
    kind = next((kind for kind, number in _KIND_CODES.items() if number == code), None)
    if kind is None or bits % 8:
        raise BufferError(f"DLPack's type {code} of {bits} bits is not supported; view the tensor as bytes")
    return tensor, np.dtype(f"{kind}{bits // 8}")


def is_contiguous(tensor: _core.Tensor) -> bool:
    shape = tensor.shape
    steps = (stride == math.prod(shape[axis + 1 :]) or shape[axis] == 1 for axis, stride in enumerate(tensor.strides))
    return 0 in shape or all(steps)


class _Borrowed:
    def __init__(self, owner: object, interface: dict[str, object]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def array_at(
    address: int, dtype: DType, shape: list[int], owner: object, *, strides: list[int], read_only: bool
) -> Array:
    """An array over host memory that `owner` keeps. Strides count items, and none mean row after row."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface: dict[str, object] = {
        "version": 3,
        "data": (address, read_only),
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(shape),
        "strides": tuple(stride * dtype.itemsize for stride in strides) or None,
    }
    return np.asarray(_Borrowed(owner, interface)).view(dtype)
