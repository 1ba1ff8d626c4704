"""What the benchmarks share: finding devices and peers, and printing tables."""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("LANEWISE_BUILD_DIR") or BENCH.parent / "build")
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise-dev/peers"
PEER_NAMES = ["nvcc", "wgpu", "pocl", "pocl-cbs", "lavapipe", "lavapipe-512"]


@dataclass(frozen=True)
class Peer:
    name: str
    api: str
    """cuda, wgpu or opencl."""
    is_gpu: bool
    python: Path
    """An interpreter that can import the peer's package."""
    environment: dict[str, str] = field(default_factory=dict)
    """Variables to add to the process's own."""


def comma_list(choices: Sequence[str]) -> Any:
    """An argparse type for some of `choices`, or "none"."""

    def parse(text: str) -> list[str]:
        names = [] if text == "none" else text.split(",")
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return names

    return parse


def add_peer_options(parser: argparse.ArgumentParser) -> None:
    peers_help = f"some of {','.join(PEER_NAMES)}, or none (default: all that are installed)"
    parser.add_argument("--peers", type=comma_list(PEER_NAMES), default=PEER_NAMES, help=peers_help)
    for name in ("wgpu", "lavapipe", "pocl"):
        parser.add_argument(
            f"--{name}-env", type=Path, default=PEERS / name, metavar="DIR", help=f"the environment that has {name}"
        )


def find_peers(options: argparse.Namespace) -> list[Peer]:
    wgpu, lavapipe, pocl = (
        folder / "bin/python" for folder in (options.wgpu_env, options.lavapipe_env, options.pocl_env)
    )
    own = Path(sys.executable)
    if not wgpu.exists():
        wgpu = own if importlib.util.find_spec("wgpu") else lavapipe
    manifests = os.pathsep.join(map(str, options.lavapipe_env.glob("share/vulkan/icd.d/lvp_icd*.json")))
    driver = {"VK_DRIVER_FILES": manifests, "VK_ICD_FILENAMES": manifests}
    vendors = {"OCL_ICD_VENDORS": str(options.pocl_env / "etc/OpenCL/vendors")}
    peers = [
        *([Peer("nvcc", "cuda", True, own)] if shutil.which("nvcc") else []),
        Peer("wgpu", "wgpu", True, wgpu),
        Peer("pocl", "opencl", False, pocl, vendors),
        Peer("pocl-cbs", "opencl", False, pocl, vendors | {"POCL_WORK_GROUP_METHOD": "cbs"}),
        Peer("lavapipe", "wgpu", False, lavapipe, driver),
        Peer("lavapipe-512", "wgpu", False, lavapipe, driver | {"LP_NATIVE_VECTOR_WIDTH": "512"}),
    ]
    return [peer for peer in peers if peer.name in options.peers and peer.python.exists()]


def list_devices() -> list[dict[str, Any]]:
    """What `lanewise devices --json` prints."""
    tool = BUILD / "bin/lanewise"
    if not tool.exists():
        sys.exit(f"{tool} is missing: run make first")
    devices: list[dict[str, Any]] = json.loads(subprocess.check_output([tool, "devices", "--json"]))
    return devices


def geomean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def time_text(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / size:.3g} {unit}"


def table_text(rows: Sequence[Sequence[str]]) -> str:
    """As Markdown, with the first row as the heading and all columns but the first to the right."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(first: str, *rest: str) -> str:
        return f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |"

    return "\n".join(line(*row) for row in [rows[0], rule, *rows[1:]])


def print_table(rows: Sequence[Sequence[str]]) -> None:
    print(table_text(rows), flush=True)
