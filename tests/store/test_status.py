import json
import time

import pytest

from hpcevo.store import Launch, Reader, Writer
from hpcevo.store import contents as opening
from hpcevo.store.status import read_status
from tests.store.sweeps import block, contents, flip, manifest, run


def status_of(directory):
    with Reader(directory, verify=False) as reader:
        return read_status(reader)


def test_a_live_sweep(tmp_path, hpcevo):
    job = manifest(seeds=50)
    with Writer(tmp_path / "sweep", job, Launch(started=time.time() - 1000)) as writer:
        writer.add(block(job, 0, range(23)))
        writer.add(block(job, 1, [3, 4], failing="ValueError: [bold]\x1b[2Jno"))
        writer.commit()
        shown = hpcevo("status", "sweep").stdout
        facts = json.loads(hpcevo("status", "sweep", "--json").stdout)
    assert "running as process" in shown
    assert "25 of 100 runs (25%)" in shown
    assert "generator minstd, seed 3: ValueError: [bold] [2Jno" in shown
    assert (facts["left"], facts["counts"]["failed"], facts["slurm"]) == (75, 2, None)
    assert (facts["rate"], facts["seconds_left"]) == pytest.approx((0.025, 3000), rel=0.1)
    before = contents(tmp_path)
    assert "to resume    hpcevo run sweep" in hpcevo("status", "sweep").stdout
    assert contents(tmp_path) == before


def test_each_state(tmp_path):
    job = manifest(vary=())
    with Writer(tmp_path, job) as writer:
        assert (status_of(tmp_path).state, status_of(tmp_path).rate) == ("running", None)
    assert status_of(tmp_path).state == "stopped"
    with Writer(tmp_path, job) as writer:
        writer.add(block(job, 0, range(6), failing="no"))
        writer.gather()
    assert status_of(tmp_path).state == "finished with failures"
    run(tmp_path, manifest(seeds=3, vary=()), gather=False)
    assert status_of(tmp_path).counts["failed"] == 3
    run(tmp_path, job)
    assert status_of(tmp_path).state == "complete"
    Writer(tmp_path, manifest(seeds=10**9, vary=())).close()
    run(tmp_path, job)
    assert (status_of(tmp_path).state, status_of(tmp_path).left) == ("incomplete", 0)


def test_directories_without_runs(tmp_path, hpcevo):
    (tmp_path / "queued/slurm").mkdir(parents=True)
    assert "not started" in hpcevo("status", "queued").stdout
    run(tmp_path / "results/study", manifest())
    assert "did you mean results/study?" in hpcevo("status", "results", status=2).stderr
    assert "sweeps beside it: study" in hpcevo("status", "results/stdy", status=2).stderr


def test_runs_that_are_not_gathered_are_not_complete(tmp_path, hpcevo):
    run(tmp_path / "sweep", manifest(seeds=3))
    run(tmp_path / "sweep", manifest(seeds=6), gather=False)
    shown = hpcevo("status", "sweep").stdout
    assert "complete" not in shown
    assert "do not copy it alone" in shown
    assert "to resume    hpcevo run sweep" in shown
    facts = json.loads(hpcevo("status", "sweep", "--json").stdout)
    assert (facts["state"], facts["gathered"], facts["left"]) == ("stopped", False, 0)
    assert run(tmp_path / "sweep", manifest(seeds=6)) == 0
    assert status_of(tmp_path / "sweep").state == "complete"


@pytest.mark.parametrize("position", [100, 2000, -3000, -1])
def test_a_damaged_results_file_is_not_complete_however_large(tmp_path, monkeypatch, position):
    monkeypatch.setattr(opening, "GLANCE_BYTES", 0)
    run(tmp_path, manifest())
    flip(tmp_path / "results.h5", position)
    assert status_of(tmp_path).state == "stopped"
