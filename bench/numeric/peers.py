"""The peers that are called from Python. Each takes a job's words, and gives the median seconds."""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

RANDOM = np.random.default_rng(1)


def median_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    first = once()
    if first > 2:
        return first
    warm = time.perf_counter() + 0.05
    while time.perf_counter() < warm:
        first = once()
    return statistics.median(once() for _ in range(max(5, min(200, int(0.02 / first)))))


def random(kind: str, *shape: int) -> Any:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32 if kind == "f32" else np.float64)


def cpu_call(kind: str, job: str, sizes: list[int], words: list[str]) -> tuple[str, Callable[[], object]]:
    """The peer's name, and the call."""
    if job == "matmul":
        m, n, k, *batch = sizes
        a = random(kind, *batch, k, m).swapaxes(-1, -2) if words[0][0] == "t" else random(kind, *batch, m, k)
        b = random(kind, *batch, n, k).swapaxes(-1, -2) if words[0][1] == "t" else random(kind, *batch, k, n)
        c = np.empty((*batch, m, n), a.dtype)
        return "NumPy", lambda: np.matmul(a, b, out=c)
    if job == "distance":
        a, b = random(kind, *sizes), random(kind, *sizes)
        if sizes[1] <= 16:
            scipy = importlib.import_module("scipy.spatial.distance")
            return "SciPy", lambda: scipy.cdist(a, b, "sqeuclidean")
        metrics = importlib.import_module("sklearn.metrics.pairwise")
        return "scikit-learn", lambda: metrics.euclidean_distances(a, b, squared=True)
    if job == "nearest":
        queries, points, dimensions, k = sizes
        a = random(kind, queries, dimensions)
        search = importlib.import_module("sklearn.neighbors").NearestNeighbors(n_neighbors=k, algorithm="brute")
        search.fit(random(kind, points, dimensions))
        return "scikit-learn", lambda: search.kneighbors(a)
    if job == "sph":
        positions, masses = random(kind, sizes[0], 3), np.ones(sizes[0])
        return "SciPy", lambda: tree_density(positions, masses, math.cbrt(6 * sizes[1] / (math.pi * sizes[0])))
    a = random(kind, *sizes)
    if job == "transpose":
        out = np.empty(a.T.shape, a.dtype)
        return "NumPy", lambda: np.copyto(out, a.T)
    return "NumPy", lambda: a.sum(axis=int(job == "row_sums"))


def tree_density(positions: Any, masses: Any, h: float) -> Any:
    tree = importlib.import_module("scipy.spatial").cKDTree(positions)
    i, j = tree.query_pairs(h, output_type="ndarray").T
    differences = positions[i] - positions[j]
    weights = (1 - np.einsum("ij,ij->i", differences, differences) / h**2) ** 2
    return masses + np.bincount(i, weights * masses[j], len(masses)) + np.bincount(j, weights * masses[i], len(masses))


def gpu_call(kind: str, job: str, sizes: list[int]) -> tuple[str, Callable[[], object]]:
    torch = importlib.import_module("torch")

    def points(rows: int, columns: int) -> Any:
        return torch.rand(rows, columns, device="cuda", dtype=torch.float32 if kind == "f32" else torch.float64) * 2 - 1

    def waiting(call: Callable[[], object]) -> Callable[[], object]:
        return lambda: (call(), torch.cuda.synchronize())

    if job == "distance":
        a, b = points(*sizes), points(*sizes)
        return "torch.cdist", waiting(lambda: torch.cdist(a, b))
    if job == "nearest":
        a, b = points(sizes[0], sizes[2]), points(sizes[1], sizes[2])
        return "cdist, topk", waiting(lambda: torch.cdist(a, b).topk(sizes[3], largest=False))
    a = points(*sizes)
    return "PyTorch", waiting(a.T.contiguous if job == "transpose" else lambda: a.sum(int(job == "row_sums")))


def measure(line: str, on_gpu: bool) -> tuple[str, float]:
    kind, job, *rest = line.split()
    sizes = [int(word) for word in rest if word.isdigit()]
    words = [word for word in rest if not word.isdigit()]
    name, call = gpu_call(kind, job, sizes) if on_gpu else cpu_call(kind, job, sizes, words)
    return name, median_seconds(call)
