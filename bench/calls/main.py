"""Times each call through each interface that has it, at three sizes, beside its peer, and writes docs/performance.md.

Figures are kept for each kind of device, so those that this machine lacks stay on the page.
"""

import argparse
import datetime
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import common

sys.path.insert(0, str(common.BUILD / "python"))
from calls import catalog, contenders, page  # noqa: E402

import lanewise as lw  # noqa: E402

INTERFACES = ["c++", "command", "javascript", "peer"]


def hardware(device: lw.Device) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    host = f"{len(os.sched_getaffinity(0))} cores of {''.join(processor) or 'an unnamed processor'}"
    return host if device.info.kind == "cpu" else f"{device.info.name}, with {host}"


def peer_versions() -> str:
    names = {"numpy": "NumPy", "scipy": "SciPy", "sklearn": "scikit-learn", "polars": "Polars"}
    names |= {"cupy": "CuPy", "torch": "PyTorch"}
    return ", ".join(f"{name} {sys.modules[key].__version__}" for key, name in names.items() if key in sys.modules)


def measure(device: lw.Device, options: argparse.Namespace) -> dict[str, Any]:
    lw.set_default_device(device)
    rows = []
    for group, calls in catalog.GROUPS.items():
        for call in (call for call in calls if re.search(options.calls, call.name)):
            peer = call.peers.get("cpu" if device.info.kind == "cpu" else "gpu")
            for size in call.sizes:
                seconds = contenders.time_all(call, size, device, options.interfaces)
                rows.append(
                    {"group": group, "call": call.name, "size": size, "peer": peer and peer.name} | {"seconds": seconds}
                )
                print(
                    device.id,
                    call.name,
                    size,
                    *(f"{k} {common.time_text(v)}" for k, v in seconds.items()),
                    sep="\t",
                    flush=True,
                )
    return {"date": str(datetime.date.today()), "hardware": hardware(device), "peers": peer_versions(), "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run calls", description=__doc__)
    parser.add_argument("--devices", help="such as cuda,cpu; none only rewrites the page (default: the CPU and GPUs)")
    parser.add_argument("--calls", default="", metavar="PATTERN", help="time only these, and leave the page alone")
    interfaces_help = f"some of {','.join(INTERFACES)}; Python is always timed"
    parser.add_argument("--interfaces", type=common.comma_list(INTERFACES), default=INTERFACES, help=interfaces_help)
    options = parser.parse_args()
    if options.devices is None:
        present = (device for device in common.list_devices() if device["is_gpu"] or device["kind"] == "cpu")
        options.devices = ",".join(dict.fromkeys(device["kind"] for device in present))

    if "," in options.devices:
        # A GPU takes time to switch between two drivers, so each device has a process of its own.
        for name in options.devices.split(","):
            subprocess.run(
                [sys.executable, common.BENCH / "run", "calls", *sys.argv[1:], "--devices", name], check=True
            )
        return
    if options.devices != "none":
        device = lw.Device(options.devices)
        figures = measure(device, options)
        if options.calls:
            return
        page.store(device.info.kind, figures)
    page.write()


if __name__ == "__main__":
    main()
