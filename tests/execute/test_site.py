"""A site's variables, bindings and quotas cost no core, and do not reach the programs that a run starts."""

import json
import math
import os
import subprocess
import sys

import pytest

from hpcevo.core.environment import clean_environment, worker_environment
from hpcevo.execute.cores import allowed_cores, cpu_quota
from tests.execute.conftest import LAUNCHERS
from tests.execute.inner_mpiexec import assert_it_ran, write_job

CORES = sorted(os.sched_getaffinity(0))
BINDINGS = [
    {"OMP_PROC_BIND": "true"},
    {"OMP_PLACES": "threads", "OMP_PROC_BIND": "spread"},
    {"OMP_PLACES": f"{{{CORES[-1]}}}"},
    {"GOMP_CPU_AFFINITY": " ".join(map(str, CORES))},
]
WITNESS = """
import json, os
import hpcevo.kernels.searches.gpaes  # it loads OpenMP
from toy import Toy

class Witness(Toy):
    def run(self, streams, observer):
        with open(f"cores-{os.getpid()}", "w") as file:
            json.dump(sorted(os.sched_getaffinity(0)), file)
        return super().run(streams, observer)
"""
SCRIPT = """
import os
import hpcevo.kernels.searches.gpaes
assert len(os.sched_getaffinity(0)) == 1, "OpenMP was to pin this thread"
hpcevo.run("job.toml", output="out")
"""
several_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@pytest.fixture
def workers_cores(tmp_path):
    """Writes a job whose workers note their cores, and reads the notes."""
    (tmp_path / "witness.py").write_text(WITNESS)
    job = f'algorithm = "witness:Witness"\nproblems = ["sphere"]\nseeds = {len(CORES)}\n'
    (tmp_path / "job.toml").write_text(job)
    return lambda: {tuple(json.loads(path.read_text())) for path in tmp_path.glob("cores-*")}


def run_script(directory, variables, launcher=()):
    command = [*launcher, sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=directory, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@several_cores
def test_openmp_binding_costs_the_command_no_core(hpcevo, workers_cores):
    done = hpcevo("run", "job.toml", env=BINDINGS[0])
    assert f"{allowed_cores()[0]} workers" in done.stderr
    assert workers_cores() == {tuple(CORES)}


@several_cores
@pytest.mark.parametrize("binding", BINDINGS, ids=" ".join)
def test_openmp_binding_costs_no_core_in_a_script_that_it_has_pinned(binding, workers_cores, tmp_path):
    assert f"{allowed_cores()[0]} workers" in run_script(tmp_path, binding)
    assert workers_cores() == {tuple(CORES)}


def test_a_users_own_binding_stays(workers_cores, tmp_path):
    assert "1 worker" in run_script(tmp_path, BINDINGS[0], launcher=("taskset", "-c", str(CORES[-1])))
    assert workers_cores() == {(CORES[-1],)}


@several_cores
@pytest.mark.mpi
def test_cores_that_open_mpi_leaves_idle_are_named(hpcevo):
    open_mpi = "Open" in subprocess.check_output(["mpiexec", "--version"], text=True)
    bound = hpcevo("run", "job.toml", "-o", "bound", launcher=("mpiexec", "-n", "1", "--bind-to", "core"))
    assert ("`mpiexec --bind-to none`" in bound.stderr) == open_mpi
    free = hpcevo("run", "job.toml", "-o", "free", launcher=("mpiexec", "-n", "1", "--bind-to", "none"))
    assert "--bind-to" not in free.stderr
    assert f"{allowed_cores()[0]} workers" in free.stderr


@pytest.mark.parametrize(
    ("memberships", "limits", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/user/job", {"user/cpu.max": "300000 100000", "user/job/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "50000"}, 4),
        ("2:cpuset:/\n1:cpu:/a\n0::/", {"cpu/a/cpu.cfs_quota_us": "5", "cpu/a/cpu.cfs_period_us": "10"}, 1),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
        ("", {}, math.inf),
    ],
)
def test_the_cpu_quota(memberships, limits, cores, tmp_path):
    files = {"proc/self/cgroup": memberships} | {f"sys/fs/cgroup/{k}": f"{v}\n" for k, v in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores


def test_a_users_code_sees_settings_but_not_the_launch(monkeypatch):
    launch = {"PMI_RANK", "PMIX_RANK", "OMPI_MCA_ess", "SLURM_NODELIST", "SLURM_JOBID", "KMP_AFFINITY"}
    settings = {"SLURM_CONF", "SLURM_JOB_ID", "SLURM_TMPDIR", "OMPI_MCA_btl", "OMPI_ALLOW_RUN_AS_ROOT"}
    for name in launch | settings:
        monkeypatch.setenv(name, "none")
    assert (launch | settings) & set(worker_environment()) == settings
    with pytest.raises(KeyError), clean_environment():
        names = {line.partition("=")[0] for line in subprocess.check_output(["env"], text=True).splitlines()}
        raise KeyError
    assert (launch | settings) & names == settings
    assert launch <= set(os.environ)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_an_objective_can_start_mpiexec(hpcevo, launcher, tmp_path):
    write_job(tmp_path)
    hpcevo("run", "job.toml", launcher=launcher)
    assert_it_ran(tmp_path)
