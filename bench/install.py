"""Installs peers in the user's cache folder, each in its own environment, since they bring different builds of LLVM."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from common import PEERS

LIBRARIES = ["duckdb", "matplotlib", "polars", "pyarrow", "scikit-learn", "scipy"]
CONDA = {"lavapipe": ["mesa-lavapipe", "libvulkan-loader"], "pocl": ["pocl", "pyopencl"]}
PYPI = {"lavapipe": ["wgpu"], "wgpu": ["wgpu"], "libraries": LIBRARIES}


def install(name: str) -> None:
    folder = PEERS / name
    if name in CONDA and not (folder / "bin/python").exists():
        tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if tool is None:
            sys.exit(f"{name} comes from conda-forge, which needs micromamba, mamba or conda")
        packages = ["python=3.12", "pip", *CONDA[name]]
        subprocess.run(
            [tool, "create", "-y", "-p", folder, "--override-channels", "-c", "conda-forge", *packages], check=True
        )
    elif name not in CONDA:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", "numpy", *PYPI.get(name, [])], check=True)


def python_with_libraries() -> Path:
    if not any(PEERS.glob(f"libraries/lib/python*/site-packages/{LIBRARIES[-1]}")):
        install("libraries")
    return PEERS / "libraries/bin/python"


def main() -> None:
    names = sorted(CONDA | PYPI)
    parser = argparse.ArgumentParser(prog="bench/run setup", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(names)} (default: all)")
    for name in parser.parse_args().names or names:
        if name not in names:
            parser.error(f"no peer is called '{name}'")
        install(name)
        print(f"{name} is in {PEERS / name}")


if __name__ == "__main__":
    main()
