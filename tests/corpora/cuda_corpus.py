#!/usr/bin/env python3
"""Compiles the CUDA kernels of public repositories, and counts the files whose kernels all compile.

A checkout's folder has its repository's name; one that is not listed gets usual include folders.
A template counts once one instance compiles: one that the
source names, or else one with guessed arguments.
"""

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpus import BIN, option_parser, run, survey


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
    "llm.c": Repository(".", ("dev/cuda",)),
    "lectures": Repository(),
    "code-samples": Repository(),
    "cuda-samples": Repository(".", ("Common",)),
    "LeetCUDA": Repository(".", ("kernels/flash-attn/utils", "kernels/hgemm/utils")),
    "ggml": Repository("src/ggml-cuda", ("include", "src"), ("NDEBUG",)),
}
SUFFIXES = {".cu", ".cuh", ".h"}
MAX_GUESSES = 8
MAX_ATTEMPTS = 24
# Neither another instance nor an including file would mend these.
FINAL = re.compile("runs only on CUDA|expected namespace name|internal error|exit status")


def split_list(text: str) -> list[str]:
    """Splits at the commas outside brackets."""
    parts, parentheses, angles = [""], 0, 0
    for letter in text:
        parentheses += (letter == "(") - (letter == ")")
        if parentheses == 0:
            angles += (letter == "<") - (letter == ">")
        if letter == "," and parentheses == angles == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def guesses(parameter: str) -> list[str]:
    if re.match(r"(typename|class)\b", parameter):
        return ["float", "int", "float4", "half"]
    if "bool" in parameter:
        return ["false", "true"]
    return ["32", "128", "4", "1", "16"] if re.search(r"int|size_t|unsigned|long", parameter) else ["{}"]


def variations(parameters: list[str], given: list[str], unknown: set[str]) -> Iterator[list[str]]:
    """Argument lists with guesses for those that are empty or use an unknown name, likeliest first."""
    choices = []
    for argument, parameter in zip(given, parameters, strict=False):
        filled = re.sub(r"\w+", lambda word: "float" if word[0] in unknown else word[0], argument)
        if "..." not in argument:
            choices.append([filled] if argument and (filled == argument or "<" in argument) else guesses(parameter))
    rows = itertools.islice(itertools.product(*map(enumerate, choices)), 4096)
    for row in sorted(rows, key=lambda row: sum(rank for rank, _ in row))[:MAX_GUESSES]:
        yield [argument for _, argument in row]


class Checkout:
    def __init__(self, root: Path, command: list[str]) -> None:
        self.root = root
        repository = REPOSITORIES.get(root.name, Repository(includes=(".", "include", "src")))
        self.command = command + [f"-D{macro}" for macro in repository.defines]
        self.includes = [root / folder for folder in repository.includes]
        paths = sorted(path for path in (root / repository.folder).rglob("*") if path.suffix in SUFFIXES)
        self.texts = {path: path.read_text(errors="replace") for path in paths if path.is_file()}
        self.files = [path for path, text in self.texts.items() if re.search(r"__global__[^;{]*\{", text)]

    def units(self, path: Path) -> list[Path]:
        """A file may be a fragment that only compiles within one that includes it."""
        found = [path]
        for unit in found:
            pattern = re.compile(rf'#\s*include\s*["<]([^">]*/)?{re.escape(unit.name)}[">]')
            near = path.parents[min(2, len(path.relative_to(self.root).parts) - 1)]
            found += [
                other
                for other, text in self.texts.items()
                if other not in found and other.is_relative_to(near) and pattern.search(text)
            ]
        return [unit for unit in found if unit.suffix != ".h"][:4]

    def compile(self, unit: Path, entry: str = "") -> str:
        # Parts of one repository may each have a header of one name, so the nearest folder goes first.
        folders = sorted([unit.parent, *self.includes], key=lambda folder: -len(os.path.commonpath([folder, unit])))
        return run(
            [*self.command, *(f"-I{folder}" for folder in folders), *(["--entry", entry] if entry else []), str(unit)]
        )

    def compile_kernel(self, unit: Path, title: str) -> str:
        name = title.removesuffix("<...>")
        complaint = self.compile(unit, name)
        if "must give arguments" not in complaint:
            return complaint
        match = re.search(r"template '[^<]*<(.*)>'(?:\. The source names: (.*))?", complaint, re.DOTALL)
        assert match, complaint
        parameters = split_list(match[1])
        named = [split_list(text[text.index("<") + 1 : -1]) for text in (match[2] or "").split("; ") if text]
        blanks = ["" for parameter in parameters if "=" not in parameter and "..." not in parameter]
        complaints: dict[str, str] = {}
        unknown: set[str] = set()
        # Each list is tried again with guesses for the names that, as it turns out, only the host knows.
        pending = [given + blanks[len(given) :] for given in [*named, []]]
        while pending and len(complaints) < MAX_ATTEMPTS:
            known = len(unknown)
            for arguments in variations(parameters, pending[0], unknown):
                if (instance := f"{name}<{', '.join(arguments)}>") in complaints:
                    continue
                complaint = complaints[instance] = self.compile(unit, instance)
                if not complaint or FINAL.search(complaint):
                    return complaint
                unknown.update(re.findall(r"<entry point>.*(?:undeclared identifier|type name) '(\w+)'", complaint))
                if len(unknown) > known:
                    break
            else:
                pending.pop(0)
        return min(complaints.values(), key=lambda text: ("<entry point>" in text, "static assertion" in text))

    def compile_within(self, path: Path, unit: Path) -> str:
        # One run compiles all the kernels that are not templates.
        if unit == path and "template" not in self.texts[path] and not self.compile(unit):
            return ""
        listing = self.compile(unit, "?")
        if "it has: " not in listing:
            return listing
        titles = split_list(listing.split("it has: ")[1].replace("no kernel", ""))
        words = set(re.findall(r"\w+", self.texts[path]))
        own = [title for title in titles if re.split("[<(]", title)[0].split("::")[-1] in words]
        for title in dict.fromkeys(own or titles):
            if complaint := self.compile_kernel(unit, title):
                return f"{title}: {complaint}"
        return "" if titles else "no kernel"

    def compile_file(self, path: Path) -> str | None:
        """None for a file that has `__global__` only in comments, declarations or code that is switched off."""
        complaints = []
        for unit in self.units(path):
            complaints.append(self.compile_within(path, unit))
            if not complaints[-1]:
                return ""
            if FINAL.search(complaints[-1]):
                break
        return next((complaint for complaint in reversed(complaints) if complaint != "no kernel"), None)


def main() -> int:
    parser = option_parser(__doc__, REPOSITORIES)
    parser.add_argument("--lanewise", default=str(BIN / "lanewise"))
    parser.add_argument("--target", default="ptx", help="cpu, ptx or spirv")
    options = parser.parse_args()

    rates = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LANEWISE_CACHE_DIR"] = cache
        for root in options.checkouts:
            checkout = Checkout(root.resolve(), [options.lanewise, "compile", "--target", options.target])
            if (rate := survey(checkout.root, checkout.files, checkout.compile_file, options)) is not None:
                rates.append(rate)
    print(f"mean over repositories: {sum(rates) / max(len(rates), 1):.1%}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
