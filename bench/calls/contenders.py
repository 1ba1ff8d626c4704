"""Times one call at one size through each interface that has it, and checks each result."""

import ctypes
import importlib.util
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from calls.catalog import AXPY, Call, Function, library, salted_source
from common import BUILD

import lanewise as lw

WARM_UP_SECONDS = 0.01
ENOUGH_SECONDS = 0.02
FEWEST_RUNS = 5
SLOW_SECONDS = 0.2
"""After the first run of something this slow, one more is enough."""
IN_JAVASCRIPT = {"zeros", "upload", "download", "launch", "compile"}
SUBCOMMANDS = {"launch": "run", "compile": "run", "check": "check", "profile": "profile"}

NATIVE = ctypes.CDLL(str(BUILD / "lib/liblanewise_bench_calls.so"))
NATIVE.open_bench.restype = ctypes.c_void_p
NATIVE.time_call.restype = ctypes.c_double
NATIVE.read_result.restype = ctypes.c_bool


def median_seconds(once: Callable[[], float]) -> float:
    once()
    if (spent := once()) > SLOW_SECONDS or math.isnan(spent):
        return spent
    while spent < WARM_UP_SECONDS:
        spent += once()
    times: list[float] = []
    end = time.perf_counter() + ENOUGH_SECONDS
    while len(times) < FEWEST_RUNS or time.perf_counter() < end:
        times.append(once())
    return statistics.median(times)


def on_host(result: Any) -> Any:
    if hasattr(result, "get"):
        return result.get()
    return np.asarray(result.cpu() if hasattr(result, "cpu") else result)


def time_function(run: Function, inputs: list[Any], wait: Callable[[], object]) -> tuple[float, Any]:
    """The seconds, and the result. Each run also lets go of the result before."""
    result = None

    def once() -> float:
        nonlocal result
        start = time.perf_counter()
        result = None
        result = run(*inputs)
        wait()
        return time.perf_counter() - start

    return median_seconds(once), on_host(result)


def time_python(call: Call, arrays: list[Any], device: lw.Device) -> tuple[float, Any]:
    takes_buffers = not call.on_host and (call.on_device or device.info.kind != "cpu")
    return time_function(call.run, [lw.upload(array) for array in arrays] if takes_buffers else arrays, device.wait)


def time_peer(call: Call, arrays: list[Any], kind: str) -> tuple[float, Any]:
    if kind == "cpu":
        return time_function(call.peers[kind].run, arrays, lambda: None)
    cupy = library("cupy")
    inputs = arrays if call.on_host else [cupy.asarray(array) for array in arrays]
    return time_function(call.peers[kind].run, inputs, cupy.cuda.Stream.null.synchronize)


def time_native(call: Call, arrays: list[Any], device: lw.Device, like: Any) -> tuple[float, Any]:
    fields = [field for a in arrays for field in (a.ctypes.data, len(a), a.size // len(a), a.itemsize)]
    table = (ctypes.c_size_t * len(fields))(*fields)
    bench = ctypes.c_void_p(NATIVE.open_bench(device.id.encode(), AXPY.read_bytes(), table, len(arrays)))
    seconds = median_seconds(lambda: float(NATIVE.time_call(bench, call.name.encode())))
    result = np.empty(like.shape, like.dtype if like.ndim else np.float64)
    is_read = NATIVE.read_result(bench, ctypes.c_void_p(result.ctypes.data), ctypes.c_size_t(result.nbytes))
    NATIVE.close_bench(bench)
    return seconds, result if is_read else np.empty(0)


def time_process(command: Callable[[], list[Any]], folder: str) -> float:
    def once() -> float:
        words = command()
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    return median_seconds(once)


def time_command(call: Call, arrays: list[Any], device: lw.Device) -> tuple[float, Any]:
    """A whole process, which reads two .npy files and, for `run`, writes one."""
    subcommand, size = SUBCOMMANDS[call.name], arrays[0].size
    with tempfile.TemporaryDirectory() as folder:
        for name, array in zip("xy", arrays, strict=False):
            np.save(Path(folder, name), array)

        def command() -> list[Any]:
            Path(folder, "axpy.cu").write_text(salted_source() if call.name == "compile" else AXPY.read_text())
            launch = f"axpy.cu --device {device.id} --threads {size} x=x.npy y=y.npy out=zeros:{size} n={size}"
            save = ["--save", "out=out.npy"] if subcommand == "run" else []
            return [BUILD / "bin/lanewise", subcommand, *launch.split(), *save]

        return time_process(command, folder), np.load(Path(folder, "out.npy")) if subcommand == "run" else None


def time_javascript(call: Call, size: int) -> float:
    path = os.pathsep.join([str(BUILD / "bin"), os.environ["PATH"]])
    command = ["node", str(Path(__file__).with_name("node.js")), call.name, str(size)]
    return float(subprocess.check_output(command, env=os.environ | {"PATH": path}))


def agree(found: Any, expected: Any) -> bool:
    if found.size != expected.size:
        return False
    if np.array_equal(found.ravel(), expected.ravel()):
        return True
    # Peers add in other orders, and some take distances from dot products.
    return expected.dtype.kind == "f" and np.allclose(found.ravel(), expected.ravel(), rtol=1e-4, atol=2e-3)


def time_all(call: Call, size: int, device: lw.Device, interfaces: list[str]) -> dict[str, float]:
    """Seconds by interface, and for `peer`. Exits if a result differs from Python's."""
    kind = "cpu" if device.info.kind == "cpu" else "gpu"
    arrays = call.inputs(size)
    seconds, ours = time_python(call, arrays, device)
    timed = {"python": (seconds, ours)}
    if "c++" in interfaces:
        timed["c++"] = time_native(call, arrays, device, ours)
    if "command" in interfaces and call.name in SUBCOMMANDS:
        timed["command"] = time_command(call, arrays, device)
    if "javascript" in interfaces and kind == "cpu" and call.name in IN_JAVASCRIPT and shutil.which("node"):
        timed["javascript"] = time_javascript(call, size), None
    if "peer" in interfaces and kind in call.peers and (kind == "cpu" or importlib.util.find_spec("cupy")):
        timed["peer"] = time_peer(call, arrays, kind)
    for name, (_, result) in timed.items():
        if result is not None and not agree(result, ours):
            sys.exit(f"{call.name} of {size}: {name} and python give different results")
    return {name: float(f"{seconds:.3g}") for name, (seconds, _) in timed.items()}
