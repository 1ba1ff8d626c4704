"""Times the CPU's primitives and aggregates beside NumPy, Polars, Arrow and DuckDB, and Python beside C++."""

import argparse
import ctypes
import importlib.util
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import common
import numpy as np

sys.path.insert(0, str(common.BUILD / "python"))
import lanewise as lw  # noqa: E402

Row = Sequence[str]
NATIVE = ctypes.CDLL(str(common.BUILD / "lib/liblanewise_bench_native.so"))
NATIVE.time_launch.restype = NATIVE.time_primitive.restype = ctypes.c_double
RANDOM = np.random.default_rng(1)
SCALE = 'extern "C" __global__ void scale(float* x, float k, int n) { if (threadIdx.x < n) x[threadIdx.x] *= k; }'


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def race(size: int, *jobs: Callable[[], object], before: Callable[[], object] = lambda: None) -> list[float]:
    """Each job's median seconds. They take turns in rounds, so that a slow spell of the machine hits them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(3):
        for job, own in zip(jobs, times, strict=True):
            for _ in range(max(1, min(50, 30_000_000 // size))):
                before()
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:.3g}"


def sort_keys(size: int) -> Iterator[tuple[str, Any]]:
    words = RANDOM.integers(0, 2**32, size, np.uint32)
    yield "u32 random", words
    yield "f64 normal", RANDOM.standard_normal(size)
    yield "u32 sorted", np.sort(words)
    yield "u32 of 16 values", words[:16][words & 15]
    yield "u32 skewed", words >> (words & 31)


def sorts(sizes: Sequence[int]) -> Iterator[Row]:
    yield "Keys", "Items", "Lanewise ms", "NumPy ms", "Ratio"
    for size in sizes:
        for name, keys in sort_keys(size):
            work = keys.copy()
            ours = partial(lw.sort, work, in_place=True)
            ours()
            sorted_by_us = work.copy()
            own, numpy = race(size, ours, work.sort, before=partial(np.copyto, work, keys))
            assert np.array_equal(sorted_by_us, work)
            yield name, f"{size:,}", ms(own), ms(numpy), f"{numpy / own:.2f}"


def scans(sizes: Sequence[int]) -> Iterator[Row]:
    yield "Items (u32)", "Lanewise ms", "std::inclusive_scan ms", "memcpy ms", "Ratio"
    for size in sizes:
        items = RANDOM.integers(0, 2**32, size, np.uint32)
        out, expected = lw.inclusive_scan(items), np.ones_like(items)
        copy, own, standard = race(
            size,
            partial(np.copyto, out, items),
            partial(lw.inclusive_scan, items, out=out),
            partial(NATIVE.standard_scan, address(items), address(expected), ctypes.c_size_t(size)),
        )
        assert np.array_equal(out, expected)
        yield f"{size:,}", ms(own), ms(standard), ms(copy), f"{standard / own:.2f}"


def aggregate_row(values: Any, nulls: Any) -> Row:
    import duckdb
    import polars as pl
    import pyarrow as pa
    import pyarrow.compute as pc

    array = pa.array(values, mask=nulls)
    table = pa.table({"x": array})
    frame = pl.DataFrame(table)
    x = pl.col("x")
    database = duckdb.connect()
    database.register("rows", table)
    found = lw.aggregate(array)
    assert (found.min, found.count) == (pc.min(array).as_py(), pc.count(array).as_py())
    assert np.isclose(found.sum or 0, pc.sum(array).as_py(), rtol=1e-9)
    read, one, polars_one, own, *peers = race(
        values.size,
        partial(NATIVE.read_all, ctypes.c_void_p(array.buffers()[1].address), ctypes.c_size_t(values.nbytes)),
        partial(lw.sum, array),
        frame["x"].sum,
        partial(lw.aggregate, array, "sum", "min", "max", "count"),
        lambda: frame.select(sum=x.sum(), min=x.min(), max=x.max(), count=x.count()),
        lambda: (pc.sum(array), pc.min_max(array), pc.count(array)),
        lambda: database.execute("select sum(x), min(x), max(x), count(x) from rows").fetchall(),
    )
    name = f"{values.size:,} {values.dtype}" + ("" if nulls is None else ", 10% null")
    return name, ms(read), *(f"{time / read:.2f}" for time in (one, polars_one, own, *peers)), f"{min(peers) / own:.2f}"


def aggregates(sizes: Sequence[int]) -> Iterator[Row]:
    yield "Rows", "Read ms", "Sum", "Polars", "All four", "Polars", "Arrow", "DuckDB", "Ratio"
    for size in sizes:
        nulls = RANDOM.integers(0, 10, size, np.uint8) == 0
        for values in RANDOM.integers(-(2**31), 2**31, size, np.int32), RANDOM.random(size):
            yield aggregate_row(values, None)
            yield aggregate_row(values, nulls)


def seconds_each(repeats: int, statement: str, names: dict[str, Any], finish: Callable[[], object]) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)
    finish()
    seconds = timer.timeit(repeats) / repeats
    finish()
    return seconds


def overhead_row(name: str, python: Callable[[], float], other: Callable[[], float]) -> Row:
    ours, theirs = map(statistics.median, zip(*((python(), other()) for _ in range(31)), strict=True))
    return name, f"{ours * 1e6:.2f}", f"{theirs * 1e6:.2f}", f"{(ours - theirs) * 1e6:+.2f}", f"{ours / theirs:.3f}"


def launch_overheads(device: lw.Device) -> Iterator[Row]:
    names = {"kernel": lw.compile(lw.cuda(SCALE), device=device), "x": lw.zeros(32, device=device)}
    launch = partial(seconds_each, 500, "kernel(x, 1.0, 32, grid=1, block=32)", names, device.wait)
    native = partial(NATIVE.time_launch, device.id.encode(), SCALE.encode(), 500)
    yield overhead_row("launch, beside C++", launch, native)
    if device.info.kind == "cuda" and importlib.util.find_spec("cupy"):
        import cupy

        arguments = cupy.zeros(32, np.float32), np.float32(1), np.int32(32)
        peer = {"raw": cupy.RawKernel(SCALE, "scale"), "arguments": arguments}
        theirs = partial(seconds_each, 500, "raw((1,), (32,), arguments)", peer, cupy.cuda.Device().synchronize)
        yield overhead_row("launch, beside CuPy", launch, theirs)


def time_primitive(device: lw.Device, statement: str, host: Any, repeats: int) -> float:
    """With fresh buffers, as in C++. The pool then gives both the same memory, whose place in the caches matters."""
    items, out = lw.upload(host, device=device), lw.zeros(host.size, host.dtype, device)
    return seconds_each(repeats, statement, {"lw": lw, "device": device, "items": items, "out": out}, device.wait)


def overheads(device: lw.Device) -> Iterator[Row]:
    yield f"On {device.id}", "Python µs", "Other µs", "Difference", "Ratio"
    yield from launch_overheads(device)
    host = RANDOM.integers(0, 2**32, 1_000_000, np.uint32)
    jobs = {
        "sum": ("lw.reduce(items)", 100),
        "scan": ("lw.inclusive_scan(items, out=out); device.wait()", 50),
        "sort": ("out.write(items); lw.sort(out, in_place=True); device.wait()", 10),
    }
    for index, (name, (statement, repeats)) in enumerate(jobs.items()):
        size = ctypes.c_size_t(host.size)
        native = partial(NATIVE.time_primitive, device.id.encode(), index, address(host), size, repeats)
        python = partial(time_primitive, device, statement, host, repeats)
        yield overhead_row(f"{name} of 1M, beside C++", python, native)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run python", description=__doc__)
    names = ["sort", "scan", "aggregate", "overhead"]
    parser.add_argument("--jobs", type=common.comma_list(names), default=names, help=f"some of {','.join(names)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 1_000_000, 64_000_000])
    parser.add_argument("--device", help="for the overheads (default: the best)")
    options = parser.parse_args()
    tables = {
        "sort": sorts(options.sizes),
        "scan": scans(options.sizes),
        "aggregate": aggregates([size for size in options.sizes if size >= 1_000_000]),
        "overhead": overheads(lw.Device(options.device)),
    }
    for job in options.jobs:
        common.print_table(list(tables[job]))
        print()


if __name__ == "__main__":
    main()
