import os
import re
import signal

import pytest

from hpcevo.store import finished_runs
from tests.execute.conftest import LAUNCHERS, stored

MPI = ("mpiexec", "-n", "2")
# By seed 100 batches are long, so that finished runs are waiting in the worker when it hangs.
STUCK = {"faults": "100=hang"}
ALONE = ("--workers", 1, "--set", "seeds=1000")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGHUP"])
def test_a_signal_to_every_process_saves_each_finished_run(start, name):
    live = start(*ALONE, **STUCK)
    live.wait_for_seeds(100)
    os.killpg(live.process.pid, signal.Signals[name])
    assert live.end() == 75
    assert stored(live.output) == dict.fromkeys(range(100), "limit")
    assert f"Stopped by {name} after 100 runs" in live.log.read_text()


def test_workers_ignore_signals(start):
    live = start("--workers", 1, faults="0=wait")
    live.wait_for_seeds(0)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        os.kill(live.journal()[0][0], number)
    live.journal_path.with_name("go").touch()
    assert live.end() == 0
    assert len({worker for worker, _ in live.journal().values()}) == 1


def test_a_worker_that_keeps_the_gil_is_killed(start):
    live = start(*ALONE, faults="1=hog")
    live.wait_for_seeds(1)
    live.process.terminate()
    assert live.end() == 75
    assert stored(live.output) == {0: "limit"}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_time_limit(hpcevo, launcher):
    arguments = ("run", "job.toml", "--max-time", "1s")
    done = hpcevo(*arguments, env={"TOY_FAULTS": "*=hang"}, launcher=launcher, status=75)
    assert "Stopped by the time limit" in done.stderr


@pytest.mark.mpi
@pytest.mark.parametrize("target", ["mpiexec", "rank 1"])
def test_a_signal_stops_all_ranks(start, target):
    live = start(*ALONE, faults="100=hang,900=hang", launcher=MPI)
    live.wait_for_seeds(100, 900)
    os.kill(live.process.pid if target == "mpiexec" else live.journal()[1][1], signal.SIGUSR1)
    assert live.end() == 75
    assert stored(live.output).keys() == live.journal().keys() - {100, 900}


@pytest.mark.mpi
def test_terminating_mpiexec_saves_finished_runs(start):
    live = start(*ALONE, faults="100=hang,900=hang", launcher=MPI)
    live.wait_for_seeds(100, 900)
    live.process.terminate()
    assert live.end() != 0  # Open MPI gives a status of its own
    assert stored(live.output).keys() == live.journal().keys() - {100, 900}


def test_runs_are_committed_behind_a_long_one_and_workers_die_with_their_parent(hpcevo, start):
    live = start("--workers", 1, "--set", "seeds=101", **STUCK)
    live.wait_until(lambda: finished_runs(live.output) == 100 and "100/101" in live.log.read_text())
    live.process.kill()
    assert live.end() == -signal.SIGKILL
    assert re.fullmatch(r"\S+s: 99%, 100/101 runs, \S+/s, \S+ left", live.log.read_text().splitlines()[-1])
    assert "1 run to do" in hpcevo("run", "out").stderr


def test_a_signal_while_the_job_is_being_read(start, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\npathlib.Path('reading').touch()\ntime.sleep(600)\n"
    )
    live = start("--set", "algorithm=slow:Slow")
    live.wait_until((tmp_path / "reading").exists)
    live.process.send_signal(signal.SIGINT)
    assert live.end() == 75
    assert not live.output.exists()
