"""Times launches, batches, transfers and compilation, on Lanewise and on the peers that are installed."""

import argparse
import importlib.util
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from common import BUILD, Peer, add_peer_options, comma_list, find_peers, list_devices, print_table, time_text

HERE = Path(__file__).resolve().parent
RUNNING = ["round-trip", "stream", "replay", "upload", "download"]
COMPILING = ["first-compile", "later-compile"]
CACHED = "cached-compile"
CACHE_VARIABLES = ["LANEWISE_CACHE_DIR", "CUPY_CACHE_DIR", "POCL_CACHE_DIR"]
TITLES = {
    "round-trip": "Launch and read one value back",
    "stream": "1,000 dependent launches, each",
    "replay": "The same from a batch, each",
    "upload": "256 MiB up",
    "download": "256 MiB down",
    "first-compile": "Source to result, a process's first",
    "later-compile": "Source to result, a later one",
    CACHED: "Source to result from the cache, against a later one",
}
RIVALS = {"cuda": ["nvcc", "cupy"], "vulkan": ["wgpu", "nvcc"], "cpu": ["pocl"]}


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    jobs: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def run(self, jobs: list[str], salt: int, cache: str) -> dict[str, float]:
        environment = os.environ | self.environment | dict.fromkeys(CACHE_VARIABLES, cache)
        done = subprocess.run([*self.command, str(salt), *jobs], env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{self.name} failed:\n{done.stderr}")
        return {job: float(seconds) for job, seconds in map(str.split, done.stdout.splitlines())}

    def measure(self, wanted: list[str]) -> None:
        """Once, with an empty cache. Compiling comes first, so that it finds the compiler unloaded."""
        jobs = [job for job in COMPILING + RUNNING if job in wanted and job in self.jobs]
        salt = random.randrange(1 << 30)
        with tempfile.TemporaryDirectory() as cache:
            times = self.run(jobs, salt, cache) if jobs else {}
            if COMPILING[0] in jobs and CACHED in self.jobs:
                times[CACHED] = self.run(COMPILING[:1], salt, cache)[COMPILING[0]]
        for job, seconds in times.items():
            self.samples[job].append(seconds)

    def seconds(self, job: str) -> float:
        return statistics.median(self.samples[job])


def build(name: str, compiler: str, source: str, *flags: str) -> Path:
    program = Path(BUILD, "bin", f"lanewise_bench_{name}")
    if not program.exists() or program.stat().st_mtime < max(file.stat().st_mtime for file in HERE.iterdir()):
        subprocess.run([compiler, "-std=c++20", "-O2", HERE / source, *flags, "-o", program], check=True)
    return program


def contender_for(peer: Peer) -> Contender:
    """Peers are called from C++ too, through the libraries that their Python packages bring."""
    if peer.api == "cuda":
        return Contender(peer.name, [build(peer.name, "nvcc", "peer_cuda.cu", "-arch=native"), "gpu"], RUNNING)
    if peer.api == "wgpu":
        where = "import importlib.util; print(importlib.util.find_spec('wgpu').origin, end='')"
        include = lib = Path(subprocess.check_output([peer.python, "-c", where], text=True)).with_name("resources")
        library, jobs = "wgpu_native-release", RUNNING
    else:
        include, lib = peer.python.parents[1] / "include", peer.python.parents[1] / "lib"
        library, jobs = "OpenCL", RUNNING + COMPILING
    flags = [f"-I{include}", f"-L{lib}", f"-l{library}", f"-Wl,-rpath,{lib}"]
    program = build(peer.name, "g++", f"peer_{peer.api}.cpp", *flags)
    return Contender(peer.name, [program, "gpu" if peer.is_gpu else "cpu"], jobs, peer.environment)


def find_rivals(options: argparse.Namespace, names: set[str]) -> dict[str, Contender]:
    with ThreadPoolExecutor() as pool:
        rivals = list(pool.map(contender_for, [peer for peer in find_peers(options) if peer.name in names]))
    if "cupy" in names and "nvcc" in options.peers and importlib.util.find_spec("cupy"):
        rivals.append(Contender("cupy", [sys.executable, HERE / "peer_cupy.py", "gpu"], COMPILING))
    return {rival.name: rival for rival in rivals}


def report(own: Contender, rivals: list[Contender]) -> None:
    rows = [[own.name, "Lanewise", *(title for rival in rivals for title in (rival.name, "speed-up"))]]
    for job in filter(own.samples.__contains__, TITLES):
        rows.append([TITLES[job], time_text(own.seconds(job))])
        theirs = COMPILING[1] if job == CACHED else job
        for rival in rivals:
            if theirs in rival.samples:
                rows[-1] += [time_text(rival.seconds(theirs)), f"{rival.seconds(theirs) / own.seconds(job):.2f}×"]
            else:
                rows[-1] += ["", ""]
    print_table(rows)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run runtime", description=__doc__)
    kinds, jobs = ["cuda", "vulkan", "cpu"], RUNNING + COMPILING
    parser.add_argument("--devices", type=comma_list(kinds), default=kinds, help=f"some of {','.join(kinds)}")
    parser.add_argument("--jobs", type=comma_list(jobs), default=jobs, help=f"some of {','.join(jobs)}")
    parser.add_argument("--rounds", type=int, default=3, help="how many processes each figure is the median of")
    parser.add_argument("--build-only", action="store_true", help="build the peers' programs and stop")
    add_peer_options(parser)
    options = parser.parse_args()

    pairings = []
    for device in list_devices():
        if (kind := device["kind"]) in options.devices:
            command = [BUILD / "bin/lanewise_bench_runtime", device["id"]]
            own = Contender(f"{device['id']} ({device['name']})", command, [*jobs, CACHED])
            pairings.append((own, RIVALS[kind] if device["is_gpu"] or kind == "cpu" else []))
    rivals = find_rivals(options, {name for _, names in pairings for name in names})
    if options.build_only:
        return
    for _ in range(options.rounds):
        for contender in [*(own for own, _ in pairings), *rivals.values()]:
            contender.measure(options.jobs)
    for own, names in pairings:
        report(own, [rivals[name] for name in names if name in rivals])


if __name__ == "__main__":
    main()
