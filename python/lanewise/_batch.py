"""Recorded commands."""

from collections.abc import Callable
from typing import Any, Self

from lanewise import _core
from lanewise._arguments import Arguments
from lanewise._buffer import Buffer
from lanewise._core import Ticket, Timeline
from lanewise._devices import DeviceLike, resolve
from lanewise._dtypes import exactly
from lanewise._errors import ArgumentTypeError, expect
from lanewise._kernel import Kernel, prepare


def _buffer(value: object, name: str) -> Buffer:
    return expect(value, Buffer, name, "a buffer, as lanewise.upload or lanewise.wrap gives")


class Batch:
    """Commands that are checked once and submitted together, any number of times. They appear to run in order."""

    def __init__(self, device: DeviceLike = None, label: str = "") -> None:
        self.device = resolve(device)
        self.raw = _core.Batch(self.device, label)

    def run(self, kernel: Kernel, /, *positional: object, **named: Any) -> Self:
        """Takes what calling the kernel takes, with buffers in place of arrays."""
        launch, arguments = prepare(kernel, positional, named)
        if arguments.has_borrowed:
            raise ArgumentTypeError("a batch takes buffers, not other arrays; upload or wrap them first")
        self.raw.run(kernel, launch)
        return self

    def copy(self, source: Buffer, target: Buffer) -> Self:
        self.raw.copy(_buffer(source, "source"), _buffer(target, "target"))
        return self

    def fill(self, buffer: Buffer, value: object) -> Self:
        self.raw.fill(_buffer(buffer, "buffer"), exactly(value, buffer.dtype))
        return self

    def clear(self, buffer: Buffer) -> Self:
        self.raw.fill(_buffer(buffer, "buffer"), b"\0")
        return self

    def host(self, function: Callable[[], object]) -> Self:
        """Calls `function` on another thread, between the commands around it. What it raises, the next wait raises."""
        self.raw.host(function)
        return self

    def wait(self, timeline: Timeline, value: int) -> Self:
        self.raw.wait(timeline, value)
        return self

    def signal(self, timeline: Timeline, value: int) -> Self:
        self.raw.signal(timeline, value)
        return self

    def barrier(self) -> Self:
        """No result ever depends on it."""
        self.raw.barrier()
        return self

    def label(self, text: str) -> Self:
        """Labels the last command."""
        self.raw.label(text)
        return self

    def submit(self, /, **values: object) -> Ticket:
        """Returns without waiting. Each value goes to every launch with an argument of that name, now and later."""
        if not values:
            return self.raw.submit()
        return self.raw.submit_with(Arguments(self.device, {}).launch((), values, has_grid=False))

    def commands(self) -> list[_core.Command]:
        return self.raw.commands()

    def barriers(self) -> list[_core.Barrier]:
        """Which commands wait for which, and why."""
        return self.raw.barriers()

    def reset(self) -> None:
        self.raw.reset()

    def __len__(self) -> int:
        return len(self.commands())

    def __str__(self) -> str:
        return str(self.raw)
