import os
import resource
import signal

import pytest

from hpcevo.store import finished_runs
from tests.execute.conftest import LAUNCHERS, alive, stored, wait_for

RUN = ("run", "job.toml", "-o", "out")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_bad_run_fails_alone_and_a_resume_retries_it(hpcevo, tmp_path, start, launcher):
    faults = "0=raise,1=segfault,70=sys-exit,150=segfault,151=oom,200=overflow,250=fork,299=segfault"
    live = start("--set", "seeds=300", faults=faults, launcher=launcher)
    assert live.end() == 1
    assert "8 runs failed" in live.log.read_text()
    assert len(stored(tmp_path / "out")) == 300
    messages = {seed: text for seed, text in stored(tmp_path / "out", "message").items() if text}
    assert list(messages) == [0, 1, 70, 150, 151, 200, 250, 299]
    assert messages[0].startswith("ZeroDivisionError: division by zero (toy.py")
    assert "Segmentation fault" in messages[150]
    assert "out of memory" in messages[151]
    assert "exited with status 3" in messages[250]

    assert "8 runs to do" in hpcevo(*RUN, "--set", "seeds=300", launcher=launcher).stderr
    assert set(stored(tmp_path / "out").values()) == {"limit"}


def test_a_constructor_that_raises_fails_its_runs(hpcevo):
    done = hpcevo(*RUN, "--set", "algorithm=toy:Unbuildable", "--set", "seeds=9", status=1)
    assert "9 runs failed; the first with ValueError: no such luck" in done.stderr


@pytest.mark.parametrize(
    ("fault", "message"), [("raise ImportError('not here')", "not here"), ("os._exit(9)", "status 9")]
)
def test_workers_that_cannot_start_end_the_sweep(hpcevo, tmp_path, fault, message):
    with (tmp_path / "toy.py").open("a") as file:
        file.write(f"\nif 'typer' not in sys.modules:\n    {fault}\n")
    assert message in hpcevo(*RUN, status=2).stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_runs_lost_to_damage_during_the_sweep_are_redone(start, launcher):
    live = start(faults="39=wait", launcher=launcher)
    live.wait_until(lambda: finished_runs(live.output) == 39)
    max((live.output / "shards").iterdir()).write_bytes(b"damage")
    live.journal_path.with_name("go").touch()
    assert live.end() == 0
    assert len(stored(live.output)) == 40


def test_a_module_that_sweeps_when_it_is_imported_does_not_multiply(hpcevo, tmp_path):
    with (tmp_path / "toy.py").open("a") as file:
        file.write(
            "\nif 'typer' not in sys.modules:\n    import hpcevo\n    hpcevo.run('job.toml', 'other')\n"
        )
    assert "starts a sweep on import" in hpcevo(*RUN, status=2).stderr
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_disk_that_fills_ends_the_sweep_with_a_message(start, launcher):
    live = start("--set", "seeds=100000000", launcher=launcher)
    live.wait_for_seeds(0)
    resource.prlimit(live.journal()[0][1], resource.RLIMIT_FSIZE, (10_000, 10_000))
    assert live.end() == 2
    assert "cannot write to out" in live.log.read_text()
    assert len(stored(live.output)) == finished_runs(live.output)


def test_printing_corrupts_nothing(hpcevo, tmp_path):
    with (tmp_path / "toy.py").open("a") as file:
        file.write("\nprint('chatter on import')\n")
    done = hpcevo(*RUN, env={"TOY_FAULTS": "*=print"})
    assert "chatter" not in done.stdout
    assert done.stderr.count("raw chatter") == 40
    assert stored(tmp_path / "out") == dict.fromkeys(range(40), "limit")


@pytest.mark.mpi
def test_a_dead_rank_ends_the_job(start):
    live = start("--workers", 1, faults="*=hang", launcher=("mpiexec", "-n", "2"))
    live.wait_for_seeds(0, 1)
    os.kill(live.journal()[1][1], signal.SIGKILL)
    assert live.end() != 0


@pytest.mark.mpi
@pytest.mark.parametrize("victim", [0, 1])
def test_under_srun_a_silent_rank_ends_the_job(start, tmp_path, victim):
    # srun lets the others live on when a rank dies. A frozen rank looks the same to them.
    (tmp_path / "sitecustomize.py").write_text("import hpcevo.execute.mpi as m\nm.TICK_SECONDS = 0.15\n")
    env = {"SLURM_STEP_NUM_TASKS": "2", "PYTHONPATH": str(tmp_path)}
    live = start("--workers", 1, faults="*=hang", launcher=("mpiexec", "-n", "2"), env=env)
    live.wait_for_seeds(0, 1)
    rank = live.journal()[victim][1]
    os.kill(rank, signal.SIGSTOP)
    assert live.end() != 0
    wait_for(lambda: not alive(rank))
    assert f"rank {victim} has been silent" in live.log.read_text()
