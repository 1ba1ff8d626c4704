#!/usr/bin/env python3
"""Compiles the CUDA kernels of public repositories, and counts the files whose kernels all compile.

Each checkout's folder must have its repository's name. A template counts once one instance compiles: one that the
source names, or else one with guessed arguments.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Repository:
    folder: str = "."
    includes: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()


# The flags are those of each repository's own build.
REPOSITORIES = {
    "polybenchGpu": Repository("CUDA"),
    "gpu-rodinia": Repository("cuda", ("cuda/hybridsort", "common/cuda")),
    "shoc": Repository("src/cuda", ("src/common", "src/cuda/common", "src/cuda/include")),
    "SGEMM_CUDA": Repository("src"),
    "llm.c": Repository(".", ("dev/cuda",), ("ENABLE_BF16",)),
    "lectures": Repository(),
    "code-samples": Repository(),
    "cuda-samples": Repository(".", ("Common",)),
    "LeetCUDA": Repository(),
    "ggml": Repository("src/ggml-cuda", ("include", "src"), ("NDEBUG",)),
}
SUFFIXES = {".cu", ".cuh", ".h"}
MAX_GUESSES = 16


def run(command: list[str]) -> str:
    """The command's complaint, or nothing."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
    return "" if result.returncode == 0 else result.stderr.strip() or f"exit status {result.returncode}"


def split_list(text: str) -> list[str]:
    """Splits at the commas outside brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def guesses(parameter: str) -> list[str]:
    if re.match(r"(typename|class)\b", parameter):
        return ["float", "int", "half"]
    if "bool" in parameter:
        return ["false", "true"]
    return ["32", "128", "4", "1", "16"] if re.search(r"int|size_t|unsigned|long", parameter) else ["{}"]


def instances(name: str, message: str) -> Iterator[str]:
    """Those that the message suggests, then those with guesses for what only the host knows, then pure guesses."""
    match = re.search(r"template '[^<]*<(.*)>'(?:\. The source names: (.*))?", message, re.DOTALL)
    assert match, message
    parameters = split_list(match[1])
    named = match[2].split("; ") if match[2] else []
    yield from named
    required = [parameter for parameter in parameters if "=" not in parameter and "..." not in parameter]
    for given in [split_list(instance[len(name) + 1 : -1]) for instance in named[:2]] + [[""] * len(required)]:
        choices = [
            [argument] if re.fullmatch(r"\d+|true|false|float|half|[A-Z0-9]+_\w+", argument) else guesses(parameter) + [argument] * bool(argument)
            for argument, parameter in zip(given, parameters, strict=False)
        ]
        ranked = sorted(itertools.islice(itertools.product(*map(enumerate, choices)), 4096), key=lambda row: sum(rank for rank, _ in row))
        for row in ranked[:MAX_GUESSES]:
            yield f"{name}<{', '.join(argument for _, argument in row)}>"


class Checkout:
    def __init__(self, root: Path, command: list[str]) -> None:
        self.root = root
        repository = REPOSITORIES[root.name]
        self.command = command + [f"-I{root / folder}" for folder in repository.includes]
        self.command += [f"-D{macro}" for macro in repository.defines]
        paths = sorted(path for path in (root / repository.folder).rglob("*") if path.suffix in SUFFIXES)
        self.texts = {path: path.read_text(errors="replace") for path in paths if path.is_file()}
        self.files = [path for path, text in self.texts.items() if "__global__" in text]

    def units(self, path: Path) -> list[Path]:
        """A file may be a fragment that only compiles within one that includes it."""
        found = [path]
        for unit in found:
            pattern = re.compile(rf'#\s*include\s*["<]([^">]*/)?{re.escape(unit.name)}[">]')
            near = path.parents[min(2, len(path.relative_to(self.root).parts) - 1)]
            found += [other for other, text in self.texts.items() if other not in found and other.is_relative_to(near) and pattern.search(text)]
        return found[:4]

    def compile(self, unit: Path, entry: str) -> str:
        return run([*self.command, f"-I{unit.parent}", "--entry", entry, str(unit)])

    def compile_kernel(self, unit: Path, title: str) -> str:
        name = title.removesuffix("<...>")
        complaint = self.compile(unit, name)
        if "must give arguments" not in complaint:
            return complaint
        complaints = []
        for instance in dict.fromkeys(instances(name, complaint)):
            complaints.append(self.compile(unit, instance))
            if not complaints[-1]:
                return ""
        return min(complaints, key=lambda text: ("<entry point>" in text, "static assertion" in text))

    def compile_within(self, path: Path, unit: Path) -> str:
        listing = self.compile(unit, "?")
        if "it has: " not in listing:
            return listing
        titles = split_list(listing.split("it has: ")[1].replace("no kernel", ""))
        own = [title for title in titles if re.search(rf"\b{re.split('[<(]', title)[0].split('::')[-1]}\b", self.texts[path])]
        for title in dict.fromkeys(own or titles):
            if complaint := self.compile_kernel(unit, title):
                return f"{title}: {complaint}"
        return "" if titles else "no kernel"

    def compile_file(self, path: Path) -> str:
        complaints = []
        for unit in self.units(path):
            complaints.append(self.compile_within(path, unit))
            if not complaints[-1]:
                return ""
        return min(reversed(complaints), key=lambda text: text == "no kernel")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path, help=f"any of: {', '.join(REPOSITORIES)}")
    parser.add_argument("--lanewise", default=str(Path(__file__).parents[2] / "build/bin/lanewise"))
    parser.add_argument("--target", default="ptx", help="cpu, ptx or spirv")
    parser.add_argument("--only", default="", help="a regular expression for the files' paths")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    rates = []
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.jobs) as pool:
        os.environ["LANEWISE_CACHE_DIR"] = cache
        for root in options.checkouts:
            checkout = Checkout(root.resolve(), [options.lanewise, "compile", "--target", options.target])
            files = [path for path in checkout.files if re.search(options.only, str(path))]
            outcomes = dict(zip(files, pool.map(checkout.compile_file, files), strict=True))
            # Such a file has `__global__` only in comments, declarations or code that is switched off.
            outcomes = {path: complaint for path, complaint in outcomes.items() if complaint != "no kernel"}
            for path, complaint in outcomes.items():
                if complaint:
                    print(f"FAIL {path.relative_to(checkout.root.parent)}", *complaint.splitlines()[:3], sep="\n    ")
            if outcomes:
                passed = sum(not complaint for complaint in outcomes.values())
                rates.append(passed / len(outcomes))
                print(f"{root.name}: {passed} of {len(outcomes)} files compile", flush=True)
    print(f"mean over repositories: {sum(rates) / len(rates):.1%}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
