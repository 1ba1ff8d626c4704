import json

import numpy as np
import pytest

import lanewise as lw
from lanewise import analysis

RACY = """__global__ void pass_on(int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = 1;
  out[threadIdx.x] = cells[63 - threadIdx.x];
}"""


def test_check(scale):
    (race, *_) = lw.check(lw.compile(lw.cuda(RACY)), np.zeros(64, np.int32), grid=1, block=64)
    assert (race.variable, sorted(side.line for side in race.sides)) == ("cells", [3, 4])
    x = np.ones(3, np.float32)
    assert lw.check(scale, x, 2, 3, threads=3) == []
    assert x.tolist() == [2, 2, 2]


def test_profile():
    double = lw.compile(lw.cuda("__global__ void k(float* x) { x[global_id_x] *= 2; }"), device="cpu")
    x = np.ones(1024, np.float32)
    found = lw.profile(double, x, threads=x.size)
    assert json.loads(found.json())["seconds"] == pytest.approx(found.seconds)
    assert "global_id_x" in found.html() and (x == 2).all()


def test_models():
    assert analysis.group_count(65, 64) == 2
    assert analysis.divergence([True, False, True, True], width=2).rate == 0.5
    assert analysis.occupancy(analysis.Multiprocessor(), 256, registers=64).fraction == 0.5
    assert analysis.roofline(analysis.Ceilings(100, 10), 2).attainable == 20


def test_trace(scale, tmp_path):
    analysis.set_tracing(True)
    scale(np.ones(3, np.float32), 2, 3, threads=3)
    analysis.set_tracing(False)
    assert [event.name for event in analysis.trace_events() if event.kind == "launch"] == ["scale"]
    analysis.save_trace(tmp_path / "trace.json")
    assert "scale" in (tmp_path / "trace.json").read_text()
    analysis.clear_trace()
    assert analysis.trace_events() == []
