"""Uses Lanewise from outside the checkout. The tests that build it all again run with LANEWISE_SLOW_TESTS=1."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("LANEWISE_BUILD", ROOT / "build"))
SCALE_AND_SORT = """
import lanewise as lw, numpy as np
x = lw.upload(np.array([3, 1, 2], np.float32))
lw.compile(lw.cuda("__global__ void scale(float* x, float k) { x[threadIdx.x] *= k; }"))(x, 10, grid=1, block=3)
print(lw.sort(x).numpy(), *{line.split()[-1] for line in open("/proc/self/maps") if "libclang-cpp" in line})
"""

slow = pytest.mark.skipif(not os.environ.get("LANEWISE_SLOW_TESTS"), reason="skipped: set LANEWISE_SLOW_TESTS=1")


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build_consumer(*options):
    run("cmake", "-G", "Ninja", "-S", HERE / "consumer", "-B", "consumer", *options)
    run("cmake", "--build", "consumer", "-j", str(os.cpu_count()))
    run("consumer/first")


def commit():
    return run("git", "-C", ROOT, "rev-parse", "HEAD").strip()


def install_and_run(requirement):
    """Gives the path of the Clang library that was used."""
    run(sys.executable, "-m", "venv", "fresh")
    run("fresh/bin/pip", "install", requirement)
    assert "cpu:0" in run("fresh/bin/lanewise", "devices")
    output = run("fresh/bin/python", "-c", SCALE_AND_SORT)
    assert output.startswith("[10. 20. 30.] ")
    return Path(output.split()[-1])


def test_the_archive_works_from_any_folder_and_without_its_compiler(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (archive,) = tmp_path.glob("lanewise-*.tar.gz")
    prefix = tmp_path / "moved é"
    prefix.mkdir()
    run("tar", "-xf", archive, "--strip-components=1", "-C", prefix)
    build_consumer(f"-DCMAKE_PREFIX_PATH={prefix}")

    (runtime,) = prefix.rglob("liblanewise.so")
    assert runtime.stat().st_size < 5_000_000
    exported = run("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", runtime).splitlines()
    assert [name for name in exported if not re.match(r"((typeinfo|typeinfo name|vtable) for )?lanewise::", name)] == []

    runtime.with_name("liblanewise-compiler.so").unlink()
    assert run("consumer/precompiled") == "9 1 4 "


def test_missing_packages_are_named():
    hidden = ["-DLANEWISE_LLVM_HINTS=nowhere", "-DLANEWISE_TESTS=OFF"]
    done = subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", *hidden], capture_output=True, text=True)
    if done.returncode == 0:
        pytest.skip("skipped: LLVM's headers are in the system's own folders")
    assert re.search(r"apt-get install.*llvm-22-dev.*liblld-22-dev", done.stderr, re.DOTALL)


@slow
def test_fetch_content():
    build_consumer(f"-DLANEWISE_GIT=file://{ROOT}", f"-DLANEWISE_COMMIT={commit()}")
    assert run("consumer/precompiled") == "9 1 4 "


@slow
def test_pip_from_git_uses_the_systems_llvm(tmp_path):
    assert not install_and_run(f"git+file://{ROOT}@{commit()}").is_relative_to(tmp_path)


@slow
def test_the_wheel_carries_its_own_llvm(tmp_path):
    run(ROOT / "scripts/wheel")
    wheel = max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime)
    assert install_and_run(wheel).is_relative_to(tmp_path)
