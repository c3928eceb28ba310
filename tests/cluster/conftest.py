"""The throwaway Slurm, and a sweep whose progress a test controls."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import mkdtemp

import pytest

from hpcevo import load

SLURM = Path(__file__).parents[2] / "slurm"


def wait_for(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


@pytest.fixture(name="wait_for")
def wait_for_fixture():
    return wait_for


class Cluster:
    def __call__(self, *command):
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout

    def show(self, job):
        words = self("scontrol", "--oneliner", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def wait(self, job, restarts=None):
        """Its state and exit code once it has ended, or has been requeued so many times."""

        def settled():
            shown = self.show(job)
            requeued = shown["JobState"] == "PENDING" and int(shown["Restarts"]) == restarts
            if requeued or shown["JobState"] not in ("PENDING", "RUNNING", "SIGNALING", "COMPLETING"):
                return shown["JobState"], int(shown["ExitCode"].partition(":")[0])

        return wait_for(settled)


@pytest.fixture(scope="session")
def cluster_directory():
    if not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("the Slurm tests need Slurm and MUNGE: apt install slurm-wlm munge")
    # pytest's own directories are too long for a socket's path.
    directory = Path(mkdtemp(prefix="slurm-", dir="/tmp"))
    started = subprocess.run([SLURM / "test-cluster.sh", "start", directory], capture_output=True, text=True)
    if "needs root" in started.stderr or "not installed" in started.stderr:
        directory.rmdir()
        pytest.skip(f"the Slurm tests need their own cluster, but {started.stderr.strip()}")
    assert started.returncode == 0, started.stderr
    yield directory
    subprocess.run([SLURM / "test-cluster.sh", "stop", directory], check=True)


@pytest.fixture
def slurm(cluster_directory, monkeypatch, tmp_path):
    """Points Slurm's commands at the throwaway cluster, and runs them."""
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", str(cluster_directory / "slurm.conf"))
    monkeypatch.setenv("PATH", str(cluster_directory / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    cluster = Cluster()
    yield cluster
    cluster("scancel", "--me")
    wait_for(lambda: not cluster("squeue", "--noheader"))
    # Shown if the test has failed.
    for log in [*tmp_path.rglob("log.txt"), *tmp_path.glob("slurm-*.out")]:
        print(log.read_text())


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    """Puts a shell script in front of a command, for what the test cluster cannot do. It may call $real."""
    folder = tmp_path / "shadows"
    folder.mkdir()

    def write(command, script):
        (folder / command).write_text(f"#!/bin/bash\nreal={shutil.which(command)}\n{script}\n")
        (folder / command).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    return write


class Gate:
    def __init__(self, directory):
        self.directory = directory

    def open(self, seeds):
        """Let the first so many seeds finish."""
        for mark in self.directory.glob("waiting-*"):
            mark.unlink()
        (self.directory / "aside").write_text(str(seeds))
        (self.directory / "aside").rename(self.directory / "open")

    def wait(self, seed):
        """Wait until that seed is in mid-run, and return the process id of its rank."""
        return int(wait_for(lambda: list(self.directory.glob(f"waiting-{seed}-*")))[0].name.split("-")[2])


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Writes job.toml, which has 40 seeds of the algorithm in gated.py, and opens its gate wide."""
    shutil.copy(Path(__file__).with_name("gated.py"), tmp_path)
    (tmp_path / "job.toml").write_text('algorithm = "gated:Gated"\nproblems = ["sphere"]\nseeds = 40\n')
    shutil.copy(SLURM / "test-cluster.toml", tmp_path / "site.toml")
    gate = Gate(tmp_path / "gate")
    gate.directory.mkdir()
    gate.open(10**6)
    monkeypatch.setenv("GATE", str(gate.directory))
    return gate


@pytest.fixture
def records(tmp_path):
    """A directory's runs in a fixed order, without their timings."""

    def read(directory):
        runs = load(tmp_path / directory).runs.drop(columns="cpu_seconds")
        return runs.sort_values(["problem", "slot", "generator", "seed"]).to_csv(index=False).splitlines()

    return read


@pytest.fixture
def submit(hpcevo, slurm, gate):
    def call(*options, output="out", **keywords):
        done = hpcevo("submit", "job.toml", "--profile", "site.toml", "-o", output, *options, **keywords)
        return done if keywords.get("status") else int(done.stdout)

    return call
