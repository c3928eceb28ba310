"""Sweeps on a real two-node Slurm."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from hpcevo.store import Reader, finished_runs

pytestmark = pytest.mark.slurm

SRUN = ("srun", "--nodes=2", "--ntasks=2")
SBATCH_EXAMPLE = Path(__file__).parents[2] / "slurm/sweep.sbatch"
_UNINTERRUPTED = []


@pytest.fixture
def uninterrupted(hpcevo, gate, records):
    """The records of job.toml, from one process. They are made once."""
    if not _UNINTERRUPTED:
        hpcevo("run", "job.toml", "-o", "direct", "--workers", 1)
        _UNINTERRUPTED.extend(records("direct"))
    return _UNINTERRUPTED


def log(directory="out", submission=1):
    return Path(directory, "slurm", str(submission), "log.txt").read_text()


def add_to_profile(text):
    Path("site.toml").write_text(text + "\n" + Path("site.toml").read_text())


def test_a_sweep_requeued_twice_in_mid_run_equals_an_uninterrupted_one(
    hpcevo, slurm, gate, submit, records, uninterrupted
):
    gate.open(10)
    job = submit()
    Path("gated.py").write_text("raise SystemExit('edited after submission')")
    Path("job.toml").unlink()
    gate.wait(seed=10)
    # Slurm's own warning, at its next look at the clock.
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=2")
    assert slurm.wait(job, restarts=1)[0] == "PENDING"
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=30")
    assert f"job {job} " in hpcevo("status", "out").stdout
    assert len(records("out")) == 1 + 10
    gate.open(25)
    gate.wait(seed=25)
    slurm("scancel", "--signal=USR2", job)
    assert slurm.wait(job, restarts=2)[0] == "PENDING"
    gate.open(40)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert records("out") == uninterrupted
    assert log().count("and requeued") == 2


@pytest.mark.parametrize("partition", ["debug", "scavenge"], ids=["requeued by Slurm", "only warned"])
def test_a_preempted_sweep_commits_and_comes_back(slurm, gate, submit, records, uninterrupted, partition):
    add_to_profile(f'partition = "{partition}"')
    gate.open(10)
    job = submit()
    gate.wait(seed=10)
    slurm("sbatch", "--partition=urgent", "--nodes=2", "--cpus-per-task=8", "--wrap=true")
    assert slurm.wait(job, restarts=1)[0] == "PENDING"
    assert len(records("out")) > 1
    gate.open(40)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert records("out") == uninterrupted


def test_a_sweep_outlives_a_node(slurm, gate, submit, records, uninterrupted):
    gate.open(10)
    job = submit()
    gate.wait(seed=10)
    slurm("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test")
    try:
        assert slurm.wait(job, restarts=1)[0] == "PENDING"
    finally:
        # This is refused if the node has already come back by itself.
        subprocess.run(["scontrol", "update", "NodeName=n2", "State=RESUME"])
    gate.open(40)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert records("out") == uninterrupted


def test_a_launch_that_finishes_no_run_fails_and_says_why(hpcevo, slurm, gate, submit):
    gate.open(0)
    job = submit()
    gate.wait(seed=0)
    slurm("scancel", "--signal=USR2", job)
    assert slurm.wait(job, restarts=1) == ("FAILED", 75)
    assert "finished no run" in log()
    assert "finished no run" in hpcevo("status", "out").stdout


def test_failed_runs_make_a_failed_job(slurm, submit, records):
    job = submit("--set", "parameters.fail_from=37")
    assert slurm.wait(job, restarts=1) == ("FAILED", 1)
    assert sum("RuntimeError: as asked" in line for line in records("out")) == 3


def test_a_failed_set_up_line_makes_a_failed_job(slurm, submit):
    add_to_profile('setup = ["echo before", "cd /no/such/place", "echo after"]')
    assert slurm.wait(submit()) == ("FAILED", 2)
    assert "set-up failed: cd /no/such/place" in log()
    assert "before" in log() and "after" not in log()


def test_scancel_stops_it_resumably_and_a_running_sweep_is_refused(
    slurm, gate, submit, records, uninterrupted
):
    gate.open(10)
    job = submit()
    gate.wait(seed=10)
    assert f"job {job} is RUNNING" in submit(status=2).stderr
    slurm("scancel", job)
    assert slurm.wait(job, restarts=1)[0] == "CANCELLED"
    assert len(records("out")) > 1
    assert "note" in submit("--set", "parameters.note=changed", status=2).stderr
    gate.open(40)
    assert slurm.wait(submit()) == ("COMPLETED", 0)
    assert records("out") == uninterrupted
    assert sorted(path.name for path in Path("out/slurm").iterdir()) == ["1", "2"]


def test_of_several_submissions_at_once_one_is_queued(hpcevo, slurm, gate):
    Path("site.toml").write_text("[directives]\nhold = true")
    command = ["hpcevo", "submit", "job.toml", "--profile", "site.toml", "-o", "out"]
    racers = [subprocess.Popen(command) for _ in range(3)]
    assert sorted(racer.wait() for racer in racers) == [0, 2, 2]
    assert len(slurm("squeue", "--noheader").splitlines()) == 1
    assert "is PENDING" in hpcevo(*command[1:], status=2).stderr
    assert "PENDING (JobHeldUser)" in hpcevo("status", "out").stdout


def test_a_job_that_slurm_refuses_leaves_nothing(submit):
    add_to_profile('partition = "nowhere"')
    assert "nowhere" in submit(output="new/out", status=2).stderr
    assert not Path("new").exists()


def test_a_dead_rank_ends_the_launch_and_the_next_one_completes(
    hpcevo, slurm, gate, submit, records, uninterrupted, wait_for
):
    gate.open(10)
    job = submit()
    rank = gate.wait(seed=10)
    wait_for(lambda: finished_runs("out"))
    os.kill(rank, signal.SIGKILL)
    assert slurm.wait(job, restarts=1)[0] == "PENDING"
    assert "a rank or node died" in log()
    gate.open(40)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert records("out") == uninterrupted


def test_odd_characters_stay_text(slurm, submit, records):
    odd = "a b'c\"d $(touch ran) `touch ran`; #%j %A é*"
    job = submit("--set", f"parameters.note='''{odd}'''", output=odd)
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert odd.replace('"', '""') in records(odd)[1]
    assert "complete" in log(odd)
    assert not list(Path().rglob("ran"))


def test_submitting_from_inside_another_job_and_without_a_profile_key(slurm, gate, records, uninterrupted):
    Path("site.toml").write_text("")
    command = ("hpcevo", "submit", "job.toml", "--profile", "site.toml", "-o", "out")
    job = int(slurm("salloc", "--nodes=2", "--ntasks=6", *command))
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert slurm.show(job)["NumTasks"] == "1"
    assert records("out") == uninterrupted


def test_the_plain_batch_script_requeues_while_it_makes_progress(slurm, gate, records):
    gate.open(10)
    job = int(slurm("sbatch", "--parsable", SBATCH_EXAMPLE, "job.toml", "-o", "out", "--workers", 1))
    gate.wait(seed=10)
    slurm("scancel", "--signal=USR2", job)
    assert slurm.wait(job, restarts=1)[0] == "PENDING"
    gate.open(0)
    gate.wait(seed=10)
    slurm("scancel", "--signal=USR2", job)
    assert slurm.wait(job, restarts=2) == ("FAILED", 75)
    assert "finished no run" in Path(f"slurm-{job}.out").read_text()


def test_srun_gives_the_same_records_as_one_process(hpcevo, slurm, records):
    small = ("run", "quickstart", "--set", "seeds=2", "--workers", 1)
    hpcevo(*small, "-o", "direct")
    hpcevo(*small, "-o", "out", launcher=(*SRUN, "--mpi=pmi2"))
    assert records("out") == records("direct")


def test_the_site_s_open_mpi_works_through_pmix(slurm, gate, submit, records, uninterrupted):
    if not shutil.which("mpiexec.openmpi"):
        pytest.skip("needs Open MPI: apt install openmpi-bin libpmix-dev")
    # Both nodes are this machine, so they must not share memory.
    setup = "export MPI4PY_LIBMPI=libmpi.so.40 OMPI_MCA_btl=self,tcp"
    Path("site.toml").write_text(f'nodes = 2\nmpi = "pmix"\nsetup = "{setup}"')
    assert slurm.wait(submit()) == ("COMPLETED", 0)
    assert records("out") == uninterrupted
    with Reader("out") as reader:
        assert reader.launches[-1].ranks == 2 and "Open MPI" in reader.launches[-1].versions["mpi"]


def test_a_dead_rank_does_not_hang_a_bare_srun(slurm, gate):
    gate.open(0)
    with subprocess.Popen([*SRUN, "--mpi=pmi2", "hpcevo", "run", "job.toml", "-o", "out"]) as launch:
        os.kill(gate.wait(seed=0), signal.SIGKILL)
        try:
            assert launch.wait(timeout=90) not in (0, 1)
        finally:
            launch.terminate()


def test_singletons_under_srun_are_refused(hpcevo, slurm, gate):
    done = hpcevo("run", "job.toml", "-o", "out", launcher=(*SRUN, "--mpi=none"), status=2)
    assert "--mpi=" in done.stderr
    assert not Path("out").exists()
