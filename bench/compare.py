"""Times ten GPU-style kernels, in WGSL and CUDA C++, on Lanewise and on the peers that are installed.

See also: bench/run runtime --help, bench/run setup --help.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from common import BENCH, BUILD, add_peer_options, comma_list, find_peers, geomean, list_devices, print_table
from worker import Job
from workloads import GPU_SIZES, WORKLOADS, Workload

LANGUAGES = ["wgsl", "cu"]


@dataclass
class Contender:
    name: str
    is_peer: bool
    command: list[str | Path]
    environment: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    """The median time of each kernel whose result was right."""


def write_job(name: str, workload: Workload, folder: Path, on_gpu: bool) -> Job:
    buffers = []
    for buffer, array in workload.buffers.items():
        file = str(folder / f"{name}.{buffer}") if array.any() else None
        if file:
            array.tofile(file)
        buffers.append({"name": buffer, "bytes": array.nbytes, "file": file})
    return {
        "name": name,
        "source": str(BENCH / "kernels" / name),
        "on_gpu": on_gpu,
        "grid": workload.grid,
        "block": workload.block,
        "buffers": buffers,
        "scalars": [{"name": scalar, "value": value} for scalar, value in workload.scalars.items()],
        "result": str(folder / f"{name}.out"),
        "samples": 5 if on_gpu else 9,
        "sample_seconds": 0.02,
        "budget_seconds": 1.0,
    }


def run_contender(contender: Contender, workloads: dict[str, Workload], folder: Path) -> None:
    command = [*contender.command, folder / "jobs.json"]
    done = subprocess.run(command, env=os.environ | contender.environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{contender.name}: exit status {done.returncode}\n{done.stderr[-1000:]}", file=sys.stderr)

    def judge(answer: dict[str, Any]) -> None:
        name, problem = answer["name"], answer.get("error")
        if problem is None:
            result, like = folder / f"{name}.out", [*workloads[name].buffers.values()][-1]
            if workloads[name].is_right(np.fromfile(result, like.dtype).reshape(like.shape)):
                contender.seconds[name] = statistics.median(answer["seconds"])
            else:
                problem = "the result is wrong"
            result.unlink()
        if problem is not None:
            print(f"{contender.name}, {name}: {problem}", file=sys.stderr)

    # Checking waits until the timing is over, so that it takes no core from it.
    with ThreadPoolExecutor() as pool:
        list(pool.map(judge, [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]))


def speed_ups(contender: Contender, rivals: list[Contender]) -> dict[str, float]:
    """The best rival's time over the contender's, for each kernel that has both."""
    times = {name: [rival.seconds[name] for rival in rivals if name in rival.seconds] for name in contender.seconds}
    return {name: min(theirs) / contender.seconds[name] for name, theirs in times.items() if theirs}


def report(contenders: list[Contender], workloads: dict[str, Workload]) -> None:
    peers = [each for each in contenders if each.is_peer]
    ours = [each for each in contenders if not each.is_peer]

    def cell(contender: Contender, name: str) -> str:
        if name not in contender.seconds:
            return "failed"
        ratio = None if contender.is_peer else speed_ups(contender, peers).get(name)
        return f"{contender.seconds[name] * 1e3:#.4g}" + (f" ({ratio:5.2f}×)" if ratio else "")

    rows = [["median ms (× the best peer)", "size", *(each.name for each in contenders)]]
    rows += [[name, work.label, *(cell(each, name) for each in contenders)] for name, work in workloads.items()]
    comparisons = {peer.name: [peer] for peer in peers} | ({"the best peer": peers} if len(peers) > 1 else {})
    for label, rivals in comparisons.items():
        ratios = [speed_ups(each, rivals).values() for each in ours]
        means = [f"{geomean(each):.2f}×" if each else "" for each in ratios]
        rows.append([f"geomean over {label}", "", *means, *[""] * len(peers)])
    print_table(rows)


def compare(devices: list[dict[str, Any]], on_gpu: bool, options: argparse.Namespace) -> bool:
    """Whether all of Lanewise's results were right."""
    worker = BUILD / "bin/lanewise_bench_worker"
    contenders = [
        Contender(f"{device['id']} {language}", False, [worker, device["id"], language])
        for device in devices
        for language in options.languages
    ]
    peers = [peer for peer in find_peers(options) if peer.is_gpu == on_gpu]
    contenders += [Contender(p.name, True, [p.python, BENCH / "worker.py", p.api], p.environment) for p in peers]
    print("\n" + "; ".join(f"{device['id']}: {device['name']}" for device in devices) + "\n", flush=True)

    def make(name: str) -> Workload:
        size = options.scale * (GPU_SIZES[WORKLOADS[name]] if on_gpu else 1)
        return WORKLOADS[name](np.random.default_rng(options.seed), size)

    with tempfile.TemporaryDirectory(prefix="lanewise-bench-") as path, ThreadPoolExecutor() as pool:
        workloads = dict(zip(options.kernels, pool.map(make, options.kernels), strict=True))
        jobs = list(pool.map(lambda name: write_job(name, workloads[name], Path(path), on_gpu), workloads))
        Path(path, "jobs.json").write_text(json.dumps(jobs))
        for contender in contenders:
            run_contender(contender, workloads, Path(path))
    report(contenders, workloads)
    if not peers and options.peers:
        print("\nNo peer is installed for this device; bench/run setup installs some.")
    return all(each.is_peer or len(each.seconds) == len(workloads) for each in contenders)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--kernels", type=comma_list([*WORKLOADS]), default=[*WORKLOADS], help=", ".join(WORKLOADS))
    parser.add_argument("--devices", help="such as cuda,vulkan:1 (default: every GPU and the CPU)")
    parser.add_argument("--languages", type=comma_list(LANGUAGES), default=LANGUAGES, help=", ".join(LANGUAGES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work (default: 1)")
    parser.add_argument("--seed", type=int, default=1, help="of the random data (default: 1)")
    add_peer_options(parser)
    options = parser.parse_args()
    if not options.kernels:
        parser.error("--kernels names no kernel")

    present = list_devices()
    devices = [each for each in present if each["is_gpu"] or each["kind"] == "cpu"]
    if options.devices:
        by_id = {each["id"].removesuffix(":0"): each for each in present} | {each["id"]: each for each in present}
        if missing := [name for name in options.devices.split(",") if name not in by_id]:
            parser.error(f"there is no device '{missing[0]}'")
        devices = [by_id[name] for name in options.devices.split(",")]
    groups = {on_gpu: [each for each in devices if each["is_gpu"] == on_gpu] for on_gpu in (True, False)}
    results = [compare(group, on_gpu, options) for on_gpu, group in groups.items() if group]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
