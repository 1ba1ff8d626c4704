#!/usr/bin/env python3
"""Compiles the WGSL compute shaders of public repositories for the CPU, PTX and SPIR-V, and counts the files whose
kernels all compile. Every SPIR-V module goes through spirv-val, and a sample of the PTX through ptxas.

Each checkout's folder must have its repository's name. Kernels that use textures do not count, nor do files that ask
for an extension outside the WGSL specification.
"""

import argparse
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from corpus import BIN, option_parser, run, survey

NOT_STANDARD = re.compile(
    r"\b(enable|requires)\b[^;\n]*\b(chromium_\w+|texel_buffers|atomic_vec2u_min_max)|binding_array<|\bray_query\b"
)
LAMPSHADE_VALUES = {
    "BLOCK_SIZE": "256",
    "COMBINE": "lhs + rhs",
    "IDENTITY": "0u",
    "ITEM_TYPE": "u32",
    "KEY_ACCESS": "item",
    "KEY_MEMBER": "",
    "LOCAL_HISTOGRAM_SIZE": "1024",
    "MAX_BINS": "256",
    "MAX_WORKGROUPS_X": "65535",
    "RADIX_BUCKETS": "16",
    "RADIX_BUCKET_GROUPS": "4",
    "UNIFORM_STRIDE_WORDS": "64",
    "VALUE_EXPRESSION": "item",
    "VT": "8",
}


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def is_among(percent: int, text: str) -> bool:
    """Draws the same sample on every run."""
    return zlib.crc32(text.encode(errors="replace")) % 100 < percent


def as_written(path: Path) -> list[str]:
    return [read(path)]


def with_placeholders_filled(path: Path) -> list[str]:
    return [re.sub(r"\{\{(\w+)\}\}", lambda match: LAMPSHADE_VALUES[match[1]], read(path))]


def with_common_part(path: Path) -> list[str]:
    common = path.with_name("common.wgsl")
    return [read(path) + (read(common) if common.exists() else "")]


def preprocess(text: str, imports: Path, defined: set[str]) -> str:
    lines, active = [], [True]
    for line in text.splitlines():
        directive, name, *_ = [*line.split(), "", ""]
        if directive in ("#ifdef", "#ifndef"):
            active.append((name in defined) == (directive == "#ifdef"))
        elif directive == "#else":
            active.append(not active.pop())
        elif directive == "#endif":
            active.pop()
        elif all(active):
            imported = directive == "#import"
            lines.append(preprocess(read(imports / f"{name}.wgsl"), imports, defined) if imported else line)
    return "\n".join(lines)


def preprocessed(path: Path) -> list[str]:
    variants: list[set[str]] = [set(), {"small", "msaa", "msaa8"}, {"msaa", "msaa16"}]
    return list(dict.fromkeys(preprocess(read(path), path.with_name("shared"), each) for each in variants))


@dataclass(frozen=True)
class Repository:
    folders: tuple[str, ...] = (".",)
    # The sources that the repository's own host code makes of a file.
    sources: Callable[[Path], list[str]] = as_written
    left_out: str = "^$"


REPOSITORIES = {
    "dawn": Repository(("test/tint",), left_out=r"\.expected\.|/(bug|vk-gl-cts)/"),
    "wgpu": Repository(("naga/tests/in", "examples")),
    "WebGPU-Ocean": Repository(),
    "Splash": Repository(),
    "gpu.cpp": Repository(),
    "lampshade": Repository(sources=with_placeholders_filled),
    # The tone mapper writes a texture, whose format is a placeholder.
    "webgpu-samples": Repository(sources=with_common_part, left_out="tonemapper"),
    "Decoupled-Fallback-Paper": Repository(),
    "GPUPrefixSums": Repository(),
    "vello": Repository(("vello_shaders/shader",), preprocessed),
}


class Server(threading.local):
    """Each thread's own compiling process. tests/cts/server.cpp describes the messages."""

    process: subprocess.Popen[bytes] | None = None

    def ask(self, *request: str) -> tuple[str, list[bytes]]:
        if self.process is None:
            self.process = subprocess.Popen([BIN / "wgsl_server", "cpu"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        fields = [field.encode(errors="surrogateescape") for field in request]
        requests.write(struct.pack("<I", len(fields)) + b"".join(struct.pack("<I", len(f)) + f for f in fields))
        requests.flush()

        def length() -> int:
            return int.from_bytes(replies.read(4), "little")

        reply = [replies.read(length()) for _ in range(length())]
        if reply:
            return reply[0].decode(), reply[1:]
        status, self.process = self.process.wait(), None
        return "crash", [f"the compiler ended with status {status}".encode()]


@cache
def complaint_about(code: bytes, *command: str) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        return run([*command, file.name])


class Checkout:
    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root = root
        self.options = options
        self.repository = REPOSITORIES[root.name]
        self.server = Server()

    def files(self) -> list[Path]:
        paths = sorted(path for folder in self.repository.folders for path in (self.root / folder).rglob("*.wgsl"))
        kept = (path for path in paths if not re.search(self.repository.left_out, str(path)))
        sample = (path for path in kept if is_among(self.options.percent, str(path.relative_to(self.root))))
        return [path for path in sample if "@compute" in read(path)]

    def compile_kernel(self, name: str, text: str, entry: str) -> str | None:
        status, reply = self.server.ask("package", name, text, "0", entry)
        if status != "ok":
            return None if b"has no textures" in reply[0] else reply[0].decode(errors="replace")
        ptx, spirv = reply
        if complaint := complaint_about(spirv, self.options.spirv_val, "--target-env", "vulkan1.2"):
            return f"spirv-val: {complaint}"
        sampled = is_among(self.options.ptxas_percent, text)
        return complaint_about(ptx, "ptxas", "-arch=sm_90", "-O0", "-o", os.devnull) if sampled else ""

    def compile_file(self, path: Path) -> str | None:
        outcomes = []
        for text in self.repository.sources(path):
            if NOT_STANDARD.search(text):
                return None
            status, entries = self.server.ask("check", path.name, text, "0", "")
            if status != "ok":
                return entries[0].decode(errors="replace")
            outcomes += [self.compile_kernel(path.name, text, entry.decode()) for entry in entries]
        return max((outcome for outcome in outcomes if outcome is not None), key=bool, default=None)


def main() -> int:
    parser = option_parser(__doc__, REPOSITORIES)
    parser.add_argument("--spirv-val", default="spirv-val")
    parser.add_argument("--percent", type=int, default=100, help="how many of the files to take")
    parser.add_argument("--ptxas-percent", type=int, default=10, help="how much of the PTX to assemble")
    options = parser.parse_args()
    if options.ptxas_percent and not shutil.which("ptxas"):
        print("skipped: ptxas is not on the PATH, so no PTX is assembled")
        options.ptxas_percent = 0
    os.environ["LANEWISE_CACHE_MIB"] = "0"
    checkouts = [Checkout(root.resolve(), options) for root in options.checkouts]
    rates = [survey(checkout.root, checkout.files(), checkout.compile_file, options) for checkout in checkouts]
    return 0 if all(rate in (None, 1) for rate in rates) else 1


if __name__ == "__main__":
    sys.exit(main())
