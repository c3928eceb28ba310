"""Installs the package as users do, away from the checkout, and runs the quick start from there."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from hpcevo import load
from hpcevo.kernels import AVAILABLE

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


def run(*command, instruction_set=AVAILABLE[-1], **options):
    # One instruction set is enough here, and a third of the work.
    environment = os.environ | {"HPCEVO_ISA": instruction_set}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """The checkout's files as they are now, without anything built."""
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    return tmp_path / "clone"


def install_and_run(requirement, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment / "bin/python",
        "install",
        "--no-compile",
        requirement,
    )
    shutil.rmtree(tmp_path / "clone")
    hpcevo = environment / "bin/hpcevo"
    assert "lorenz-z" in run(hpcevo, "run", "quickstart", "--set", "seeds=2", cwd=tmp_path)
    assert set(load(tmp_path / "results/quickstart").runs.status) <= {"solved", "limit"}
    return environment


def test_a_wheel_built_from_the_sdist(clone, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    environment = install_and_run(wheel, tmp_path)
    run(environment / "bin/hpcevo", "report", "results/quickstart", cwd=tmp_path)
    # Templates, grammars and jobs are easy to leave out of a wheel.
    installed = Path(sysconfig.get_path("platlib", "venv", {"platbase": environment}), "hpcevo")
    sources = run("git", "ls-files", "hpcevo", "jobs", cwd=ROOT).split()
    assert [name for name in sources if not (installed / name.removeprefix("hpcevo/")).exists()] == []


def test_pip_install_from_git(clone, tmp_path):
    run("git", "init", "--quiet", cwd=clone)
    run("git", "add", ".", cwd=clone)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    run("git", *identity, "commit", "--quiet", "--message=All files", cwd=clone)
    # The test of the wheel compiles and runs the kernels. This one shows that pip gets the rest from git.
    install = ("install", "--no-deps", "--no-build-isolation", "--no-compile", "--target", tmp_path / "site")
    run(sys.executable, "-m", "pip", *install, f"git+{clone.as_uri()}", instruction_set="none")
    assert (tmp_path / "site/hpcevo/jobs/quickstart.toml").is_file()
