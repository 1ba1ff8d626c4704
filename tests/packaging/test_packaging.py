"""Uses Lanewise from outside the checkout. The tests that build it all again run with LANEWISE_SLOW_TESTS=1."""

import json
import os
import re
import shlex
import shutil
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
SYSTEM_LLVM = ["lib/llvm-22", "include/llvm-22", "lib/*/libLLVM*22*", "lib/*/libclang-cpp*", "lib/*/libfmt*"]
SYSTEM_TOOLS = ["include", "lib/gcc", "lib/cmake", "lib/*/cmake", "share/cmake*"]

slow = pytest.mark.skipif(not os.environ.get("LANEWISE_SLOW_TESTS"), reason="skipped: set LANEWISE_SLOW_TESTS=1")


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # With the preset's way of calling ccache, a build in a clone finds the objects of the default build.
    (preset,) = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    launcher = preset["cacheVariables"]["CMAKE_CXX_COMPILER_LAUNCHER"]
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", launcher.replace("${sourceDir}", str(tmp_path)))
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count())))


def attempt(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def run(*command):
    done = attempt(*command)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def without(patterns):
    """The start of a command that sees those parts of /usr as empty, in a mount namespace of its own."""
    start = ["unshare", "--map-root-user", "--mount"]
    if attempt(*start, "true").returncode != 0:
        pytest.skip("skipped: hiding files needs a mount namespace")
    Path("empty").mkdir(exist_ok=True)
    paths = sorted({path.resolve() for pattern in patterns for path in Path("/usr").glob(pattern)}, reverse=True)
    mounts = (f"mount --bind {'empty' if path.is_dir() else '/dev/null'} {shlex.quote(str(path))}" for path in paths)
    return [*start, "sh", "-ec", "\n".join([*mounts, 'exec "$@"']), "sh"]


def commit():
    return run("git", "-C", ROOT, "rev-parse", "HEAD").strip()


def clone():
    run("git", "clone", "--shared", ROOT, "clone")
    return Path("clone").resolve()


def build_consumer(*options):
    run("cmake", "-G", "Ninja", "-S", HERE / "consumer", "-B", "consumer", *options)
    run("cmake", "--build", "consumer")
    run("consumer/first")


def fresh_python():
    run(sys.executable, "-m", "venv", "fresh")
    return Path("fresh").resolve()


def clang_that_runs_a_kernel(prefix, start=()):
    assert "cpu:0" in run(*start, prefix / "bin/lanewise", "devices")
    output = run(*start, prefix / "bin/python", "-c", SCALE_AND_SORT)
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


def test_the_cpp_tutorial_works_as_written(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run("cmake", "--install", BUILD, "--prefix", tmp_path / ".local")
    blocks = re.findall(r"^```(\S+)\n(.*?)^```", (ROOT / "docs/tutorials/cpp.md").read_text(), re.MULTILINE | re.DOTALL)
    (_, frame), (_, command), *pieces = blocks
    Path("app.cpp").write_text(frame.replace("main() {", "main() {" + "".join(code for _, code in pieces)))
    assert run("sh", "-c", command) == ""


def test_missing_packages_are_named():
    done = attempt(*without(SYSTEM_LLVM), "cmake", "-G", "Ninja", "-S", ROOT, "-B", "build")
    assert re.search(r"apt-get install.*llvm-22-dev.*liblld-22-dev", done.stdout, re.DOTALL)


@slow
def test_fetch_content_with_gcc():
    build_consumer(f"-DLANEWISE_GIT=file://{ROOT}", f"-DLANEWISE_COMMIT={commit()}", "-DCMAKE_CXX_COMPILER=g++")
    assert run("consumer/precompiled") == "9 1 4 "


@slow
def test_pip_from_git_uses_the_systems_llvm_or_names_it(tmp_path):
    prefix = fresh_python()
    install = [prefix / "bin/pip", "install", f"git+file://{ROOT}@{commit()}"]
    assert re.search(r"apt-get install.*llvm-22-dev", attempt(*without(SYSTEM_LLVM), *install).stdout, re.DOTALL)
    run(*install)
    assert not clang_that_runs_a_kernel(prefix).is_relative_to(tmp_path)


@slow
def test_the_wheel_needs_no_llvm_on_the_system():
    source, prefix = clone(), fresh_python()
    run("make", "-C", source, "wheel")
    run(prefix / "bin/pip", "install", *source.glob("dist/*.whl"))
    shutil.rmtree(source)
    assert clang_that_runs_a_kernel(prefix, without(SYSTEM_LLVM)).is_relative_to(prefix)


@slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="skipped: micromamba is not installed")
def test_the_conda_environment_has_all_that_the_build_needs(tmp_path):
    source, prefix = clone(), tmp_path / "environment"
    run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--file", source / "environment.yml")
    inside = [*without(SYSTEM_LLVM + SYSTEM_TOOLS), "micromamba", "run", "--prefix", prefix]
    run(*inside, "pip", "install", source)
    assert clang_that_runs_a_kernel(prefix, inside).is_relative_to(prefix)
