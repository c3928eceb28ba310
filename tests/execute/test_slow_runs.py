import json
import signal

import pytest

from hpcevo.execute.messages import Abandon, Batch, HandBack, Lagging, Report
from hpcevo.execute.scheduler import Scheduler
from hpcevo.execute.watch.slow_runs import SlowRuns
from hpcevo.store import finished_runs
from tests.execute.conftest import LAUNCHERS, stored

RUN = ("run", "job.toml", "-o", "out")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_run_past_the_timeout_fails_alone(hpcevo, tmp_path, launcher):
    faults = {"TOY_FAULTS": "0=hang,20=hog,39=hang"}
    hpcevo(*RUN, "--set", "timeout=1s", env=faults, status=1, launcher=launcher)
    messages = stored(tmp_path / "out", "message")
    assert len(messages) == 40
    ended = {seed: text for seed, text in messages.items() if text}
    assert ended == dict.fromkeys([0, 20, 39], "the run was ended at the timeout of 1.0s")
    assert "3 runs to do" in hpcevo(*RUN, launcher=launcher).stderr


@pytest.mark.parametrize("timeout", ["0", "soon", "-1", "0s"])
def test_a_bad_timeout_is_refused(hpcevo, timeout):
    assert "timeout" in hpcevo(*RUN, "--set", f"timeout={timeout}", status=2).stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_stuck_runs_block_nothing_are_named_and_come_last_on_a_resume(hpcevo, start, launcher):
    workers = 1 if launcher else 2
    live = start("--set", "seeds=300", "--workers", workers, faults="5=hang,9=hog", launcher=launcher)
    live.wait_until(lambda: finished_runs(live.output) == 298)
    assert {run["seed"] for run in json.loads(hpcevo("status", "out", "--json").stdout)["slow"]} == {5, 9}
    assert "seed 9 of problem sphere" in hpcevo("status", "out").stdout
    assert "seed 5 of problem sphere" in live.log.read_text()
    live.process.send_signal(signal.SIGTERM)
    live.end()

    resumed = start("--set", "seeds=310", "--workers", 1)
    assert resumed.end() == 0
    assert set(list(resumed.journal())[-2:]) == {5, 9}
    assert [path.name for path in live.output.iterdir()] == ["results.h5"]


def test_a_run_that_was_merely_in_hand_keeps_its_place(start):
    live = start("--workers", 1, faults="7=hang")
    live.wait_for_seeds(7)
    live.process.send_signal(signal.SIGTERM)
    live.end()
    resumed = start("--workers", 1)
    assert resumed.end() == 0
    assert list(resumed.journal()) == list(range(7, 40))


def lagging(workers, slow_workers, peer_seconds):
    """After one finished peer, each of the first workers has been on one run for 3 s."""
    scheduler, slow = Scheduler([[range(1000)], [range(1000)]], workers), SlowRuns([0, 1])
    slow.note_report(Report(0, Batch(0, 0, 1), peer_seconds, peer_seconds, 0, "", b""))
    for worker in range(slow_workers):
        scheduler.held[worker].append(Batch(0, 10 * worker, 10 * worker + 5))
        slow.note_lagging(Lagging(worker, 0, 10 * worker), now=worker / 10)
    return scheduler, slow


def test_a_slow_run_goes_on_while_half_of_the_workers_are_free():
    scheduler, slow = lagging(4, 2, 0.01)
    assert set(slow.review(scheduler, 1)) == {HandBack(0), HandBack(1)}
    scheduler, slow = lagging(4, 3, 0.01)
    assert list(slow.review(scheduler, 1)) == [Abandon(2, 0, 20), HandBack(1), HandBack(0)]


def test_a_run_is_not_slow_beside_long_peers_or_none():
    scheduler, slow = lagging(2, 1, peer_seconds=1)
    slow.note_lagging(Lagging(1, 1, 0), now=0)
    assert list(slow.review(scheduler, 16)) == []
    assert list(slow.review(scheduler, 1e6)) == [HandBack(0)]
    assert list(slow.seconds) == [(0, 0)]
