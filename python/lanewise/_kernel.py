"""Compiling and launching kernels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypedDict, Unpack

from lanewise import _core
from lanewise._arguments import Arguments
from lanewise._buffer import Buffer
from lanewise._core import Language, Source, Ticket
from lanewise._devices import DeviceLike, resolve
from lanewise._dtypes import DType, dtype_of_type, element_of
from lanewise._errors import ArgumentError, ArgumentTypeError, expect

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Extents = SupportsIndex | Sequence[SupportsIndex]


def encoded(path: Path) -> bytes:
    """A file's name as the system has it."""
    name = os.fsencode(path)
    if b"\0" in name:
        raise ArgumentError(f"a path cannot hold a null character, as {path!r} does")
    return name


def _text(language: Language, text: str | bytes, name: Path) -> Source:
    if not isinstance(text, str | bytes):
        raise ArgumentTypeError(f"source text is a str, not {type(text).__name__}; compile() takes a path as it is")
    return Source(language, text, encoded(name))


def cuda(text: str | bytes, name: Path = "kernel.cu") -> Source:
    """CUDA C++ source. Messages call it `name`."""
    return _text(Language.cuda, text, name)


def wgsl(text: str | bytes, name: Path = "kernel.wgsl") -> Source:
    return _text(Language.wgsl, text, name)


class CompileOptions(TypedDict, total=False):
    defines: Mapping[str, object]
    include_dirs: Sequence[Path] | Path
    overrides: Mapping[str, float]
    faults: Literal["report", "contain", "unchecked"]
    strict_float: bool
    pedantic: bool


@dataclass(frozen=True)
class Recipe:
    """All that another process needs to make the same kernel for its own device."""

    code: Source | _core.Package
    entry: str = ""
    options: CompileOptions = field(default_factory=CompileOptions)

    def __post_init__(self) -> None:
        expect(self.entry, str, "entry", "a kernel's name")

    def _named(self, option: str) -> Mapping[str, Any]:
        values = self.options.get(option) or {}
        if not isinstance(values, Mapping):
            raise ArgumentTypeError(f"'{option}' must be a dict of names and values, not {type(values).__name__}")
        return values

    def core_options(self) -> _core.CompileOptions:
        if unknown := self.options.keys() - CompileOptions.__optional_keys__:
            known = ", ".join(CompileOptions.__annotations__)
            raise ArgumentTypeError(f"the options are {known}, not {', '.join(sorted(unknown))}")
        faults = self.options.get("faults", "default")
        if faults not in _core.Faults.__members__:
            raise ArgumentError(f"faults is 'report', 'contain' or 'unchecked', not {faults!r}")
        options = _core.CompileOptions()
        options.entry = self.entry
        options.defines = [_define(name, value) for name, value in self._named("defines").items()]
        folders = self.options.get("include_dirs", ())
        options.include_dirs = list(
            map(encoded, [folders] if isinstance(folders, str | bytes | os.PathLike) else folders)
        )
        options.overrides = {str(name): float(value) for name, value in self._named("overrides").items()}
        options.faults = _core.Faults[faults]
        options.strict_float = bool(self.options.get("strict_float"))
        options.pedantic = bool(self.options.get("pedantic"))
        return options

    def make(self, device: DeviceLike = None) -> "Kernel":
        if isinstance(self.code, Source):
            return Kernel(_core.compile(resolve(device), self.code, self.core_options()), self)
        return Kernel(_core.load(resolve(device), self.code, self.entry), self)


def _define(name: str, value: object) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


class Kernel(_core.Kernel):
    """One entry point, compiled for one device. It pickles as its source and options.

    `kernel(*arguments, threads=N)` launches that many invocations, and `grid=N` that many workgroups; CUDA C++ also
    takes `block` and `shared`. With buffers and numbers a launch does not wait. With another library's arrays it
    waits, and they hold the results when it returns.
    """

    def __init__(self, compiled: _core.Kernel, recipe: Recipe) -> None:
        super().__init__(compiled)
        self.recipe = recipe
        self._interface = _core.interface_of(self)
        self.entry_point = self._interface.entry
        self.parameters = self._interface.parameters
        self.workgroup_size = self._interface.workgroup_size
        self._by_name = {parameter.name: parameter for parameter in self.parameters}

    if TYPE_CHECKING:  # The bindings launch.

        def __call__(
            self,
            /,
            *positional: object,
            threads: Extents | None = None,
            grid: Extents | Buffer | None = None,
            block: Extents | None = None,
            shared: int = 0,
            **named: object,
        ) -> Ticket: ...

    def _convert_and_launch(self, positional: tuple[object, ...], named: dict[str, object]) -> Ticket:
        """The bindings pass on each launch whose arguments they cannot use as they are."""
        launch, arguments = prepare(self, positional, named)
        ticket = _core.run(self, launch)
        if arguments.has_borrowed:
            ticket.wait()
            arguments.give_back()
        return ticket

    def call(self, /, *positional: object, **named: object) -> int | float:
        """Runs a `__global__` function that returns a value."""
        launch, arguments = prepare(self, positional, named, has_grid=False)
        result = _core.call(self, launch)
        arguments.give_back()
        return result

    def time(self, /, *positional: object, **named: Any) -> float:
        """Runs a launch alone, and gives its seconds on the device's clock."""
        launch, arguments = prepare(self, positional, named)
        seconds = _core.time(self, launch)
        arguments.give_back()
        return seconds

    def dtype(self, name: str) -> DType:
        """The layout of a parameter, or of one item of a buffer."""
        for parameter in self.parameters:
            if parameter.name == name:
                return dtype_of_type(parameter.type)
        names = ", ".join(parameter.name for parameter in self.parameters)
        raise ArgumentError(f"kernel '{self.entry_point}' has no parameter '{name}'; it has: {names}")

    def variable(self, name: str) -> Buffer:
        """The memory of a `__device__` or `__constant__` variable."""
        memory, dtype = _core.variable_of(self, name), self.dtype(name)
        return Buffer(_core.reinterpret(memory, element_of(dtype.base)), dtype.base, dtype.shape)

    def sibling(self, entry: str) -> "Kernel":
        """Another entry point of the same source. The two share their variables."""
        return Kernel(_core.sibling_of(self, entry), replace(self.recipe, entry=entry))

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe.make, (self.recipe,)

    def __repr__(self) -> str:
        return str(self._interface)


def prepare(
    kernel: Kernel, positional: tuple[object, ...], named: dict[str, object], *, has_grid: bool = True
) -> tuple[_core.Launch, Arguments]:
    expect(kernel, Kernel, "kernel", "what lanewise.compile gives")
    arguments = Arguments(kernel.device, kernel._by_name)
    return arguments.launch(positional, named, has_grid=has_grid), arguments


def _source(source: Source | Path) -> Source:
    if isinstance(source, str) and ("\n" in source or "{" in source) and not os.path.exists(source):
        raise ArgumentError("that is source text and not a path; pass it through lanewise.cuda() or lanewise.wgsl()")
    if isinstance(source, Source):
        return source
    if encoded(source).endswith(b".lwk"):
        raise ArgumentError("a .lwk file is compiled already; lanewise.load reads it")
    return _core.read_source(encoded(source))


def compile(
    source: Source | Path, entry: str = "", *, device: DeviceLike = None, **options: Unpack[CompileOptions]
) -> Kernel:
    """Takes a `.wgsl` or `.cu` path, or what `cuda` or `wgsl` gives. `entry` may be an instance: `sum<float, 256>`."""
    return Recipe(_source(source), entry, options).make(device)


def entry_points(source: Source | Path, **options: Unpack[CompileOptions]) -> list[str]:
    """The kernels that are not templates."""
    code = _source(source)
    return _core.entry_points(code, Recipe(code, "", options).core_options())


def precompile(
    source: Source | Path, path: Path, targets: Sequence[str] | str, entry: str = "", **options: Unpack[CompileOptions]
) -> None:
    """Writes a `.lwk` file for targets such as `cpu`, `ptx` and `spirv`."""
    code = _source(source)
    names = targets.split(",") if isinstance(targets, str) else targets
    _core.compile_package(code, names, Recipe(code, entry, options).core_options()).write(encoded(path))


def load(path: Path, entry: str = "", *, device: DeviceLike = None) -> Kernel:
    """Loads a kernel of a `.lwk` file, without the compiler."""
    return Recipe(_core.read_package(encoded(path)), entry).make(device)
