import os
import pty
import re
import subprocess
from contextlib import suppress
from importlib.metadata import distributions

import h5py
import pytest

from hpcevo.store import Reader
from tests.execute.conftest import LAUNCHERS, stored

RUN = ("run", "job.toml", "-o", "out")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_sweep_uses_its_workers_and_extends(hpcevo, tmp_path, start, launcher):
    live = start("--workers", 2, "--set", "first_seed=5", faults="*=nap", launcher=launcher)
    assert live.end() == 0
    workers, ranks = map(set, zip(*live.journal().values(), strict=True))
    assert (len(workers), len(ranks)) == ((4, 2) if launcher else (2, 1))
    assert stored(tmp_path / "out") == dict.fromkeys(range(5, 45), "limit")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["results.h5"]

    done = hpcevo("run", "out", "--set", "seeds=50", launcher=launcher)
    assert "10 runs to do (40 already stored)" in done.stderr
    assert done.stderr.count("Results are in out") == 1
    assert "sphere" in done.stdout
    with Reader(tmp_path / "out") as reader:
        assert [(launch.runs, launch.ranks) for launch in reader.launches] == [
            (40, len(ranks)),
            (10, len(ranks)),
        ]


def test_a_finished_sweep_is_left_alone(hpcevo, tmp_path):
    hpcevo("run", "job.toml")
    before = (tmp_path / "results/job/results.h5").read_bytes()
    assert "Nothing to do" in hpcevo("run", "job.toml").stderr
    assert (tmp_path / "results/job/results.h5").read_bytes() == before


def test_a_swept_parameter_may_be_named_like_a_column(hpcevo, tmp_path):
    hpcevo(*RUN, "--set", "seeds=1", "--set", "sweep.generations=3,4", "--set", "sweep.size=[7]")
    with h5py.File(tmp_path / "out/results.h5") as file:
        columns = [
            file["runs"][name][:].tolist() for name in ("parameter_generations", "generations", "size")
        ]
    assert columns == [[3, 4], [3, 4], [7, 7]]


def test_workers_start_light(hpcevo, tmp_path):
    hpcevo(*RUN, "--set", "algorithm=toy:Nosy", "--set", "seeds=1")
    modules = set(stored(tmp_path / "out", "solution")[0].split())
    assert "numpy" in modules
    assert not modules & {"pandas", "scipy", "matplotlib", "pydantic", "h5py", "mpi4py", "rich", "typer"}
    assert stored(tmp_path / "out", "evaluations")[0] == 2, "a library has started threads of its own"


@pytest.mark.mpi
def test_other_ranks_start_light(hpcevo, tmp_path):
    (tmp_path / "rank.py").write_text(
        "import sys, pathlib, hpcevo.cli\n"
        "try:\n    hpcevo.cli.main()\n"
        "finally:\n    pathlib.Path(f'modules-{\"h5py\" in sys.modules}').write_text(' '.join(sys.modules))\n"
    )
    subprocess.run(["mpiexec", "-n", "2", "python", "rank.py", *RUN], cwd=tmp_path, check=True, timeout=180)
    modules = set((tmp_path / "modules-False").read_text().split())
    assert "mpi4py.MPI" in modules
    assert not modules & {"pandas", "scipy", "matplotlib"}


def test_no_mpi_library_is_needed_without_a_launcher(hpcevo):
    missing = {"MPI4PY_LIBMPI": "/nowhere/libmpi.so"}
    hpcevo(*RUN, env=missing | {"SLURM_NTASKS": "4"})
    assert "MPI does not load" in hpcevo(*RUN, env=missing | {"PMI_SIZE": "2"}, status=2).stderr


@pytest.mark.mpi
def test_singletons_are_refused(hpcevo, tmp_path):
    done = hpcevo(*RUN, env={"SLURM_STEP_NUM_TASKS": "4"}, status=2)
    assert re.search("started 4 processes.*singleton.*srun --mpi=pmi", done.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not any(distributions(name="mpich")), reason="the mpich wheel is not installed")
def test_the_mpich_wheel_under_a_pmix_launcher_is_refused(hpcevo):
    done = hpcevo(*RUN, env={"OMPI_COMM_WORLD_SIZE": "2", "PMIX_RANK": "0"}, status=2)
    assert "use the mpiexec that came with that library" in done.stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_bad_input_is_reported_once_and_nothing_is_written(hpcevo, tmp_path, launcher):
    done = hpcevo(*RUN, "--set", "parameters.sise=3", launcher=launcher, status=2)
    assert done.stderr.count("did you mean 'size'") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("option", "value"), [("workers", 0), ("threads", 10**6), ("max-time", 90)])
def test_bad_options(hpcevo, option, value):
    assert option in hpcevo(*RUN, f"--{option}", value, status=2).stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_terminal_gets_a_bar(tmp_path, launcher):
    ours, theirs = pty.openpty()
    command = [*launcher, "hpcevo", *RUN]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert re.search("━.*/40 runs", shown.decode())
