"""Times matmul, distances and SPH density beside the peers that are installed. Each time is a call and its wait.

A GPU's peers are cuBLAS, PyTorch and a cell list built by nvcc. The CPU's are NumPy, SciPy and scikit-learn.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import BENCH, BUILD, comma_list, geomean, list_devices, print_table
from numeric import peers


def products(kind: str, *shapes: str) -> list[str]:
    """A shape is one size or three, and then perhaps the transposes and the batch."""
    words = (shape.split() for shape in shapes)
    full = (w * 3 if len(w) == 1 else w for w in words)
    return [" ".join([kind, "matmul", *w, *["nn"] * (len(w) == 3)]) for w in full]


def matrix_jobs(side: int) -> list[str]:
    return [f"f32 {job} {side} {side}" for job in ("transpose", "row_sums", "column_sums")]


GPU_GROUPS = {
    "large": products("f32", "4096", "4096 4096 4096 nt", "4096 4096 4096 tn", "5001", "8192"),
    "shapes": products(
        "f32",
        *("256", "384", "512", "777", "1024", "1536", "2048", "3000"),
        *("4096 4096 256", "256 4096 4096", "8192 256 1024", "256 256 16384", "1000 3000 500 tt"),
    ),
    "thin": products(
        "f32", "8192 1 8192", "1 8192 8192", "16 4096 4096", "64 4096 4096 nt", "100000 32 32", "32 32 1000000 tn"
    ),
    "batches": products(
        "f32", "4 4 4 nn 1000000", "16 16 16 nn 50000", "64 64 64 nn 4000", "512 512 64 nt 96", "512 512 512 nn 32"
    ),
    "f64": products("f64", "1024", "4096"),
    "distance": [f"f32 distance 16384 {dimensions}" for dimensions in (3, 16, 128)],
    "nearest": ["f32 nearest 16384 65536 3 10", "f32 nearest 16384 65536 128 10"],
    "sph": [
        f"f32 sph {n}" for n in ("1000000 40", "4000000 40", "10000000 40", "16000000 40", "4000000 15", "4000000 100")
    ],
    "matrix": matrix_jobs(8192),
}
CPU_GROUPS = {
    "large": products("f32", "2048", "2048 2048 2048 nt", "2048 2048 2048 tn"),
    "shapes": products("f32", "256", "777", "1024", "2048 2048 128", "128 2048 2048"),
    "thin": products(
        "f32", "4096 1 4096", "1 4096 4096", "16 2048 2048", "16 2048 2048 nt", "100000 32 32", "32 32 100000 tn"
    ),
    "batches": products("f32", "4 4 4 nn 100000", "16 16 16 nn 5000", "64 64 64 nn 400", "256 256 64 nt 24"),
    "f64": products("f64", "1024"),
    "distance": ["f32 distance 4096 3", "f32 distance 4096 128"],
    "nearest": ["f32 nearest 4096 16384 3 10", "f32 nearest 4096 16384 128 10"],
    "sph": ["f32 sph 100000 40", "f32 sph 1000000 40"],
    "matrix": matrix_jobs(4096),
}
MOST_ERROR = {"f32": 1e-5, "f64": 1e-14}


@dataclass
class Result:
    name: str
    seconds: float
    error: float | None = None


# By contender and job.
Results = dict[tuple[str, str], Result]


def run_worker(name: str, program: Path, jobs: list[str], lines: list[str]) -> Results:
    """Leaves out the results that were wrong."""
    done = subprocess.run([program], input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True)
    results = {}
    for job, reply in zip(jobs, done.stdout.splitlines(), strict=True):
        if reply != "failed":
            seconds, error = map(float, reply.split())
            if error <= MOST_ERROR[job[:3]]:
                results[name, job] = Result(name, seconds, error)
            else:
                print(f"{name} is wrong by {error:.1e} on {job}", file=sys.stderr)
    return results


def run_on(device: str, jobs: list[str]) -> Results:
    """In a process of its own."""
    return run_worker(device, BUILD / "bin/lanewise_bench_numeric", jobs, [f"{device} {job}" for job in jobs])


def run_cell_list(jobs: list[str]) -> Results:
    source, program = BENCH / "numeric/cell_list.cu", BUILD / "bin/cell_list"
    if not jobs or not shutil.which("nvcc"):
        return {}
    if not program.exists() or os.path.getmtime(program) < os.path.getmtime(source):
        subprocess.run(["nvcc", "-O3", "-std=c++20", "-arch=native", source, "-o", program], check=True)
    return run_worker("cell list", program, jobs, [job.removeprefix("f32 sph ") for job in jobs])


def run_python_peers(jobs: list[str], on_gpu: bool) -> Results:
    results: Results = {}
    for job in jobs:
        try:
            name, seconds = peers.measure(job, on_gpu)
            results[name, job] = Result(name, seconds)
        except ImportError as error:
            print(f"no peer for {job}: {error}", file=sys.stderr)
    return results


def run_all(devices: list[str], jobs: list[str], with_peers: bool) -> Results:
    on_gpu = not devices[0].startswith("cpu")
    results: Results = {}
    for device in devices:
        results |= run_on(device, jobs)
    if with_peers and on_gpu:
        results |= run_on("cublas", [job for job in jobs if "matmul" in job])
        results |= run_cell_list([job for job in jobs if "sph" in job])
        jobs = [job for job in jobs if "matmul" not in job and "sph" not in job]
    return results | (run_python_peers(jobs, on_gpu) if with_peers else {})


def cells(result: Result | None) -> list[str]:
    if result is None:
        return ["", ""]
    return [f"{1e3 * result.seconds:.3f}", "" if result.error is None else f"{result.error:.1e}"]


def compare(devices: list[str], groups: dict[str, list[str]], with_peers: bool) -> bool:
    """Prints a table for each group, and tells whether every result was right."""
    jobs = [job for group in groups.values() for job in group]
    results = run_all(devices, jobs, with_peers)
    ours = [{job: result for (name, job), result in results.items() if name == device} for device in devices]
    theirs = {job: result for (name, job), result in results.items() if name not in devices}
    for name, group in groups.items():
        rows = [[name, "peer", "ms", "error", *(cell for d in devices for cell in (f"{d} ms", "error", "speed"))]]
        speeds = [{j: theirs[j].seconds / own[j].seconds for j in group if j in own and j in theirs} for own in ours]
        for job in group:
            rows.append([job, theirs[job].name if job in theirs else "", *cells(theirs.get(job))])
            for own, speed in zip(ours, speeds, strict=True):
                rows[-1] += [*cells(own.get(job)), f"{speed[job]:.2f}" if job in speed else ""]
        means = [f"{geomean(speed.values()):.2f}" if speed else "" for speed in speeds]
        print_table([*rows, ["geomean", "", "", "", *(cell for mean in means for cell in ("", "", mean))]])
        print()
    return all(len(own) == len(jobs) for own in ours)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run numeric", description=__doc__)
    parser.add_argument("--devices", help="such as cuda,vulkan (default: every GPU, and the CPU)")
    groups_help = f"some of {','.join(GPU_GROUPS)} (default: all)"
    parser.add_argument("--groups", type=comma_list(list(GPU_GROUPS)), default=list(GPU_GROUPS), help=groups_help)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    listed = (
        options.devices.split(",") if options.devices else [d["id"] for d in list_devices() if d["is_gpu"]] + ["cpu"]
    )
    all_right = True
    for on_cpu, groups in ((False, GPU_GROUPS), (True, CPU_GROUPS)):
        if devices := [device for device in listed if device.startswith("cpu") == on_cpu]:
            all_right &= compare(devices, {name: groups[name] for name in options.groups}, not options.no_peers)
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
