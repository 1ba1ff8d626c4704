"""Measures what `lanewise check` costs, and compares the counts of `lanewise profile` with Nsight Compute's."""

import argparse
import csv
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
N = 1 << 22
SQUARES = "a=random:262144 b=random:262144 c=zeros:262144 n=512"
SIDES = "width=2048 height=2048"
LAUNCHES = {
    "saxpy": f"--threads {N} x=random:{N} y=random:{N} a=0.75 n={N}",
    "reduce": f"--threads {N} values=random:{N} sums=zeros:{N // 256} n={N}",
    "scan": f"--threads {N} values=random:{N} sums=zeros:{N} n={N}",
    "histogram": f"--grid 1024 values=random:{N} bins=zeros:256 n={N}",
    "softmax": f"--grid 2048 scores=random:{N} shares=zeros:{N} width=2048",
    "matmul_tiled": f"--grid 32,32 --block 16,16 {SQUARES}",
    "matmul_registers": f"--grid 8,8 {SQUARES}",
    "nbody": "--threads 4096 bodies=random:16384 pulls=zeros:16384 n=4096 softening=0.01",
    "convolve": f"--grid 128,128 --block 16,16 image=random:{N} weights=random:25 result=zeros:{N} {SIDES}",
    "mandelbrot": "--grid 32,32 --block 16,16 counts=zeros:262144 side=512 limit=256 left=-2.1 top=-1.35 pitch=0.0053",
    "transpose": f"--grid 64,64 --block 32,32 from=random:{N} to=zeros:{N} side=2048",
}
COMPARED = ["saxpy", "reduce", "matmul_tiled", "nbody", "convolve", "transpose"]
GLOBAL_ACCESSES = ["ld", "st", "red", "atom"]
METRICS = {
    "f32_operations": [f"smsp__sass_thread_inst_executed_op_f{op}_pred_on.sum" for op in ["add", "mul", "fma", "fma"]],
    "buffer_requests": [f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in GLOBAL_ACCESSES],
    "sectors": [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in GLOBAL_ACCESSES],
    "workgroup_requests": [f"smsp__inst_executed_op_shared_{op}.sum" for op in ["ld", "st", "atom"]],
    "bank_conflicts": ["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"],
    "divergent_branches": ["smsp__sass_branch_targets_threads_divergent.sum"],
}
"""Each of our counts is the sum of these."""


def command(tool: str, verb: str, name: str, device: str) -> list[str]:
    folder = HERE if (HERE / f"{name}.cu").exists() else HERE.parent / "kernels"
    return [tool, verb, str(folder / f"{name}.cu"), "--device", device, *LAUNCHES[name].split()]


def profile(tool: str, name: str, device: str) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output([*command(tool, "profile", name, device), "--json"])))


def check_seconds(tool: str, name: str) -> float:
    """From the trace, without the time to compile."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        subprocess.check_output(command(tool, "check", name, "cpu"), env={**os.environ, "LANEWISE_TRACE": str(path)})
        spans = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    launch = next(span for span in spans if span["cat"] == "launch")
    compiling = sum(span["dur"] for span in spans if span["cat"] == "compile" and span["ts"] > launch["ts"])
    return float(launch["dur"] - compiling) / 1e6


def overhead(tool: str, names: list[str]) -> None:
    print("| Kernel | Plain, ms | Checked, ms | Ratio |\n| --- | --- | --- | --- |")
    for name in names:
        plain = profile(tool, name, "cpu")["seconds"]
        checked = sorted(check_seconds(tool, name) for _ in range(3))[1]
        print(f"| {name} | {plain * 1e3:.2f} | {checked * 1e3:.0f} | {checked / plain:.0f} |", flush=True)


def nsight(tool: str, names: list[str]) -> None:
    script = ";".join(shlex.join(command(tool, "run", name, "cuda")) + ">/dev/null" for name in names)
    wanted = ",".join({metric for metrics in METRICS.values() for metric in metrics})
    options = ["--clock-control", "none", "--target-processes", "all", "-k", "lanewise_kernel", "--csv"]
    output = subprocess.check_output(["ncu", *options, "--metrics", wanted, "sh", "-c", script], text=True)
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    theirs = {(int(row["ID"]), row["Metric Name"]): int(row["Metric Value"].replace(",", "")) for row in rows}
    print("| Kernel |", " | ".join(METRICS), "|\n|" + " --- |" * (len(METRICS) + 1))
    for index, name in enumerate(names):
        ours = profile(tool, name, "cuda")["counts"]
        pairs = [(ours[count], sum(theirs[index, metric] for metric in metrics)) for count, metrics in METRICS.items()]
        print(f"| {name} |", " | ".join(f"{a:,}" if a == b else f"{a:,} / {b:,}" for a, b in pairs), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "nsight"])
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--tool", default=str(HERE.parent.parent / "build/bin/lanewise"))
    options = parser.parse_args()
    if options.what == "overhead":
        overhead(options.tool, options.kernels or list(LAUNCHES))
    else:
        nsight(options.tool, options.kernels or COMPARED)


if __name__ == "__main__":
    main()
