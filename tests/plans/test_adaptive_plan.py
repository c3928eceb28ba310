import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcevo import load
from hpcevo.store import finished_runs
from tests.execute.conftest import wait_for

HERE = Path(__file__).parent


def climb(directory, name, workers, faults="", launcher=()):
    return subprocess.Popen(
        [*launcher, sys.executable, HERE / "climb.py", name, str(workers)],
        cwd=directory,
        env=os.environ | {"TOY_FAULTS": faults},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    told, log = process.communicate(timeout=120)
    assert process.returncode == 0, log
    return json.loads(told), log


def runs(directory):
    table = load(directory).runs.drop(columns=["cpu_seconds", "solution", "cell"])
    return table.sort_values(["size", "seed"]).to_csv(index=False)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("climb")
    shutil.copy(HERE.parent / "execute/toy.py", path)
    return path


@pytest.fixture(scope="module")
def expected(directory):
    told, _ = finish(climb(directory, "alone", 1))
    assert len(told) == 33 and len({size for size, _ in told}) > 6
    assert finished_runs(directory / "alone") == sum(len(seeds) for _, seeds in told)
    return told, runs(directory / "alone")


@pytest.mark.mpi
def test_it_wants_the_same_runs_whatever_order_they_finish_in(directory, expected):
    told, _ = finish(climb(directory, "ranks", 2, "0=nap,3=nap", ("mpiexec", "-n", "2")))
    assert (told, runs(directory / "ranks")) == expected


def test_it_is_rebuilt_from_the_store_after_a_kill(directory, expected):
    killed = climb(directory, "killed", 2, "6=hang")
    wait_for(lambda: finished_runs(directory / "killed"))
    killed.kill()
    killed.communicate()
    told, log = finish(climb(directory, "killed", 2))
    assert "already stored" in log
    assert (told, runs(directory / "killed")) == expected

    told, log = finish(climb(directory, "killed", 2))
    assert told == expected[0] and "Nothing to do" in log


def test_a_worker_that_replaces_a_crashed_one_gets_the_new_cells(directory):
    told, _ = finish(climb(directory, "crashing", 1, "3=segfault"))
    table = load(directory / "crashing").runs
    assert len(told) == 33 and set(table.seed[table.status == "failed"]) == {3}
