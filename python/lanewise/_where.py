"""The keywords that library calls share. The bindings take them in this order."""

from typing import TypedDict

from lanewise._batch import Batch
from lanewise._buffer import Buffer
from lanewise._devices import DeviceLike


class Where(TypedDict, total=False):
    """Keywords of every library call."""

    device: DeviceLike
    """By default that of the buffers, or the CPU for host data. Host data goes to any other and comes back."""
    batch: Batch | None
    """Records the work. Data must then be buffers, and numbers come back as buffers of one item."""


class Counted(Where, total=False):
    count: Buffer | None
    """One integer on the device, read when the work starts. No more items than that are processed."""
