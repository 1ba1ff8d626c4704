"""Runs kernel benchmarks on one peer: worker.py API JOBS.json.

A job names a kernel, its launch and its arguments. The worker launches it once and writes the last buffer to a file,
then prints a line of JSON with samples of its time. A sample is the wall-clock time of enough launches, submitted
together, to last `sample_seconds`, divided by their number. So every contender is timed on the same clock.
"""

import importlib
import json
import math
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

Job = dict[str, Any]


class Launch(Protocol):
    def prepare(self, launches: int) -> Callable[[], None]:
        """Gives a function that submits that many launches and waits for them."""

    def result(self) -> bytes | bytearray | memoryview: ...


def contents(buffer: Job) -> bytes:
    return Path(buffer["file"]).read_bytes() if buffer["file"] else bytes(buffer["bytes"])


def scalar_bytes(job: Job) -> list[bytes]:
    return [struct.pack("f" if isinstance(each["value"], float) else "I", each["value"]) for each in job["scalars"]]


def seconds_of(launch: Launch, launches: int) -> float:
    run = launch.prepare(launches)
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def measure(launch: Launch, job: Job) -> list[float]:
    seconds_of(launch, 1)
    Path(job["result"]).write_bytes(launch.result())
    launches = math.ceil(job["sample_seconds"] / seconds_of(launch, 1))
    samples: list[float] = []
    while len(samples) < 3 or (len(samples) < job["samples"] and sum(samples) * launches < job["budget_seconds"]):
        samples.append(seconds_of(launch, launches) / launches)
    return samples


def main() -> None:
    api, path = sys.argv[1:]
    jobs = json.loads(Path(path).read_text())
    device = importlib.import_module(f"peer_{api}").Device(jobs)
    for job in jobs:
        try:
            answer: Job = {"seconds": measure(device.load(job), job)}
        except Exception as error:
            answer = {"error": str(error)}
        print(json.dumps({"name": job["name"]} | answer), flush=True)


if __name__ == "__main__":
    main()
