"""Memory on a device, with a dtype and a shape."""

import math
import operator
import reprlib
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from lanewise import _core, _dlpack
from lanewise._devices import DeviceLike
from lanewise._dtypes import Array, DType, element_of
from lanewise._errors import ArgumentError, ArgumentTypeError
from lanewise._native import native

Data = Any
"""A `Buffer`, a NumPy array, a list, or anything with DLPack's or Arrow's protocol."""
Index = slice | SupportsIndex
ShapeLike = SupportsIndex | Sequence[SupportsIndex]
_ARROW_FORMATS = dict(zip(map(np.dtype, "bBhHiIlLefd"), "cCsSiIlLefg", strict=True))


class Buffer(_core.Shaped):
    """Items on a device, row after row. Slices and views share its memory. Reading waits for earlier work."""

    __slots__ = ("__weakref__",)

    def __repr__(self) -> str:
        return f"Buffer({self.shape}, {self.dtype}, {self.device.id!r})"

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "Buffer":
        """A view of items that lie together: a row, a run of rows, or such a part of one row."""
        *leading, rows = index if isinstance(index, tuple) else (index,)
        if leading and not any(isinstance(outer, slice) for outer in leading):
            return self[leading[0]][(*leading[1:], rows)]
        if leading or not (isinstance(rows, slice) or (hasattr(rows, "__index__") and not getattr(rows, "ndim", 0))):
            raise ArgumentTypeError(f"{reprlib.repr(index)} picks no run of whole rows; use gather, select or numpy()")
        inner = self.shape[1:]
        row = math.prod(inner)
        if not isinstance(rows, slice):
            if not self.shape or not -len(self) <= operator.index(rows) < len(self):
                raise IndexError(f"the index {rows} is out of range for the shape {self.shape}")
            return Buffer(_core.view(self, operator.index(rows) % len(self) * row, row), self.dtype, inner)
        picked = range(len(self))[rows]
        if picked.step != 1:
            raise ArgumentError("a view is a run of whole rows; use gather for a step")
        return Buffer(_core.view(self, picked.start * row, len(picked) * row), self.dtype, (len(picked), *inner))

    def __setitem__(self, index: Index | tuple[Index, ...], values: object) -> None:
        """One number fills the part, and anything else is written to it."""
        part = self[index]
        if isinstance(values, int | float | complex | np.generic):
            part.fill(values)
        else:
            part.write(values)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def reshape(self, shape: ShapeLike, *more: SupportsIndex) -> "Buffer":
        extents: Any = (shape, *more) if more else shape
        return Buffer(self, self.dtype, np.broadcast_to(False, self.size).reshape(extents).shape)

    def view(self, dtype: DTypeLike) -> "Buffer":
        """The same bytes as a flat buffer of another dtype."""
        item = np.dtype(dtype)
        whole = _core.reinterpret(self, element_of(item))
        shape = (self.nbytes // item.itemsize, *item.shape)
        return Buffer(_core.reinterpret(whole, element_of(item.base)), item.base, shape)

    def read_only(self) -> "Buffer":
        return Buffer(_core.read_only(self), self.dtype, self.shape)

    def item(self) -> Any:
        """The one item, as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"{self!r} is not one item; pick one, or call numpy() for them all")
        return self.numpy().item()

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("this would copy; numpy.from_dlpack shares the memory of a buffer on the CPU")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return upload, (self.numpy(),)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, ...]:
        """The same memory on the CPU, and a copy from a GPU. The consumer does any cast that it wants."""
        if self.ndim != 1 or self.dtype not in _ARROW_FORMATS:
            raise ArgumentTypeError(f"an Arrow array is one dimension of numbers, which {self!r} is not")
        source = self if self.device.info.kind == "cpu" else upload(self, device="cpu")
        _core.settle(source)
        return _core.lend_to_arrow(source, _ARROW_FORMATS[self.dtype])

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_code(self.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        source = self.copy() if copy else self
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if copy is False or dl_device[0] != _dlpack.CPU:
                raise BufferError(f"the buffer is on {self.device.id}, and only a copy on the CPU can be made of it")
            source = upload(self, device="cpu")
        return _dlpack.lend(source, self.dtype, self.shape, stream, max_version, copied=source is not self)


@native
def zeros(shape: ShapeLike, dtype: DTypeLike = np.float32, device: DeviceLike = None) -> Buffer:
    """The axes of a dtype such as `(float32, 4)` join the shape, as in NumPy."""


@native
def empty(shape: ShapeLike, dtype: DTypeLike = np.float32, device: DeviceLike = None) -> Buffer:
    """As `zeros`, but the first contents are left open."""


@native
def upload(data: Data, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Buffer:
    """A copy on a device. `dtype` is the type for Python's numbers; an array must already have it."""
