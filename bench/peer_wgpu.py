"""The WGSL kernels on wgpu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import wgpu
from worker import Job, contents, scalar_bytes


class Device:
    def __init__(self, jobs: list[Job]) -> None:
        adapters = [each for each in wgpu.gpu.enumerate_adapters_sync() if each.info["backend_type"] == "Vulkan"]
        fitting = [each for each in adapters if (each.info["adapter_type"] != "CPU") == jobs[0]["on_gpu"]]
        if not fitting:
            raise SystemExit("wgpu finds no Vulkan device of this kind")
        self.device = fitting[0].request_device_sync()

    def load(self, job: Job) -> "Launch":
        return Launch(self.device, job)


class Launch:
    def __init__(self, device: Any, job: Job) -> None:
        self.device, self.grid = device, job["grid"]
        module = device.create_shader_module(code=Path(job["source"] + ".wgsl").read_text())
        self.pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
        usage = "STORAGE|COPY_SRC"
        self.buffers = [device.create_buffer_with_data(data=contents(each), usage=usage) for each in job["buffers"]]
        params = device.create_buffer_with_data(data=b"".join(scalar_bytes(job)).ljust(64, b"\0"), usage="UNIFORM")
        entries = [{"binding": i, "resource": {"buffer": each}} for i, each in enumerate([*self.buffers, params])]
        self.group = device.create_bind_group(layout=self.pipeline.get_bind_group_layout(0), entries=entries)

    def prepare(self, launches: int) -> Callable[[], None]:
        encoder = self.device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(self.pipeline)
        commands.set_bind_group(0, self.group)
        for _ in range(launches):
            commands.dispatch_workgroups(*self.grid)
        commands.end()
        finished = encoder.finish()

        def run() -> None:
            self.device.queue.submit([finished])
            self.device.queue.read_buffer(self.buffers[-1], 0, 4)

        return run

    def result(self) -> memoryview:
        return memoryview(self.device.queue.read_buffer(self.buffers[-1]))
