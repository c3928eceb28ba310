"""Builds the few modules that the known answers need, under the flags that sites export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcevo import load
from hpcevo.kernels import AVAILABLE

ROOT = Path(__file__).parents[2]
MODULES = ("vectors/memory", "objectives/objective", "vectors/vector_math")
BASELINE = AVAILABLE[-1]
X86 = BASELINE == "sse2"
RASTRIGIN = """
import numpy as np
from hpcevo.kernels.objectives.objective import Formula
tiny = 1e-300
print(round(Formula(2, "rastrigin")(np.array([0.5, 1.25]))[0], 12), tiny * 1e-20)
"""


def python(*arguments, cwd, **variables):
    environment = os.environ | {"HPCEVO_ISA": BASELINE} | variables
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def build(checkout, **variables):
    done = python("setup.py", "build_ext", "--inplace", "--force", cwd=checkout, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def wrapper(directory, before="", after=""):
    """A compiler that adds flags where setup.py cannot see them."""
    path = directory / "cc"
    path.write_text(f'#!/bin/sh\nexec gcc {before} "$@" {after}\n')
    path.chmod(0o755)
    return str(path)


def build_flushing_library(directory):
    # Newer compilers add this start-up code to a shared library only when told to.
    start_up = subprocess.check_output(["gcc", "-print-file-name=crtfastmath.o"], text=True).strip()
    subprocess.run(["gcc", "-shared", start_up, "-o", directory / "fast.so"], check=True)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkout")
    for name in ("hpcevo", "jobs", "cython_ext"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("*.so", "*.pyx"))
    for name in ("setup.py", "pyproject.toml", "README.md", *(f"cython_ext/{name}.pyx" for name in MODULES)):
        shutil.copy(ROOT / name, directory / name)
    return directory


def test_a_sites_flags_change_no_number(checkout, tmp_path):
    processor = "-march=native -mavx2 -mfma -mfpmath=387" if X86 else "-mcpu=native"
    log = build(
        checkout,
        CC=wrapper(tmp_path, before="-ffast-math") + " -funsafe-math-optimizations",
        CFLAGS=f"-Ofast {processor} -fsingle-precision-constant -fp-model fast -xHost -DSITE",
        CPPFLAGS="-ffinite-math-only",
        LDFLAGS="-ffast-math -Xlinker -O1",
    )
    done = python("-c", RASTRIGIN, cwd=checkout)
    assert done.stdout.split() == ["31.8125", "1e-320"], done.stderr
    assert "-DSITE" in log
    assert "-fwrapv" in log
    if X86:
        (module,) = (checkout / "hpcevo/kernels/sse2/objectives").glob("objective.*.so")
        assert "%ymm" not in subprocess.check_output(["objdump", "--disassemble", module], text=True)


def test_a_module_whose_source_is_gone_is_removed(checkout):
    stale = [checkout / root / "hpcevo/kernels" / BASELINE / "objectives.so" for root in (".", "lib")]
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    built = python("setup.py", "build_ext", "--inplace", "--build-lib=lib", cwd=checkout)
    assert built.returncode == 0, built.stderr
    assert not any(path.exists() for path in stale)
    assert python("-c", RASTRIGIN, cwd=checkout).stdout.split() == ["31.8125", "1e-320"]


def test_a_compiler_that_forces_finite_maths_is_refused(checkout, tmp_path):
    done = python("setup.py", "build_ext", cwd=checkout, CC=wrapper(tmp_path, after="-ffinite-math-only"))
    assert done.returncode == 1
    assert "forces fast maths" in done.stderr


def test_kernels_that_were_forced_into_fast_maths_refuse_to_run(checkout, tmp_path):
    build(checkout, CC=wrapper(tmp_path, after="-funsafe-math-optimizations"))
    done = python("-m", "hpcevo", "run", "quickstart", cwd=checkout)
    assert done.returncode == 2
    assert done.stderr.startswith("hpcevo: the kernels compute wrong numbers (rastrigin gives ")
    assert not (checkout / "results").exists()


def test_another_librarys_flush_to_zero_is_switched_off(tmp_path):
    build_flushing_library(tmp_path)
    flush = "import ctypes; ctypes.CDLL('./fast.so'); tiny = 1e-300; print(tiny * 1e-20)"
    done = python("-c", flush + RASTRIGIN, cwd=tmp_path)
    assert done.stdout.split() == ["0.0", "31.8125", "1e-320"], done.stderr


FLUSHING = """
import ctypes
ctypes.CDLL("./fast.so")

def cost(x):
    return 1e-300 * float(x[0])
"""
FLUSHING_JOB = """
algorithm = "deps"
seeds = 2
problems = [{ name = "tiny", function = "flushing:cost", bounds = [[1e-20, 2e-20]] }]
parameters = { max_generations = 1 }
"""


def test_a_users_module_cannot_leave_flush_to_zero_on(hpcevo, tmp_path):
    build_flushing_library(tmp_path)
    (tmp_path / "flushing.py").write_text(FLUSHING)
    (tmp_path / "job.toml").write_text(FLUSHING_JOB)
    hpcevo("run", "job.toml")
    assert (load(tmp_path / "results/job").runs.best_fitness > 0).all()
