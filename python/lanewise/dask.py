"""Kernels, reductions, scans and aggregates over Dask's chunks. Dask does all the scheduling.

Each worker compiles for its own device. Workers that share a host take its GPUs in turn.
"""

import builtins
import fcntl
import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from numpy.typing import DTypeLike

import lanewise as lw
from lanewise._aggregates import Aggregates, Name, Options
from lanewise._dtypes import Array, DType, native
from lanewise._kernel import Recipe
from lanewise._primitives import total_type

__all__ = [
    "aggregate",
    "aggregate_parquet",
    "exclusive_scan",
    "inclusive_scan",
    "map_kernel",
    "reduce",
    "worker_device",
]

_MERGED_AT_ONCE = 32


def _claim_slot() -> int:
    """The lowest number that no other live process of this user on this host has. The system frees a dead one's."""
    folder = Path(tempfile.gettempdir()) / f"lanewise-workers-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    for slot in itertools.count():
        descriptor = os.open(folder / str(slot), os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
        else:
            break
    return slot


@cache
def _device_name(process: int) -> str:
    best = lw.default_device()
    alike = [info.id for info in lw.devices() if (info.kind, info.is_gpu) == (best.info.kind, best.info.is_gpu)]
    pinned = best.info.index != 0 or ":" in os.environ.get("LANEWISE_DEVICE", "")
    return best.id if pinned or len(alike) < 2 else alike[_claim_slot() % len(alike)]


def worker_device() -> str:
    """The device of this process's tasks. `LANEWISE_DEVICE` may give its kind, or with an index the very device."""
    return _device_name(os.getpid())


def _map_chunk(
    *chunks: Array, recipe: Recipe, names: Sequence[str], out: str, item: DType, arguments: dict[str, Any]
) -> Array:
    shape = chunks[0].shape
    named = {name: value(shape) if callable(value) else value for name, value in arguments.items()}
    named.update(zip(names, chunks, strict=True))
    kernel = recipe.make(worker_device())
    # A task must not change its inputs: Dask may run it again, or hand them to other tasks.
    for parameter in kernel.parameters:
        if parameter.written and isinstance(named.get(parameter.name), np.ndarray):
            named[parameter.name] = named[parameter.name].copy()
    result: Array = named[out] if out in named else named.setdefault(out, np.zeros(shape, item))
    if result.size:
        kernel(**named)
    return result


def map_kernel(kernel: lw.Kernel, out: str, /, *, depth: Any = 0, boundary: Any = "none", **arguments: Any) -> da.Array:
    """Launches the kernel on each chunk, and gives the array that its parameter `out` ends up holding.

    Arguments go by name. Dask arrays give their chunks, and a function is called with the chunk's shape; that goes for
    `threads`, `grid` and `block` too. By default there is a thread for each item. `out` starts as zeros unless it is
    given. `depth` and `boundary` add each chunk's neighbours, as in `dask.array.map_overlap`.
    """
    arrays = {name: value for name, value in arguments.items() if isinstance(value, da.Array)}
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) != 1:
        raise lw.ArgumentError(f"map_kernel takes Dask arrays of one shape, not of {sorted(shapes) or 'none'}")
    others = {name: value for name, value in arguments.items() if name not in arrays}
    if out in others:
        raise lw.ArgumentError(f"'{out}' is the result, so it is a Dask array or is left out")
    if "grid" not in others:
        others.setdefault("threads", math.prod)
    item = arrays[out].dtype if out in arrays else kernel.dtype(out).base
    task = partial(_map_chunk, recipe=kernel.recipe, names=list(arrays), out=out, item=item, arguments=others)
    meta = np.empty((0,) * len(shapes.pop()), item)
    result: da.Array = da.map_overlap(task, *arrays.values(), depth=depth, boundary=boundary, dtype=item, meta=meta)
    return result


def _reduce_chunk(chunk: Array, op: str, dtype: DType, options: dict[str, Any]) -> Array:
    """Gives one item, or none for an empty chunk."""
    if chunk.size == 0:
        return np.empty(0, dtype)
    device = "cpu" if op in ("sum", "min", "max") else worker_device()
    return np.array([lw.reduce(chunk, op, dtype=dtype, device=device, **options)], dtype)


def _chunk_totals(x: da.Array, op: str, dtype: DType, options: dict[str, Any]) -> list[Delayed]:
    return [delayed(_reduce_chunk)(chunk, op, dtype, options) for chunk in x.to_delayed().ravel()]


def _reduce_totals(totals: list[Array], op: str, options: dict[str, Any]) -> Any:
    return lw.reduce(np.concatenate(totals), op, **options)


def reduce(
    x: da.Array,
    op: str = "sum",
    *,
    identity: float | None = None,
    dtype: DTypeLike | None = None,
    constants: Any = None,
) -> Delayed:
    """As `lanewise.reduce`. Items are combined in order, so the operator need not be commutative."""
    options = {"identity": identity, "constants": constants}
    in_order = x if op in ("sum", "min", "max") else x.ravel()
    totals = _chunk_totals(in_order, op, total_type(dtype, native(x.dtype)), options)
    result: Delayed = delayed(_reduce_totals)(totals, op, options)
    return result


def _carries(
    totals: list[Array], scan: Callable[..., Array], op: str, initial: float | None, options: dict[str, Any]
) -> list[Any]:
    """What comes before each chunk."""
    # An exclusive scan needs one item more to give the last total.
    padded = np.concatenate([*totals, np.zeros(1, totals[0].dtype)])
    running = scan(padded, op, initial=initial, **options).tolist()
    if scan is lw.inclusive_scan:
        running.insert(0, initial)
    return [running[before] for before in itertools.accumulate((total.size for total in totals[:-1]), initial=0)]


def _scan_chunk(chunk: Array, carry: Any, scan: Callable[..., Array], op: str, options: dict[str, Any]) -> Array:
    return scan(chunk, op, initial=carry, device="cpu" if op in ("sum", "min", "max") else worker_device(), **options)


def _scan(
    scan: Callable[..., Array],
    x: da.Array,
    op: str = "sum",
    *,
    initial: float | None = None,
    identity: float | None = None,
    dtype: DTypeLike | None = None,
    constants: Any = None,
) -> da.Array:
    flat, item = x.ravel(), total_type(dtype, native(x.dtype))
    options = {"identity": identity, "constants": constants}
    carries = delayed(_carries)(_chunk_totals(flat, op, item, options), scan, op, initial, options)
    parts = [
        da.from_delayed(delayed(_scan_chunk)(chunk, carries[index], scan, op, options | {"dtype": item}), (size,), item)
        for index, (chunk, size) in enumerate(zip(flat.to_delayed(), flat.chunks[0], strict=True))
    ]
    result: da.Array = da.concatenate(parts)
    return result


def inclusive_scan(x: da.Array, op: str = "sum", **options: Any) -> da.Array:
    """As `lanewise.inclusive_scan`, with `initial`, `identity`, `dtype` and `constants`."""
    return _scan(lw.inclusive_scan, x, op, **options)


def exclusive_scan(x: da.Array, op: str = "sum", **options: Any) -> da.Array:
    return _scan(lw.exclusive_scan, x, op, **options)


def _merged(parts: list[Delayed]) -> Delayed:
    while True:
        starts = range(0, builtins.max(len(parts), 1), _MERGED_AT_ONCE)
        parts = [delayed(Aggregates.merge)(parts[start : start + _MERGED_AT_ONCE]) for start in starts]
        if len(parts) == 1:
            return parts[0]


def aggregate(data: Any, *names: Name, **options: Unpack[Options]) -> Delayed:
    """As `lanewise.aggregate`, over a Dask array or data frame, or over delayed pieces of Arrow data."""
    pieces = data.to_delayed() if hasattr(data, "to_delayed") else data
    task = delayed(partial(lw.aggregate, **options))
    return _merged([task(piece, *names) for piece in (pieces.flat if isinstance(pieces, np.ndarray) else pieces)])


def _aggregate_row_group(path: str, group: int, names: Sequence[Name], options: Options) -> Aggregates:
    from pyarrow import parquet

    where = options.get("where")
    fields = {options["field"], *(where[:1] if where and len(where) == 3 else ())}
    with parquet.ParquetFile(path) as file:
        return lw.aggregate(file.read_row_group(group, columns=sorted(fields)), *names, **options)


def aggregate_parquet(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *names: Name, **options: Unpack[Options]
) -> Delayed:
    """The aggregates of one `field` of Parquet files, or of a folder of them. Each task reads one row group."""
    from pyarrow import dataset

    if "field" not in options:
        raise lw.ArgumentError("name the column with field=")
    source = os.fspath(paths) if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]
    task = delayed(partial(_aggregate_row_group, names=names, options=options))
    files = dataset.dataset(source, format="parquet").get_fragments()
    return _merged([task(os.path.abspath(file.path), group) for file in files for group in range(file.num_row_groups)])
