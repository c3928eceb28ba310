"""A toy job, and sweeps that a test watches and disturbs while they run."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from hpcevo.core.record import STATUSES
from hpcevo.store import Reader

TOY_JOB = 'algorithm = "toy:Toy"\nproblems = ["sphere"]\nseeds = 40\n'
LAUNCHERS = [
    pytest.param((), id="local"),
    pytest.param(("mpiexec", "-n", "2"), id="mpi", marks=pytest.mark.mpi),
]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    return False


def stored(directory, column="status"):
    """One column of a sweep of one cell, by seed."""
    with Reader(directory) as reader:
        block = reader.read()
    values = [STATUSES[code] for code in block["status"]] if column == "status" else block[column].tolist()
    return dict(zip(block["seed"].tolist(), values, strict=True))


@pytest.fixture(autouse=True)
def toy_job(tmp_path):
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path)
    (tmp_path / "job.toml").write_text(TOY_JOB)


class Live:
    """`hpcevo run job.toml -o out`, in the background."""

    def __init__(self, directory, arguments, launcher, env):
        self.output = directory / "out"
        self.journal_path = directory / "journal"
        self.journal_path.write_text("")
        self.log = directory / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, "hpcevo", "run", "job.toml", "-o", "out", *map(str, arguments)],
                cwd=directory,
                env=os.environ | {"TOY_JOURNAL": str(self.journal_path)} | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def journal(self):
        """The worker and the rank of each seed that has been started."""
        rows = (map(int, line.split()) for line in self.journal_path.read_text().split("\n")[:-1])
        return {seed: (worker, rank) for seed, worker, rank in rows}

    def wait_until(self, condition):
        def reached():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_for(reached)

    def wait_for_seeds(self, *seeds):
        self.wait_until(lambda: self.journal().keys() >= set(seeds))

    def end(self):
        """Its exit status, once it and all its workers are gone."""
        status = self.process.wait(90)
        wait_for(lambda: not any(alive(pid) for pids in self.journal().values() for pid in pids))
        assert "Traceback" not in self.log.read_text(), self.log.read_text()
        return status


@pytest.fixture
def start(tmp_path):
    started = []

    def begin(*arguments, faults="", launcher=(), env=None):
        started.append(Live(tmp_path, arguments, launcher, {"TOY_FAULTS": faults} | (env or {})))
        return started[-1]

    yield begin
    for live in started:
        live.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            live.process.wait(10)
        live.process.kill()
        live.journal_path.unlink(missing_ok=True)
