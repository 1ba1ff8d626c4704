import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

PARTICLES = """
struct Particle { position: vec3f, mass: f32, id: u32 }
struct Step { pull: vec3f, times: u32 }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> step: Step;
override gain: f32 = 1;
@compute @workgroup_size(2) fn main(@builtin(global_invocation_id) at: vec3u) {
  particles[at.x].position += step.pull * f32(step.times) * gain;
  particles[at.x].id = at.x;
}
"""


def test_arguments_go_by_position_or_name(scale):
    x = lw.upload([3, 1, 2], np.float32)
    scale(x, 10, 3, threads=3)
    ticket = scale(n=np.int64(2), x=x, k=np.float32(0.5), grid=(1, 1), block=[32])
    assert ticket.wait(timeout=60) and ticket.ready()
    assert x.numpy().tolist() == [15, 5, 20]
    assert [parameter.name for parameter in scale.parameters] == ["x", "k", "n"]
    assert scale.time(x, 1, 3, threads=3) > 0


def test_arrays_of_any_strides_are_changed_in_place(scale):
    whole = np.ones((3, 4), np.float32)
    scale(whole, 2, 12, threads=12)
    scale(whole[:, ::-2], 5, 6, threads=6)
    assert whole.tolist() == [[2, 10, 2, 10]] * 3
    whole.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        scale(whole, 2, 12, threads=12)


def test_an_array_meets_the_right_parameter_wherever_names_put_it(device):
    source = "__global__ void k(const int* a, int* b, int2 c) { b[0] = a[0] + c.y; }"
    add, fixed, out = lw.compile(lw.cuda(source)), np.array([1, 2], np.int32), np.zeros(2, np.int32)
    fixed.flags.writeable = False
    add(fixed, out, fixed, grid=1, block=1)
    assert out[0] == 3
    add(fixed, out + 1, b=out, grid=1, block=1)
    assert out[0] == 2
    for arguments, named in ((fixed, fixed, (0, 0)), {}), ((fixed, (0, 0)), {"a": out}), ((out, (0, 0)), {"b": fixed}):
        with pytest.raises(lw.ArgumentError, match="read-only"):
            add(*arguments, **named, grid=1, block=1)
    with pytest.raises(lw.ArgumentError, match="read-only"):
        add(fixed, a=out, **{"c.y": 1}, grid=1, block=1)


def test_one_array_may_be_two_arguments(device):
    source = "__global__ void twice(const int* a, int* b) { b[threadIdx.x] += a[threadIdx.x]; }"
    twice = lw.compile(lw.cuda(source))
    x = np.arange(8, dtype=np.int32)
    twice(x, x, grid=1, block=8)
    twice(x[::2], x[1::2], grid=1, block=4)
    assert x.tolist() == [0, 2, 4, 10, 8, 18, 12, 26]
    with pytest.raises(lw.ArgumentError, match="overlaps"):
        twice(x[::2], x[:4], grid=1, block=4)


@pytest.mark.parametrize(
    "arguments",
    [
        (np.ones(3), 1, 3),
        (None, 1, 2.5),
        (None, 1, 2**31),
        (None, 1, 2**70),
        (None, 1e300, 3),
        (None, "1", 3),
        (None, 1),
    ],
)
def test_wrong_types_are_errors(scale, arguments):
    with pytest.raises(lw.ArgumentTypeError):
        scale(*arguments, threads=3)


@pytest.mark.parametrize(
    "grid",
    [
        {},
        {"threads": -1},
        {"threads": 1.5},
        {"threads": 1, "grid": 1},
        {"grid": (1,) * 4},
        {"grid": 1, "block": 2**32 + 1},
    ],
)
def test_bad_grids_are_errors(scale, grid):
    with pytest.raises(lw.ArgumentError):
        scale(None, 1, 0, **grid)


def test_structs_are_structured_arrays_or_dicts(device):
    move = lw.compile(lw.wgsl(PARTICLES))
    particles = np.zeros(2, move.dtype("particles"))
    assert (particles.itemsize, particles.dtype.fields["mass"][1], move.workgroup_size) == (32, 12, (2, 1, 1))
    move(particles, {"pull": (1, 2, 3), "times": 2}, grid=1)
    buffer = lw.upload(particles)
    move(buffer, step=np.array(([1, 0, 0], 1), move.dtype("step")), gain=0.5, grid=1)
    assert buffer.numpy()["position"].tolist() == [[2.5, 4, 6]] * 2
    assert buffer.numpy()["id"].tolist() == [0, 1]
    with pytest.raises(TypeError, match="layout"):
        move(lw.zeros(2, [("words", "f4", 8)]), {"times": 1}, grid=1)


def test_errors_carry_the_source_line(scale):
    with pytest.raises(lw.CompileError, match="nonsense") as caught:
        lw.compile(lw.cuda("\n__global__ void k() { nonsense; }", "é.cu"))
    assert pickle.loads(pickle.dumps(caught.value)).location[:2] == ("é.cu", 2)
    with pytest.raises(lw.KernelFault, match="scale.cu:4"):
        scale(np.ones(3, np.float32), 2, 4, threads=4)
    with pytest.raises(OSError, match="absent.cu"):
        lw.compile("absent.cu")
    with pytest.raises(TypeError, match="define"):
        lw.compile(lw.cuda(""), define={})


@pytest.mark.parametrize("spelled", [Path, str, os.fsencode])
def test_names_and_source_need_not_be_utf8(tmp_path, spelled):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    (folder / "more").mkdir(parents=True)
    (folder / "more/one.cuh").write_text("#define ONE 1")
    path, options = folder / "k.cu", {"include_dirs": [spelled(folder / "more")]}
    path.write_bytes(b'#include "one.cuh"\n__global__ void k(int* x) { x[0] += threadIdx.x * ONE; } // \xe9')
    assert lw.entry_points(spelled(path), **options) == ["k"]
    lw.precompile(spelled(path), spelled(folder / "k.lwk"), ["cpu"], **options)
    with pytest.raises(lw.KernelFault) as fault:
        lw.load(spelled(folder / "k.lwk"), device="cpu")(None, threads=1).wait()
    with pytest.raises(lw.CompileError) as error:
        lw.compile(lw.cuda(path.read_text(errors="surrogateescape"), spelled(path)))

    kernel = pickle.loads(pickle.dumps(lw.compile(spelled(path), **options)))
    x = np.zeros(1, np.int32)
    race, found = lw.check(kernel, x, threads=2)[0], lw.profile(kernel, x, threads=2)
    names = {fault.value.location.file, error.value.location.file, kernel.recipe.code.name, race.sides[0].file}
    assert names == {str(path)}
    for text in fault.value, error.value, race, race.sides[0].text, found.html(), json.loads(found.json()):
        assert "\ufffd" in str(text).encode().decode()
    lw.analysis.save_trace(spelled(folder / "trace.json"))
    assert json.loads((folder / "trace.json").read_text())
    with pytest.raises(lw.ArgumentError, match="null"):
        lw.compile(spelled(f"{path}\0.cu"))


def test_results_variables_and_printing(device, capsys):
    source = """
    __constant__ int table[2];
    __global__ long pick(int i) { printf("picked %d\\n", i); return (long)table[i] * FACTOR; }
    """
    pick = lw.compile(lw.cuda(source), defines={"FACTOR": 2**32})
    pick.variable("table").write([5, 6])
    assert pick.call(1) == 6 * 2**32
    assert capsys.readouterr().out == "picked 1\n"


def test_kernels_pickle_and_precompile(scale, tmp_path):
    lw.precompile(scale.recipe.code, tmp_path / "scale.lwk", ["cpu", "ptx", "spirv"])
    x = np.ones(1, np.float32)
    for kernel in scale, lw.load(tmp_path / "scale.lwk"):
        pickle.loads(pickle.dumps(kernel))(x, 3, 1, threads=1)
    assert x[0] == 9


def test_a_batch_replays_with_new_values(scale):
    x, copy, gate, seen = lw.zeros(2), lw.zeros(2), lw.Timeline(), []
    batch = lw.Batch().wait(gate, 1).fill(x, 2).run(scale, x, k=3, n=2, threads=2).label("triple").copy(x, copy)
    batch.host(lambda: seen.append(copy.numpy().tolist()))
    ticket = batch.submit()
    assert not ticket.wait(timeout=0.01)
    gate.signal(1)
    batch.submit(k=5).wait()
    assert seen == [[6, 6], [10, 10]]
    assert (len(batch), batch.commands()[2].label, batch.commands()[2].work_items) == (5, "triple", 2)
    assert any("triple" in barrier.reason for barrier in batch.barriers())
    with pytest.raises(ZeroDivisionError):
        lw.Batch().host(lambda: 1 / 0).submit().wait()
    with pytest.raises(TypeError, match="upload"):
        batch.run(scale, np.ones(2, np.float32), 1, 2, threads=2)


def test_the_package_brings_the_command():
    done = subprocess.run([sys.executable, "-m", "lanewise", "devices"], capture_output=True, text=True, check=True)
    assert "cpu:0" in done.stdout
