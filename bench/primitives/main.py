"""Times the primitives on GPUs, beside CUB where there is nvcc, and beside lampshade if it is asked for."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import common

HERE = Path(__file__).resolve().parent
STREAMS = ["sum", "scan", "select", "histogram"]
SORTS = ["sort-u32", "sort-f32", "sort-pairs", "sort-u64", "sort-f64"]
DATA = ["random", "sorted", "few", "skewed"]

Case = tuple[str, str, int]
Results = dict[Case, tuple[float, str]]
"""Seconds and a checksum."""


def results_of(command: list[str]) -> Results:
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {(job, data, int(size)): (float(seconds), checksum) for job, data, size, seconds, checksum in rows}


def cub_results(cases: list[str]) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/cub"
        subprocess.run(["nvcc", "-O2", "-std=c++17", "-arch=native", HERE / "peer_cub.cu", "-o", program], check=True)
        return results_of([program, *cases])


def lampshade_results(sizes: str) -> Results:
    places = [f"--manifest-path={HERE}/lampshade/Cargo.toml", f"--target-dir={common.PEERS}/lampshade"]
    return results_of(["cargo", "run", "--release", "--quiet", *places, *sizes.split(",")])


def report(columns: dict[str, Results]) -> bool:
    """Prints microseconds, and speed relative to CUB. Says whether all who ran a case got the same result."""
    print(f"{'job':<11} {'data':<7} {'items':>10}", *(f"{name:>17}" for name in columns))
    agree = True
    for case in next(iter(columns.values())):
        found = {name: results[case] for name, results in columns.items() if case in results}
        cells = []
        for name in columns:
            is_compared = name != "cub" and {name, "cub"} <= found.keys()
            ratio = f"{found['cub'][0] / found[name][0]:.2f}x" if is_compared else ""
            cells.append(f"{found[name][0] * 1e6:10.1f} {ratio:>6}" if name in found else " " * 17)
        is_same = len({checksum for _, checksum in found.values()}) == 1
        agree &= is_same
        print(f"{case[0]:<11} {case[1]:<7} {case[2]:>10}", *cells, "" if is_same else "RESULTS DIFFER")
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", default="cuda,vulkan")
    parser.add_argument("--jobs", type=common.comma_list(STREAMS + SORTS), default=STREAMS + SORTS)
    parser.add_argument("--data", type=common.comma_list(DATA), default=DATA, help="for the sorts")
    parser.add_argument("--sizes", default="28,26,24,22,20,18,16,14,12,10", help="powers of two")
    parser.add_argument("--lampshade", action="store_true", help="build that crate with cargo, and time it too")
    options = parser.parse_args()

    cases = [f"{job}:{','.join(options.data) if job in SORTS else 'random'}:{options.sizes}" for job in options.jobs]
    program = str(common.BUILD / "bin/lanewise_bench_primitives")
    # A GPU slows its clock while kernels compile, so the figures come from a second pass.
    columns = {device: results_of([program, device, *cases, *cases]) for device in options.devices.split(",")}
    if shutil.which("nvcc"):
        columns["cub"] = cub_results(cases)
    if options.lampshade:
        columns["lampshade"] = lampshade_results(options.sizes)
    sys.exit(0 if report(columns) else 1)


if __name__ == "__main__":
    main()
