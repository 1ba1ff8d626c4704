"""NumPy's types beside Lanewise's. Nothing here changes a value in silence."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise import _core
from lanewise._core import Scalar, Type
from lanewise._errors import ArgumentTypeError

DType = np.dtype[Any]
Array = NDArray[Any]

bfloat16: DType = np.dtype([("bfloat16", "u2")])
"""NumPy has no such type, so this one holds the bits."""

_DTYPES: dict[Scalar, DType] = {
    Scalar.bool: np.dtype(np.bool_),
    Scalar.i8: np.dtype(np.int8),
    Scalar.u8: np.dtype(np.uint8),
    Scalar.i16: np.dtype(np.int16),
    Scalar.u16: np.dtype(np.uint16),
    Scalar.i32: np.dtype(np.int32),
    Scalar.u32: np.dtype(np.uint32),
    Scalar.i64: np.dtype(np.int64),
    Scalar.u64: np.dtype(np.uint64),
    Scalar.f16: np.dtype(np.float16),
    Scalar.bf16: bfloat16,
    Scalar.f32: np.dtype(np.float32),
    Scalar.f64: np.dtype(np.float64),
}
_SCALARS = {dtype: scalar for scalar, dtype in _DTYPES.items()} | {
    np.dtype(np.complex64): Scalar.f32,
    np.dtype(np.complex128): Scalar.f64,
}


def dtype_of_scalar(scalar: Scalar) -> DType:
    """A pointer is an address of 64 bits."""
    return _DTYPES.get(scalar, np.dtype(np.uint64))


def native(dtype: DType) -> DType:
    """The same in this machine's byte order."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


@cache
def element_of(dtype: DType) -> _core.Element:
    if dtype.name == "bfloat16":
        return element_of(bfloat16)
    if dtype in _SCALARS or (dtype.kind == "V" and dtype.isnative and dtype.itemsize and not dtype.hasobject):
        return _core.Element(dtype.itemsize, _SCALARS.get(dtype))
    raise ArgumentTypeError(f"a device cannot hold the dtype {dtype}; convert the array with astype")


def dtype_of_type(type_: Type) -> DType:
    """An array whose length the buffer decides stands for one of its items."""
    if type_.kind == Type.Kind.scalar:
        return dtype_of_scalar(type_.scalar)
    if type_.kind == Type.Kind.opaque:
        return np.dtype((np.void, max(type_.size, 1)))
    if type_.kind == Type.Kind.array:
        item = _padded(dtype_of_type(type_.members[0].type), type_.stride)
        return np.dtype((item.base, (type_.count, *item.shape))) if type_.count else item
    members = [member for member in type_.members if member.type.size]
    return np.dtype(
        {
            "names": [member.name or f"f{index}" for index, member in enumerate(members)],
            "formats": [dtype_of_type(member.type) for member in members],
            "offsets": [member.offset for member in members],
            "itemsize": type_.size,
        }
    )


def _padded(item: DType, stride: int) -> DType:
    """In an array, a vector of three takes the room of four."""
    if item.itemsize == stride or len(item.shape) != 1:
        return item
    return np.dtype((item.base, (stride // item.base.itemsize,)))


def scalars_in(dtype: DType, offset: int = 0) -> Iterator[tuple[int, DType]]:
    """Each scalar's offset and type."""
    if dtype.shape:
        for start in range(0, dtype.itemsize, dtype.base.itemsize):
            yield from scalars_in(dtype.base, offset + start)
    elif dtype.fields and dtype != bfloat16:
        for field in dtype.fields.values():
            yield from scalars_in(field[0], offset + field[1])
    else:
        yield offset, dtype


def exactly(values: object, dtype: DType) -> Array:
    """An array must already have that dtype, and Python's numbers must fit it."""
    if isinstance(values, np.ndarray | np.void):
        if native(values.dtype) != dtype:
            raise ArgumentTypeError(f"expected the dtype {dtype}, not {values.dtype}; convert the array with astype")
        return np.require(np.asarray(values, dtype), requirements=["C", "A"])
    if dtype not in _DTYPES.values():
        return np.array(values, dtype)
    numbers = np.array(values, object)
    return np.frombuffer(_core.pack(numbers.flat, _SCALARS[dtype]), dtype).reshape(numbers.shape)
