"""What the corpus runners share: their options, running a tool, and the report."""

import argparse
import os
import re
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BIN = Path(__file__).resolve().parents[2] / "build/bin"


def option_parser(description: str | None, repositories: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkouts", nargs="+", type=Path, help=f"any of: {', '.join(repositories)}")
    parser.add_argument("--only", default="", help="a regular expression for the files' paths")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser


def run(command: list[str]) -> str:
    """The command's complaint, or nothing."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
    return "" if result.returncode == 0 else result.stderr.strip() or f"exit status {result.returncode}"


def survey(
    root: Path, files: Iterable[Path], compile_file: Callable[[Path], str | None], options: argparse.Namespace
) -> float | None:
    """Reports on one checkout, and returns the share of its files that compile, if it has any.

    `compile_file` gives a complaint, an empty text for success, or None for a file that does not count.
    """
    chosen = [path for path in files if re.search(options.only, str(path))]
    passed = counted = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for path, complaint in zip(chosen, pool.map(compile_file, chosen), strict=True):
            counted += complaint is not None
            passed += complaint == ""
            if complaint:
                print(f"FAIL {path.relative_to(root.parent)}", *complaint.splitlines()[:3], sep="\n    ", flush=True)
    print(f"{root.name}: {passed} of {counted} files compile; {len(chosen) - counted} more do not count", flush=True)
    return passed / counted if counted else None
