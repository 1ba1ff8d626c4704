"""The CUDA C++ kernels as nvcc -O3 compiles them, launched through the driver."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

from worker import Job, contents, scalar_bytes

DRIVER = ctypes.CDLL("libcuda.so.1")
COMPUTE_CAPABILITY = (75, 76)


def call(name: str, *arguments: object) -> None:
    if status := DRIVER[name](*arguments):
        raise RuntimeError(f"{name} failed with status {status}")


def compile_all(jobs: list[Job], architecture: str) -> bytes:
    """In one file, because nvcc takes a second or two to start."""
    parts = (f'namespace of_{job["name"]} {{ extern "C" {{\n#include "{job["source"]}.cu"\n}} }}\n' for job in jobs)
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "all.cu"), Path(folder, "all.cubin")
        source.write_text("".join(parts))
        subprocess.run(["nvcc", "-O3", f"-arch={architecture}", "-cubin", source, "-o", cubin], check=True)
        return cubin.read_bytes()


class Device:
    def __init__(self, jobs: list[Job]) -> None:
        context, self.module = c_void_p(), c_void_p()
        call("cuInit", 0)
        call("cuDevicePrimaryCtxRetain", byref(context), 0)
        call("cuCtxSetCurrent", context)
        architecture, digit = "sm_", ctypes.c_int()
        for attribute in COMPUTE_CAPABILITY:
            call("cuDeviceGetAttribute", byref(digit), attribute, 0)
            architecture += str(digit.value)
        call("cuModuleLoadData", byref(self.module), compile_all(jobs, architecture))

    def load(self, job: Job) -> "Launch":
        return Launch(self.module, job)


class Launch:
    def __init__(self, module: c_void_p, job: Job) -> None:
        self.job, self.function = job, c_void_p()
        self.buffers = [c_void_p() for _ in job["buffers"]]
        call("cuModuleGetFunction", byref(self.function), module, job["name"].encode())
        for address, buffer in zip(self.buffers, job["buffers"], strict=True):
            call("cuMemAlloc_v2", byref(address), c_size_t(buffer["bytes"]))
            call("cuMemcpyHtoD_v2", address, contents(buffer), c_size_t(buffer["bytes"]))
        values = [*map(bytes, self.buffers), *scalar_bytes(job)]
        self.arguments = (ctypes.c_char_p * len(values))(*values)

    def __del__(self) -> None:
        for address in self.buffers:
            DRIVER.cuMemFree_v2(address)

    def prepare(self, launches: int) -> Callable[[], None]:
        shape = (*self.job["grid"], 1, *self.job["block"], 1)

        def run() -> None:
            for _ in range(launches):
                call("cuLaunchKernel", self.function, *shape, 0, None, self.arguments, None)
            call("cuCtxSynchronize")

        return run

    def result(self) -> memoryview:
        data = ctypes.create_string_buffer(self.job["buffers"][-1]["bytes"])
        call("cuMemcpyDtoH_v2", data, self.buffers[-1], c_size_t(len(data)))
        return memoryview(data)
