"""Every call that is timed: its data, and how Python and the peers make it.

native.cpp and node.js use the same names.
"""

import importlib
import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numeric.peers import tree_density

import lanewise as lw

AXPY = Path(__file__).with_name("axpy.cu")
ITEMS = (1_000, 300_007, 30_000_001)
SIDES = (31, 547, 5_477)
BATCH_LAUNCHES = 10
NEAREST = 10
SPH_NEIGHBOURS = 40

Function = Callable[..., Any]


@dataclass(frozen=True)
class Peer:
    name: str
    run: Function
    """Takes NumPy's arrays on the CPU, and CuPy's on a GPU."""


@dataclass(frozen=True)
class Call:
    name: str
    inputs: Callable[[int], list[Any]]
    run: Function
    """Takes NumPy's arrays on the CPU, and buffers on a GPU."""
    peers: dict[str, Peer] = field(default_factory=dict)
    """By `cpu` or `gpu`."""
    sizes: tuple[int, ...] = ITEMS
    on_host: bool = False
    """Everyone gets NumPy's arrays."""
    on_device: bool = False
    """Lanewise gets buffers on the CPU too."""


@cache
def random(seed: int, size: int) -> Any:
    return np.random.default_rng(seed).integers(0, 2**32, size, np.uint32)


@cache
def floats(seed: int, *shape: int) -> Any:
    return np.random.default_rng(seed).random(shape, np.float32)


@cache
def permutation(size: int) -> Any:
    return np.random.default_rng(1).permutation(size).astype(np.uint32)


def words(n: int) -> list[Any]:
    return [random(1, n)]


def numbers(n: int) -> list[Any]:
    return [floats(1, n)]


def with_room(n: int) -> list[Any]:
    return [floats(1, n), floats(2, n), np.ones(n, np.float32)]


def square(side: int) -> list[Any]:
    return [floats(1, side, side)]


def points(dimensions: int) -> Callable[[int], list[Any]]:
    return lambda n: [floats(1, n, dimensions), floats(2, n, dimensions)]


def library(name: str) -> Any:
    return importlib.import_module(name)


def either(run: Function) -> dict[str, Peer]:
    """For a function that takes the array library first."""
    return {
        "cpu": Peer("NumPy", lambda *inputs: run(np, *inputs)),
        "gpu": Peer("CuPy", lambda *inputs: run(library("cupy"), *inputs)),
    }


def filled(x: Any) -> Any:
    x.fill(7)
    return x


def scattered(_: Any, values: Any, indices: Any, out: Any) -> Any:
    out[indices] = values
    return out


def run_lengths(xp: Any, x: Any) -> Any:
    edges = xp.flatnonzero(xp.concatenate((xp.ones(1, bool), x[1:] != x[:-1], xp.ones(1, bool))))
    return (x[edges[:-1]], xp.diff(edges))[1]


def sorted_pairs(xp: Any, keys: Any, values: Any) -> Any:
    order = xp.argsort(keys, kind="stable")
    return (keys[order], values[order])[1]


def polars_aggregates(x: Any) -> Any:
    pl = library("polars")
    item = pl.col("x")
    return pl.DataFrame({"x": x}).select(sum=item.sum(), min=item.min(), max=item.max(), n=item.count())["max"][0]


def brute_nearest(queries: Any, train: Any) -> Any:
    search = library("sklearn.neighbors").NearestNeighbors(n_neighbors=NEAREST, algorithm="brute")
    return search.fit(train).kneighbors(queries)[0]


def torch_distances(queries: Any, train: Any) -> Any:
    torch = library("torch")
    return torch.cdist(torch.from_dlpack(queries), torch.from_dlpack(train))


def radius(masses: Any) -> float:
    return math.cbrt(3 * SPH_NEIGHBOURS / (4 * math.pi * masses.size))


def salted_source() -> str:
    """One whose code no cache has seen."""
    return f"#define SALT {secrets.randbits(30) + 2**30}\n{AXPY.read_text()}"


@cache
def axpy() -> lw.Kernel:
    return lw.compile(AXPY)


def launched(kernel: Function, x: Any, y: Any, out: Any) -> Any:
    kernel(x, y, out, x.size, threads=x.size)
    return out


@cache
def raw_axpy() -> Any:
    return library("cupy").RawKernel(AXPY.read_text(), "axpy")


def raw_launched(kernel: Any, *inputs: Any, times: int = 1) -> Any:
    x, y, out = inputs
    for _ in range(times):
        kernel((-(-x.size // 256),), (256,), (x, y, out, np.int32(x.size)))
    return out


def axpy_peers(times: int) -> dict[str, Peer]:
    def with_numpy(x: Any, y: Any, out: Any) -> Any:
        for _ in range(times):
            np.add(np.multiply(x, 2, out=out), y, out=out)
        return out

    return {"cpu": Peer("NumPy", with_numpy), "gpu": Peer("CuPy", lambda *a: raw_launched(raw_axpy(), *a, times=times))}


class Replay:
    """Records a batch the first time that it sees some buffers."""

    def __init__(self) -> None:
        self.out: Any = None

    def __call__(self, x: Any, y: Any, out: Any) -> Any:
        if out is not self.out:
            self.out, self.batch = out, lw.Batch()
            for _ in range(BATCH_LAUNCHES):
                self.batch.run(axpy(), x, y, out, x.size, threads=x.size)
        self.batch.submit()
        return out


RUNTIME = [
    Call("zeros", numbers, lambda x: lw.zeros(x.size), either(lambda xp, x: xp.full(x.size, 0, "f4")), on_host=True),
    Call("upload", numbers, lw.upload, either(lambda xp, x: xp.array(x)), on_host=True),
    Call(
        "download",
        numbers,
        lw.Buffer.numpy,
        {"cpu": Peer("NumPy", np.copy), "gpu": Peer("CuPy", lambda x: x.get())},
        on_device=True,
    ),
    Call("fill", lambda n: [np.ones(n, np.float32)], filled, either(lambda _, x: filled(x)), on_device=True),
    Call("copy", numbers, lw.Buffer.copy, either(lambda _, x: x.copy()), on_device=True),
    Call("launch", with_room, lambda *a: launched(axpy(), *a), axpy_peers(1), on_device=True),
    Call("batch", with_room, Replay(), axpy_peers(BATCH_LAUNCHES), on_device=True),
    Call(
        "compile",
        with_room,
        lambda *a: launched(lw.compile(lw.cuda(salted_source())), *a),
        {"gpu": Peer("CuPy", lambda *a: raw_launched(library("cupy").RawKernel(salted_source(), "axpy"), *a))},
        ITEMS[:1],
        on_device=True,
    ),
    Call("check", with_room, lambda *a: launched(lambda *b, **c: lw.check(axpy(), *b, **c), *a), on_device=True),
    Call("profile", with_room, lambda *a: launched(lambda *b, **c: lw.profile(axpy(), *b, **c), *a), on_device=True),
]

PRIMITIVES = [
    Call("map", numbers, lambda x: lw.map(x, "a * a + 1"), either(lambda _, x: x * x + 1)),
    Call("zip", points(1), lambda x, y: lw.zip(x, y, "a * 2 + b"), either(lambda _, x, y: x * 2 + y)),
    Call("iota", words, lambda x: lw.iota(x.size, "u4"), either(lambda xp, x: xp.arange(x.size, dtype="u4"))),
    Call("gather", lambda n: [floats(1, n), permutation(n)], lw.gather, either(lambda xp, x, at: xp.take(x, at))),
    Call(
        "scatter",
        lambda n: [floats(1, n), permutation(n), np.ones(n, np.float32)],
        lambda x, at, out: (lw.scatter(x, at, out), out)[1],
        either(scattered),
    ),
    Call("sum", numbers, lw.reduce, either(lambda _, x: x.sum().item())),
    Call("min", numbers, lambda x: lw.reduce(x, "min"), either(lambda _, x: x.min().item())),
    Call("argmin", numbers, lw.argmin, either(lambda _, x: x.argmin().item())),
    Call(
        "reduce by an expression",
        numbers,
        lambda x: lw.reduce(x, transform="a * a"),
        either(lambda _, x: (x * x).sum().item()),
    ),
    Call("scan", words, lw.inclusive_scan, either(lambda xp, x: xp.cumsum(x, dtype=x.dtype))),
    Call("sort", words, lw.sort, either(lambda xp, x: xp.sort(x))),
    Call("sort pairs", lambda n: [random(1, n), random(2, n)], lambda *a: lw.sort_pairs(*a)[1], either(sorted_pairs)),
    Call("argsort", words, lw.argsort, either(lambda xp, x: xp.argsort(x, kind="stable"))),
    Call("select by a mask", lambda n: [floats(1, n), floats(2, n) < 0.5], lw.select, either(lambda _, x, m: x[m])),
    Call("select by an expression", numbers, lambda x: lw.select(x, "a < 0.5f"), either(lambda _, x: x[x < 0.5])),
    Call("run lengths", lambda n: [random(1, n) & 1], lambda x: lw.run_length_encode(x)[1], either(run_lengths)),
    Call(
        "histogram",
        numbers,
        lambda x: lw.histogram(x, 256, (0, 1)),
        either(lambda xp, x: xp.histogram(x, 256, (0, 1))[0]),
    ),
    Call(
        "aggregate",
        numbers,
        lambda x: lw.aggregate(x, "sum", "min", "max", "count").max,
        {
            "cpu": Peer("Polars", polars_aggregates),
            "gpu": Peer("CuPy", lambda x: (x.sum(dtype="f8"), x.min(), x.max())[2].item()),
        },
    ),
]

NUMERIC = [
    Call("matmul", lambda n: points(n)(n), lw.matmul, either(lambda _, a, b: a @ b), (31, 301, 3_001)),
    Call("transpose", square, lw.transpose, either(lambda xp, x: xp.ascontiguousarray(x.T)), SIDES),
    Call("row sums", square, lw.row_sums, either(lambda _, x: x.sum(1)), SIDES),
    Call("column sums", square, lw.column_sums, either(lambda _, x: x.sum(0)), SIDES),
    Call(
        "distances",
        points(7),
        lambda a, b: lw.pairwise_distance(a, b, squared=False),
        {
            "cpu": Peer("SciPy", lambda a, b: library("scipy.spatial.distance").cdist(a, b)),
            "gpu": Peer("PyTorch", torch_distances),
        },
        SIDES,
    ),
    Call(
        "nearest",
        points(21),
        lambda a, b: lw.nearest_neighbours(a, b, NEAREST, squared=False)[1],
        {
            "cpu": Peer("scikit-learn", brute_nearest),
            "gpu": Peer("PyTorch", lambda a, b: torch_distances(a, b).topk(NEAREST, largest=False)[0]),
        },
        (101, 2_003, 20_011),
    ),
    Call(
        "SPH density",
        lambda n: [floats(1, n, 3), floats(2, n)],
        lambda at, masses: lw.sph_density(at, masses, radius(masses)),
        {"cpu": Peer("SciPy", lambda at, masses: tree_density(at, masses, radius(masses)))},
        (1_000, 30_011, 700_001),
    ),
]

GROUPS = {"Runtime": RUNTIME, "Primitives": PRIMITIVES, "Numeric calls": NUMERIC}
