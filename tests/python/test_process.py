"""Threads, signals and forks. Each runs in a process of its own, which a hang cannot take the others down with."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, threading, time
import numpy as np
import lanewise as lw
lw.set_default_device(DEVICE)
spin = lw.compile(lw.cuda("__global__ void spin(volatile int* go) { while (*go == 0) {} }"))
"""


def run(code, device="cpu"):
    program = PRELUDE.replace("DEVICE", repr(device)) + textwrap.dedent(code)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_other_threads_run_while_one_waits():
    code = """
    go = np.zeros(1, np.int32)
    threading.Timer(0.2, go.fill, [1]).start()
    spin(go, threads=1)
    print("ended")
    """
    assert run(code) == "ended"


@pytest.mark.parametrize(
    "wait",
    [
        "spin(never, grid=8).wait()",
        "while True: spin(never, grid=8)",
        "while True: batch.submit()",
        "for _ in iter(batch.submit, None): never.clear(); never.fill(0); never.write(lw.zeros(1, np.int32))",
        "spin.time(never, grid=8)",
        "lw.check(spin, never, grid=8)",
        "lw.profile(spin, never, grid=8)",
        "lw.Timeline().wait(1)",
    ],
)
def test_ctrl_c_stops_a_wait_and_the_device_goes_on(wait):
    code = f"""
    spin(np.ones(1, np.int32), grid=8)
    never = lw.zeros(1, np.int32)
    batch = lw.Batch().run(spin, never, grid=8)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        {wait}
    except KeyboardInterrupt:
        print(lw.sum(lw.upload([1, 2])))
    """
    assert run(code) == "3"


@pytest.mark.parametrize(
    "meddling",
    [
        "import polars",
        "signal.signal(signal.SIGINT, signal.default_int_handler)",
        "signal.signal(signal.SIGINT, signal.default_int_handler); time.sleep(0.2)",
    ],
)
def test_ctrl_c_stops_a_kernel_after_the_handler_was_replaced(meddling):
    if "polars" in meddling:
        pytest.importorskip("polars")
    code = f"""
    for _ in range(2):
        spin(np.ones(1, np.int32), grid=8)
        {meddling}
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            spin(np.zeros(1, np.int32), grid=8)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(code).split() == ["stopped"] * 2


def test_ctrl_c_between_calls_and_under_another_handler_cancels_nothing():
    code = """
    spin(np.ones(1, np.int32), grid=8)
    go = np.zeros(1, np.int32)
    ticket = spin(lw.wrap(go), grid=4)
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    threading.Timer(0.3, go.fill, [1]).start()
    print(ticket.wait())
    """
    assert sorted(run(code).split()) == ["True", "handled"]


def test_a_forked_child_works_or_says_why_not(device):
    code = """
    import warnings
    warnings.simplefilter("ignore")
    x = lw.upload(np.arange(1_000_000))
    lw.sum(x)
    if os.fork() == 0:
        try:
            print(lw.sum(x), flush=True)
        except lw.DeviceError as error:
            print(error, flush=True)
        os._exit(0)
    assert os.wait()[1] == 0 and lw.max(x) == 999_999
    """
    said = run(code, device.id)
    assert said == "499999500000" if device.info.kind == "cpu" else "fork" in said


def test_exit_with_work_and_python_objects_still_held(device):
    assert run("lw.Batch().wait(lw.Timeline(), 1).host(print).submit(); print('bye')", device.id) == "bye"
