"""The arguments that the bindings leave to Python: structs, and other libraries' arrays."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from lanewise import _core
from lanewise._buffer import Buffer, upload
from lanewise._dtypes import Array, DType, dtype_of_type, element_of, native, scalars_in
from lanewise._errors import ArgumentError, ArgumentTypeError
from lanewise._interchange import is_plain, view_of, wrap

_GRID_KEYWORDS = ("threads", "grid", "block", "shared")


class Arguments:
    """Converts one launch's arguments. If it has borrowed an array, wait for the launch and then call `give_back`."""

    def __init__(self, device: _core.Device, parameters: Mapping[str, _core.Parameter]) -> None:
        self._device = device
        self._parameters = parameters
        # Each array, its buffer, and whether the kernel writes it.
        self._copies: list[tuple[Array, Buffer, bool]] = []
        self._wrapped: list[tuple[Array, Buffer, bool]] = []
        self.has_borrowed = False

    def launch(self, positional: tuple[object, ...], named: dict[str, object], *, has_grid: bool) -> _core.Launch:
        """With `has_grid`, that is among the named arguments."""
        launch = _core.plain_launch(positional, named, has_grid)
        if launch is None:
            grid = {name: named[name] for name in _GRID_KEYWORDS if has_grid and name in named}
            first, members = self._convert_all(positional, {name: named[name] for name in named if name not in grid})
            launch = _core.plain_launch(first, members | grid, has_grid)
        assert launch is not None
        return launch

    def _convert_all(
        self, positional: Sequence[object], named: Mapping[str, object]
    ) -> tuple[tuple[object, ...], dict[str, object]]:
        given = {_root(name) for name in named}
        places = iter(p for p in self._parameters.values() if p.kind != "variable" and p.name not in given)
        first: list[object] = []
        members = dict(named)
        for value in positional:
            parameter = next(places, None)
            if parameter is not None and isinstance(value, Mapping):
                members[parameter.name] = value
            else:
                first.append(self._convert(value, parameter))
        leaves = (leaf for name, value in members.items() for leaf in _leaves(name, value))
        return tuple(first), {name: self._convert(value, self._parameters.get(name)) for name, value in leaves}

    def give_back(self) -> None:
        for array, buffer, written in self._copies:
            if written and is_plain(array):
                _core.read(buffer, array)
            elif written:
                array[...] = buffer.numpy()

    def _convert(self, value: object, parameter: _core.Parameter | None) -> object:
        if isinstance(value, np.generic) and not isinstance(value, np.void):
            value = value.item()
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, bytes):
            return _core.bytes_argument(value, _core.Element(1, None))
        if isinstance(value, list | tuple):
            return _core.numbers_argument(_numbers(value))
        if parameter is None and isinstance(value, str):
            raise ArgumentTypeError(f"a kernel takes numbers, arrays and structs, not the text {value!r}")

        view = view_of(value, parameter.name if parameter else "argument")
        element = element_of(native(view.dtype))
        if parameter is not None and element.scalar is None:
            _check_fields(native(view.dtype), parameter)
        if isinstance(view, Buffer):
            self.has_borrowed |= view is not value
            return _core.memory_argument(view)
        if parameter is None or parameter.kind != "buffer":
            if view.ndim == 0 and view.dtype.kind in "biuf":
                return view.item()
            return _core.bytes_argument(np.asarray(view, native(view.dtype), order="C"), element)
        self.has_borrowed = True
        return _core.memory_argument(self._lend(view, parameter))

    def _lend(self, array: Array, parameter: _core.Parameter) -> Buffer:
        if parameter.written and not array.flags.writeable:
            raise ArgumentError(f"the kernel writes '{parameter.name}', but the array is read-only")
        for index, (other, buffer, written) in enumerate(self._copies):
            if other.__array_interface__ == array.__array_interface__:
                self._copies[index] = (other, buffer, written or parameter.written)
                return buffer
        in_place = self._device.info.kind == "cpu" and is_plain(array)
        others = self._copies if in_place else [*self._copies, *self._wrapped]
        if any((written or parameter.written) and np.shares_memory(array, other) for other, _, written in others):
            raise ArgumentError(
                f"'{parameter.name}' overlaps another array, and the two must be copied for this device; "
                "upload the memory once and pass views of the buffer"
            )
        buffer = wrap(array) if in_place else upload(array, device=self._device)
        (self._wrapped if in_place else self._copies).append((array, buffer, parameter.written))
        return buffer


def _root(name: str) -> str:
    return name.partition(".")[0].partition("[")[0]


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    """A dict sets the members of a struct."""
    if isinstance(value, Mapping):
        for member, inner in value.items():
            yield from _leaves(f"{name}.{member}", inner)
    else:
        yield name, value


def _numbers(items: Sequence[object] | Array) -> Iterator[object]:
    for item in items:
        if isinstance(item, list | tuple | np.ndarray):
            yield from _numbers(item)
        else:
            yield item


@lru_cache(maxsize=256)
def _check_fields(given: DType, parameter: _core.Parameter) -> None:
    """The runtime compares only the sizes of structs, since C++ cannot tell it more."""
    wanted = dtype_of_type(parameter.type)
    while wanted.shape and wanted.itemsize > given.itemsize:
        wanted = np.dtype((wanted.base, wanted.shape[1:]))
    if not given.fields or given.itemsize != wanted.itemsize or (wanted.base.kind == "V" and not wanted.base.fields):
        return
    if set(scalars_in(given)) != set(scalars_in(wanted)):
        raise ArgumentTypeError(f"'{parameter.name}' has the layout {wanted}, not {given}; Kernel.dtype gives it")
