"""The CUDA C++ kernels on PoCL, respelled as OpenCL C."""

import re
from collections.abc import Callable
from pathlib import Path

import pyopencl as cl
from worker import Job, contents, scalar_bytes

PRELUDE = """
#define __global__ __kernel
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
#define expf exp
#define fmaxf fmax
#define make_float4 (float4)
#define rsqrtf rsqrt
"""
IDS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}


def to_opencl(cuda: str) -> str:
    text = re.sub(rf"\b({'|'.join(IDS)})\.([xyz])", lambda m: f"((uint){IDS[m[1]]}({'xyz'.index(m[2])}))", cuda)
    text = re.sub(r"constexpr int (.*);", r"enum { \1 };", text)
    return PRELUDE + re.sub(r"\b(\w+)\* ", r"__global \1* ", text)


class Device:
    def __init__(self, jobs: list[Job]) -> None:
        pocl = next(each for each in cl.get_platforms() if "Portable" in each.name)
        self.queue = cl.CommandQueue(cl.Context(pocl.get_devices(cl.device_type.CPU)[:1]))

    def load(self, job: Job) -> "Launch":
        return Launch(self.queue, job)


class Launch:
    def __init__(self, queue: cl.CommandQueue, job: Job) -> None:
        self.queue, self.block = queue, job["block"]
        self.threads = [groups * size for groups, size in zip(job["grid"], self.block, strict=True)]
        program = cl.Program(queue.context, to_opencl(Path(job["source"] + ".cu").read_text())).build()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.buffers = [cl.Buffer(queue.context, flags, hostbuf=contents(each)) for each in job["buffers"]]
        self.kernel = cl.Kernel(program, job["name"])
        self.kernel.set_args(*self.buffers, *scalar_bytes(job))

    def prepare(self, launches: int) -> Callable[[], None]:
        def run() -> None:
            for _ in range(launches):
                cl.enqueue_nd_range_kernel(self.queue, self.kernel, self.threads, self.block)
            self.queue.finish()

        return run

    def result(self) -> bytearray:
        data = bytearray(self.buffers[-1].size)
        cl.enqueue_copy(self.queue, data, self.buffers[-1])
        return data
