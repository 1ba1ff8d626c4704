"""The data, the launch and the right answer for each kernel of kernels/.

`size` is proportional to the work. At 1 it suits a CPU, and stays within lavapipe's 65,535 workgroups.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Workload:
    label: str
    buffers: dict[str, Array]
    """In the kernel's order. The last is the result."""
    scalars: dict[str, int | float]
    grid: tuple[int, int]
    block: tuple[int, int]
    is_right: Callable[[Array], bool]


def multiple(value: float, step: int) -> int:
    return max(1, round(value / step)) * step


def close_to(expected: Array, tolerance: float = 1e-5) -> Callable[[Array], bool]:
    """Relative to the largest value."""
    bound = tolerance * max(expected.max(), -expected.min())
    return lambda got: bool(np.abs(got - expected).max() <= bound)


def equal_to(expected: Array) -> Callable[[Array], bool]:
    return lambda got: np.array_equal(got, expected)


def saxpy(random: Generator, size: float) -> Workload:
    n = multiple(16e6 * size, 256)
    x, y = random.random((2, n), np.float32)
    return Workload(f"{n:,}", {"x": x, "y": y}, {"a": 0.75, "n": n}, (n // 256, 1), (256, 1), close_to(0.75 * x + y))


def reduce(random: Generator, size: float) -> Workload:
    n = multiple(16e6 * size, 256)
    values = random.random((n // 256, 256), np.float32)
    buffers = {"values": values, "sums": np.zeros(n // 256, np.float32)}
    return Workload(f"{n:,}", buffers, {"n": n}, (n // 256, 1), (256, 1), close_to(values.sum(1)))


def matmul(random: Generator, size: float, tile: int, block: tuple[int, int]) -> Workload:
    n = multiple(1024 * size ** (1 / 3), 64)
    a, b = random.random((2, n, n), np.float32) - np.float32(0.5)
    buffers = {"a": a, "b": b, "c": np.zeros((n, n), np.float32)}
    return Workload(f"{n}³", buffers, {"n": n}, (n // tile, n // tile), block, close_to(a @ b, 1e-4))


def matmul_tiled(random: Generator, size: float) -> Workload:
    return matmul(random, size, 16, (16, 16))


def matmul_registers(random: Generator, size: float) -> Workload:
    return matmul(random, size, 64, (256, 1))


def mandelbrot(random: Generator, size: float) -> Workload:
    side, limit = multiple(1024 * size**0.5, 16), 256
    left, top, pitch = (float(np.float32(value)) for value in (-2.1 + random.random() / 100, -1.35, 2.7 / side))
    rows, columns = random.integers(side, size=(2, 50_000))
    c = left + pitch * columns + 1j * (top + pitch * rows)
    z, expected = np.zeros_like(c), np.zeros(c.size, np.uint32)
    for _ in range(limit):
        inside = np.abs(z) <= 2
        expected += inside
        z = np.where(inside, z * z + c, z)

    def is_right(got: Array) -> bool:
        # Near the boundary a count depends on every rounding.
        return bool(np.mean(got[rows, columns] == expected) > 0.995)

    scalars = {"side": side, "limit": limit, "left": left, "top": top, "pitch": pitch}
    buffers = {"counts": np.zeros((side, side), np.uint32)}
    return Workload(f"{side}²", buffers, scalars, (side // 16, side // 16), (16, 16), is_right)


def nbody(random: Generator, size: float) -> Workload:
    n, softening = multiple(8192 * size**0.5, 256), 0.01
    bodies = random.random((n, 4), np.float32)
    sample = random.choice(n, 64, replace=False)
    expected = np.zeros((sample.size, 4))
    for pull, own in zip(expected, bodies[sample], strict=True):
        d = bodies[:, :3].astype(np.float64) - own[:3]
        pull[:3] = (bodies[:, 3] * (np.einsum("ij,ij->i", d, d) + softening) ** -1.5) @ d
    is_close = close_to(expected, 1e-4)
    buffers = {"bodies": bodies, "pulls": np.zeros((n, 4), np.float32)}
    scalars = {"n": n, "softening": softening}
    return Workload(f"{n:,}", buffers, scalars, (n // 256, 1), (256, 1), lambda got: is_close(got[sample]))


def histogram(random: Generator, size: float) -> Workload:
    n = multiple(16e6 * size, 4096)
    values = random.integers(2**32, size=n, dtype=np.uint32)
    buffers = {"values": values, "bins": np.zeros(256, np.uint32)}
    expected = np.bincount(values >> 24, minlength=256)
    return Workload(f"{n:,}", buffers, {"n": n}, (n // 4096, 1), (256, 1), equal_to(expected))


def convolve(random: Generator, size: float) -> Workload:
    side = multiple(2048 * size**0.5, 16)
    image, weights = random.random((side, side), np.float32), random.random((5, 5), np.float32)
    padded, expected = np.pad(image, 2, "edge"), np.zeros_like(image)
    for y, x in np.ndindex(5, 5):
        expected += weights[y, x] * padded[y : y + side, x : x + side]
    buffers = {"image": image, "weights": weights, "result": np.zeros_like(image)}
    scalars: dict[str, int | float] = {"width": side, "height": side}
    return Workload(f"{side}²", buffers, scalars, (side // 16, side // 16), (16, 16), close_to(expected))


def scan(random: Generator, size: float) -> Workload:
    n = multiple(16e6 * size, 256)
    values = random.integers(2**32, size=(n // 256, 256), dtype=np.uint32)
    buffers = {"values": values, "sums": np.zeros_like(values)}
    return Workload(f"{n:,}", buffers, {"n": n}, (n // 256, 1), (256, 1), equal_to(values.cumsum(1, np.uint32)))


def softmax(random: Generator, size: float) -> Workload:
    rows, width = multiple(4096 * size, 1), 2048
    scores = random.random((rows, width), np.float32) * np.float32(16)
    powers = np.exp(scores - scores.max(1, keepdims=True))
    buffers = {"scores": scores, "shares": np.zeros_like(scores)}
    is_right = close_to(powers / powers.sum(1, keepdims=True))
    return Workload(f"{rows}×{width}", buffers, {"width": width}, (rows, 1), (256, 1), is_right)


GPU_SIZES: dict[Callable[[Generator, float], Workload], float] = {
    saxpy: 1.04,
    reduce: 1.04,
    matmul_tiled: 8,
    matmul_registers: 27,
    mandelbrot: 16,
    nbody: 64,
    histogram: 4,
    convolve: 4,
    scan: 1.04,
    softmax: 4,
}
"""Enough to fill a large GPU, and to outgrow its cache, within the 65,535 workgroups that wgpu allows."""

WORKLOADS = {make.__name__: make for make in GPU_SIZES}
