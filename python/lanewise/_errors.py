"""Lanewise's exceptions. Each is also the built-in exception that Python code would expect."""

from typing import Any, NamedTuple, TypeVar

from lanewise import _core

_Kind = TypeVar("_Kind")


class Location(NamedTuple):
    file: str
    line: int
    column: int


class Error(Exception):
    """The base of every Lanewise error. `location` is the place in the kernel's source, where there is one."""

    def __init__(self, message: str, kind: str = "argument", location: Location | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.location = location

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.kind, self.location)


class CompileError(Error):
    """The source is not a valid program, or lacks the entry point."""


class ArgumentError(Error, ValueError):
    """An argument's value cannot be used."""


class ArgumentTypeError(Error, TypeError):
    """The arguments' number or types are not those that are taken."""

    def __init__(self, message: str, kind: str = "argument_type", location: Location | None = None) -> None:
        super().__init__(message, kind, location)


class DeviceError(Error, RuntimeError):
    """The device is missing or lost, or cannot do what is asked."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has no room."""


class KernelFault(Error, RuntimeError):
    """A kernel went out of range, divided by zero or failed an assertion."""


class CancelledError(Error):
    """The work was cancelled before it ended."""


class FileError(Error, OSError):
    """A file cannot be read or written, or is damaged."""


_CLASSES: dict[str, type[Error]] = {
    "compile": CompileError,
    "entry_point": CompileError,
    "argument_count": ArgumentTypeError,
    "argument_type": ArgumentTypeError,
    "argument": ArgumentError,
    "wrong_device": ArgumentError,
    "grid": ArgumentError,
    "freed": ArgumentError,
    "no_device": DeviceError,
    "unsupported": DeviceError,
    "device_lost": DeviceError,
    "out_of_memory": OutOfMemoryError,
    "fault": KernelFault,
    "cancelled": CancelledError,
    "file": FileError,
}


# The library's advice is in C++'s terms.
_IN_PYTHON = {
    "as<T>() views a buffer's bytes as another type": "make the data with the kernel's type, or convert it with astype",
    "as<T>() views the same bytes as another type": "lanewise.map converts items, and view() takes their bytes",
    "Device::upload makes one": "a NumPy array will do, or what lanewise.upload gives",
    "use Device::run": "call it with threads=N or grid=N",
    "use Device::call": "use its call()",
    "give an offset to write a part": "write to a slice for a part, or fill() with one value",
    "view() selects a part": "a slice selects a part",
    "view(index, 1) picks one": "a slice picks one",
}


def expect(value: object, kind: type[_Kind], name: str, wanted: str) -> _Kind:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"'{name}' must be {wanted}, not {type(value).__name__}")
    return value


def error_for(kind: _core.ErrorKind, message: str, file: str, line: int, column: int) -> Error:
    """The bindings call this for each C++ error."""
    for advice, reworded in _IN_PYTHON.items():
        message = message.replace(f"; {advice}", f"; {reworded}")
    return _CLASSES.get(kind.name, Error)(message, kind.name, Location(file, line, column) if line else None)
