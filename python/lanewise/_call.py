"""What every library call does around the bindings: it finds the device, and makes results that suit the inputs."""

import math
from typing import Any, TypedDict, cast

import numpy as np

from lanewise import _core
from lanewise._batch import Batch
from lanewise._buffer import Buffer, Shape, empty, zeros
from lanewise._devices import DeviceLike, cpu, resolve
from lanewise._dtypes import Array, DType, element_of
from lanewise._errors import ArgumentError, ArgumentTypeError
from lanewise._interchange import Data, is_plain, plain, view_of

View = Buffer | Array
NOTHING = _core.Items()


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
    def __init__(self, where: Where | Counted, *inputs: Data) -> None:
        if unknown := where.keys() - Counted.__optional_keys__:
            raise TypeError(f"unknown keywords: {', '.join(sorted(unknown))}")
        self.inputs: list[Any] = [None if data is None else _plain_view(data) for data in inputs]
        self._batch = where.get("batch")
        self._count = cast(Counted, where).get("count")
        buffer = next((view for view in self.inputs if isinstance(view, Buffer)), None)
        self._on_device = buffer is not None or self._batch is not None
        if self._batch is not None:
            self.device = self._batch.device
        elif where.get("device") is not None:
            self.device = resolve(where["device"])
        else:
            self.device = cpu() if buffer is None else buffer.device
        self.place = _core.Place(self.device, None if self._batch is None else self._batch.raw, items(self._count))
        self._borrows = any(view is not data for view, data in zip(self.inputs, inputs, strict=True))
        self._strided: list[tuple[Array, Array]] = []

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


def items(view: View | None) -> _core.Items:
    if view is None:
        return NOTHING
    return _core.Items(view) if isinstance(view, Buffer) else _core.Items(view, element_of(view.dtype))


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
