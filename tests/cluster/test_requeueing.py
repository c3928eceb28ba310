"""When a job is requeued, and when it is over."""

import os
import signal
from pathlib import Path

import pytest

from hpcevo.cluster.slurm import job_state
from hpcevo.cluster.submissions import Submission
from hpcevo.cluster.tally import Tally, conclusion, made_progress
from hpcevo.store import finished_runs

SBATCH_EXAMPLE = Path(__file__).parents[2] / "slurm/sweep.sbatch"
# The test cluster has no cgroups, so this stands for an srun that exits with 1 after an out-of-memory kill.
EXIT_WITH_1 = '"$real" "$@" || exit 1'
BEFORE = Tally(launches=1, finished=10, failed=2)


@pytest.mark.parametrize(
    ("status", "after", "expected"),
    [
        pytest.param(1, Tally(2, 20, 2), "requeue", id="killed in mid-sweep"),
        pytest.param(0, Tally(2, 20, 2), "requeue", id="srun hides a stop"),
        pytest.param(75, Tally(2, 10, 5), "requeue", id="stopped after new timeouts"),
        pytest.param(75, Tally(2, 10, 2), "stay", id="stopped after the same timeouts"),
        pytest.param(1, Tally(2, 10, 9), 1, id="its first runs all failed"),
        pytest.param(1, BEFORE, 1, id="srun could not start"),
        pytest.param(1, Tally(2, 38, 2, settled=True), 1, id="over with failures"),
        pytest.param(137, Tally(2, 38, 2, settled=True), 1, id="killed when over with failures"),
        pytest.param(1, Tally(2, 40, 0, settled=True), 0, id="killed when complete"),
        pytest.param(0, BEFORE, 0, id="nothing to do"),
        pytest.param(2, Tally(2, 20, 2), 2, id="disk full"),
    ],
)
def test_the_store_decides(status, after, expected):
    if final := conclusion(status, BEFORE, after):
        assert final[0] == expected
    else:
        assert made_progress(status, BEFORE, after) == {"requeue": True, "stay": False}[expected]


def test_an_earlier_job_s_complete_sweep_does_not_pass_for_this_one_s():
    earlier = Tally(1, 40, 0, settled=True)
    assert conclusion(1, earlier, earlier)[0] == 1


def test_a_limit_that_was_too_short_earns_one_more_launch(tmp_path):
    submission = Submission(tmp_path, 1)
    submission.folder.mkdir(parents=True)
    assert [submission.note_too_short(minutes) for minutes in (30, 30, 60, 45)] == [True, False, True, False]


@pytest.mark.parametrize(
    ("state", "allocated", "ended"),
    [
        ("SIGNALING", True, False),
        ("RESIZING", True, False),
        ("COMPLETING", False, False),
        ("REQUEUED", False, False),
        ("SPECIAL_EXIT", False, False),
        ("CANCELLED", False, True),
    ],
)
def test_states(shadow, state, allocated, ended):
    shadow("squeue", f"echo '{state}|None|0|1-00:30:00|a|b|'")
    job = job_state("7")
    assert (job.allocated, job.ended, job.minutes, job.name) == (allocated, ended, 1470, "a|b")


@pytest.mark.slurm
@pytest.mark.parametrize("plain", [False, True], ids=["submit", "sweep.sbatch"])
def test_a_kill_that_srun_reports_as_1_is_requeued(slurm, gate, submit, shadow, wait_for, plain):
    shadow("srun", EXIT_WITH_1)
    shadow("squeue", 'set -o pipefail; "$real" "$@" | sed s/RUNNING/SIGNALING/')
    gate.open(10)
    if plain:
        job = int(slurm("sbatch", "--parsable", SBATCH_EXAMPLE, "job.toml", "-o", "out", "--workers", 1))
    else:
        job = submit()
    rank = gate.wait(seed=10)
    wait_for(lambda: finished_runs("out"))
    os.kill(rank, signal.SIGKILL)
    assert slurm.wait(job, restarts=1)[0] == "PENDING"


@pytest.mark.slurm
def test_a_sweep_whose_runs_all_fail_is_not_requeued(slurm, submit):
    job = submit("--set", "parameters.fail_from=0")
    assert slurm.wait(job, restarts=1) == ("FAILED", 1)


@pytest.mark.slurm
def test_a_shortened_launch_that_finishes_no_run_asks_for_longer(slurm, gate, submit):
    Path("site.toml").write_text('time = "12h"\n[directives]\ntime-min = 30')
    gate.open(0)
    job = submit()
    gate.wait(seed=0)
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=40")  # as backfilling does
    slurm("scancel", "--signal=USR2", job)
    assert slurm.wait(job, restarts=1)[0] == "PENDING"
    shown = slurm.show(job)
    assert (shown["TimeLimit"], shown["TimeMin"]) == ("12:00:00", "01:20:00")
