"""What every library call does around the bindings: it finds the device, and makes results that suit the inputs."""

import math
import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypedDict, TypeVar, cast

import numpy as np

from lanewise import _core
from lanewise._batch import Batch
from lanewise._buffer import Buffer, Shape, allocate, empty, zeros
from lanewise._devices import DeviceLike, cpu, resolve
from lanewise._dtypes import Array, DType
from lanewise._errors import ArgumentError, ArgumentTypeError
from lanewise._interchange import Data, is_plain, is_ready, plain, view_of

View = Buffer | Array
_Function = TypeVar("_Function")


class Where(TypedDict, total=False):
    """Keywords of every library call."""

    device: DeviceLike
    """By default that of the buffers, or the CPU for host data. Host data goes to any other and comes back."""
    batch: Batch | None
    """Records the work. Data must then be buffers, and numbers come back as buffers of one item."""


class Counted(Where, total=False):
    count: Buffer | None
    """One integer on the device, read when the work starts. No more items than that are processed."""


class Call:
    __slots__ = ("_batch", "_borrows", "_count", "_on_device", "_strided", "device", "inputs", "place")

    def __init__(self, where: Where | Counted, *inputs: Data) -> None:
        self.inputs: list[Any] = []
        self._strided: list[tuple[Array, Array]] = []
        self._borrows = False
        home = None
        for data in inputs:
            view = data if data is None or is_ready(data) else _plain_view(data)
            self.inputs.append(view)
            self._borrows |= view is not data
            if home is None and isinstance(view, Buffer):
                home = view.device

        if where and (unknown := where.keys() - Counted.__optional_keys__):
            raise TypeError(f"unknown keywords: {', '.join(sorted(unknown))}")
        self._batch = batch = where.get("batch")
        self._count = where.get("count")
        self._on_device = home is not None or batch is not None
        named = where.get("device") if batch is None else batch.device
        self.device = (home or cpu()) if named is None else resolve(named)
        self.place = _core.Place(self.device, None if batch is None else batch.raw, self._count)

    @property
    def is_recorded(self) -> bool:
        return self._batch is not None

    def new(self, shape: Shape, dtype: DType) -> View:
        """A buffer if the data is on a device, and otherwise an array."""
        partly_written = self._count is not None
        if self._on_device:
            return (zeros if partly_written else empty)(shape, dtype, self.device)
        return np.zeros(shape, dtype) if partly_written else _aligned(shape, dtype)

    def output(self, out: Data | None, shape: Shape, dtype: DType) -> View:
        """The caller's own, or a new one."""
        if out is None:
            return self.new(shape, dtype)
        if isinstance(out, list | tuple):
            raise ArgumentTypeError("an output must be an array or a buffer, not a list")
        view = view_of(out)
        self._borrows |= view is not out
        if isinstance(view, Buffer):
            return view
        if not view.flags.writeable:
            raise ArgumentError("the output is read-only")
        if is_plain(view):
            return view
        self._strided.append((view, plain(view)))
        return self._strided[-1][1]

    def copy_of(self, view: View) -> View:
        copy = self.new(view.shape, view.dtype)
        if not isinstance(copy, Buffer):
            copy[...] = view
        elif self._batch is not None and isinstance(view, Buffer):
            self._batch.copy(view, copy)
        else:
            copy.write(view)
        return copy

    def finish(self, result: View, out: Data | None = None) -> Any:
        for array, copy in self._strided:
            array[...] = copy
        # Another library's stream might otherwise overtake the work.
        if self._borrows and self._on_device and not self.is_recorded:
            self.device.wait()
        return result if out is None else out

    def number(self, dtype: DType, out: Data | None = None) -> View:
        """Room for one number, which stays on the device only in a batch."""
        return np.zeros(1, dtype) if out is None and not self.is_recorded else self.output(out, (1,), dtype)

    def finish_number(self, result: View, out: Data | None = None) -> Any:
        return result.item() if out is None and not self.is_recorded else self.finish(result, out)


def short_cut(quick: Callable[..., object], keyword: str | None = None) -> Callable[[_Function], _Function]:
    """Sends a call with one buffer, and another as `keyword` if there is one, straight to `quick`."""
    name = keyword and sys.intern(keyword)

    def decorate(general: Any) -> Any:
        return update_wrapper(cast(Any, _core.short_cut(quick, general, name)), general)

    return decorate


def room_for(view: View) -> View:
    """Flat memory for as many items, in the same place."""
    shape = (view.size,)
    return allocate(shape, view.dtype, view.device) if isinstance(view, Buffer) else _aligned(shape, view.dtype)


def _plain_view(data: Data) -> View:
    view = view_of(data)
    return view if isinstance(view, Buffer) else plain(view)


def _aligned(shape: Shape, dtype: DType) -> Array:
    """NumPy aligns to 16 bytes, and large results are written faster in whole cache lines."""
    size = math.prod(shape) * dtype.itemsize
    if size < 1 << 16:
        return np.empty(shape, dtype)
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
