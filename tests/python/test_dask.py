import itertools
import math
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
ld = pytest.importorskip("lanewise.dask")

BLUR = """
__global__ void blur(const int* in, int* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  out[y * width + x] = in[max(y - 1, 0) * width + x] + in[y * width + min(x + 1, width - 1)];
}
"""
TWO_WORKERS = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
X = np.random.default_rng(3).integers(-1000, 1000, (60, 50), np.int32)


@pytest.fixture(scope="module")
def client():
    with distributed.LocalCluster(**TWO_WORKERS) as cluster, distributed.Client(cluster) as client:
        yield client


def blurred(x, device=None):
    blur = lw.compile(lw.cuda(BLUR), device=device)
    shape = {"threads": lambda s: s[::-1], "block": (8, 8), "width": lambda s: s[1], "height": lambda s: s[0]}
    whole = np.zeros_like(X)
    blur(X, whole, 50, 60, threads=(50, 60), block=(8, 8))
    return ld.map_kernel(blur, "out", depth=1, **{"in": x}, **shape), whole


def test_a_stencil_equals_one_launch(client):
    result, whole = blurred(da.from_array(X, chunks=(17, 21)))
    assert_array_equal(result.compute(), whole)


def test_a_kernel_in_place_leaves_its_input_alone(client):
    add = lw.compile(lw.cuda("__global__ void add(int* x, int n) { if (global_id_x < n) x[global_id_x] += 1; }"))
    x = da.from_array(X, chunks=25).persist()
    assert_array_equal(ld.map_kernel(add, "x", x=x, n=math.prod) - x, 1)


def test_reduce_and_scan(client):
    x = da.from_array(X.ravel(), chunks=((700, 0, 2000, 300),))
    assert ld.reduce(x, dtype=np.int64).compute() == X.sum()
    assert ld.reduce(da.from_array(X, chunks=20), "b").compute() == X[-1, -1]
    assert_array_equal(ld.inclusive_scan(x, "max"), np.maximum.accumulate(X.ravel()))
    assert_array_equal(ld.exclusive_scan(x), X.cumsum() - X.ravel())
    assert_array_equal(ld.exclusive_scan(x, initial=5), X.cumsum() - X.ravel() + 5)


@pytest.mark.parametrize(
    "whole",
    [np.full(9, 100, "i1"), np.ones(9, bool), np.arange(9, dtype=">i4"), np.float32([np.nan] * 4 + [1, 2, -1, 5, 3])],
)
def test_chunks_give_what_the_whole_does(whole):
    x = da.from_array(whole, chunks=4)
    for name, op in itertools.product(("reduce", "inclusive_scan", "exclusive_scan"), ("sum", "max")):
        found = getattr(ld, name)(x, op).compute(scheduler="sync")
        assert_array_equal(found, getattr(lw, name)(whole, op), strict=True)
    assert_array_equal(ld.aggregate(x).compute(scheduler="sync").mean, lw.mean(whole))


def test_aggregates_of_arrays_and_parquet(client, tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    names = ("sum", "min", "max")
    assert ld.aggregate(da.from_array(X, chunks=7), *names).compute() == lw.aggregate(X, *names)
    table = pa.table({"x": pa.array(X.ravel(), mask=X.ravel() % 7 == 0), "row": range(X.size), "note": ["n"] * X.size})
    for part in 0, 1:
        parquet.write_table(table[part * 1500 :][:1500], tmp_path / f"{part}.parquet", row_group_size=400)
    options = {"field": "x", "where": ("row", ">=", 100)}
    assert ld.aggregate_parquet(tmp_path, *names, **options).compute() == lw.aggregate(table, *names, **options)
    assert ld.aggregate_parquet(tmp_path, **options).compute().mean == pytest.approx(lw.mean(table, **options))


def test_a_worker_is_killed_midway(client, tmp_path):
    def die_once(chunk, block_id=None):
        if block_id == (2, 1) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    result, whole = blurred(da.from_array(X, chunks=(17, 21)))
    assert_array_equal(ld.inclusive_scan(result.map_blocks(die_once, meta=X[:0])).compute(), whole.cumsum())
    assert (tmp_path / "died").exists()


def test_workers_of_one_host_take_its_devices_in_turn(monkeypatch, tmp_path):
    """Two copies of lavapipe's manifest stand in for two GPUs."""
    manifests = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not manifests:
        pytest.skip("skipped: lavapipe is not installed")
    monkeypatch.setenv(
        "VK_DRIVER_FILES", ":".join(str(shutil.copy(manifests[0], tmp_path / f"{n}.json")) for n in "ab")
    )
    monkeypatch.setenv("LANEWISE_DEVICE", "vulkan")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with distributed.LocalCluster(**TWO_WORKERS) as cluster, distributed.Client(cluster) as client:
        devices = client.run(ld.worker_device)
        assert sorted(devices.values()) == ["vulkan:0", "vulkan:1"]
        client.restart_workers([min(devices, key=devices.get)])
        assert sorted(client.run(ld.worker_device).values()) == ["vulkan:0", "vulkan:1"]
        result, whole = blurred(da.from_array(X, chunks=(17, 21)), "cpu")
        assert_array_equal(result.compute(), whole)
