"""Slurm's variables in the user's shell, on the real test cluster."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from hpcevo.store import Reader

pytestmark = pytest.mark.slurm

HELD = "[directives]\nhold = true\n"
# Both nodes are this machine, so they must not share memory.
OPEN_MPI = "MPI4PY_LIBMPI=libmpi.so.40 OMPI_MCA_btl=self,tcp"


def ranks(directory):
    with Reader(directory) as reader:
        return reader.launches[-1].ranks


def test_the_profile_beats_sbatch_variables_which_fill_its_gaps(slurm, submit):
    Path("site.toml").write_text(
        f'partition = "debug"\ntime = "2h"\n{HELD}exclusive = false\nmem-per-cpu = 1'
    )
    site = {
        "SBATCH_ACCOUNT": "ours",
        "SBATCH_ARRAY_INX": "1-3",
        "SBATCH_ERROR": "elsewhere",
        "SBATCH_EXCLUSIVE": "exclusive",
        "SBATCH_JOB_NAME": "other",
        "SBATCH_MEM_PER_NODE": "1",
        "SBATCH_NO_REQUEUE": "1",
        "SBATCH_OUTPUT": "elsewhere",
        "SBATCH_PARTITION": "urgent",
        "SBATCH_TIMELIMIT": "5",
        "SBATCH_WAIT": "1",
    }
    shown = slurm.show(submit(env=site))
    log = str(Path("out/slurm/1/log.txt").absolute())
    expected = {"Account": "ours", "JobName": "hpcevo-job", "Partition": "debug", "TimeLimit": "02:00:00"}
    expected |= {"Requeue": "1", "StdOut": log, "StdErr": log, "OverSubscribe": "OK", "MinMemoryCPU": "1M"}
    assert {key: shown.get(key) for key in expected} == expected
    assert "ArrayJobId" not in shown


def test_no_variable_hides_the_job(hpcevo, submit):
    Path("site.toml").write_text(HELD)
    job = submit()
    hiding = {"SQUEUE_PARTITION": "urgent", "SQUEUE_NAMES": "x", "SQUEUE_USERS": "nobody"}
    hiding |= {"SQUEUE_ACCOUNT": "x", "SQUEUE_FORMAT": "%i", "SLURM_CLUSTERS": "other"}
    assert f"job {job} PENDING" in hpcevo("status", "out", env=hiding).stdout
    assert "is PENDING" in submit(env=hiding, status=2).stderr


def test_a_job_is_looked_up_on_the_cluster_that_took_it(hpcevo, submit, shadow):
    """Several clusters need an accounting database, so these two commands are stand-ins."""
    shadow("sbatch", '[[ $* == *--clusters=east,west* ]] && echo "Submitted batch job 7 on cluster west"')
    running = "RUNNING|None|0|UNLIMITED|hpcevo-job|"
    shadow("squeue", f'if [[ $* == *--clusters=west ]]; then echo "{running}"; else "$real" "$@"; fi')
    assert submit(env={"SLURM_CLUSTERS": "east,west"}) == 7
    assert "job 7 RUNNING" in hpcevo("status", "out").stdout
    assert "scancel --clusters=west 7" in submit(status=2).stderr


def test_the_site_s_mpi_type_reaches_the_job_and_a_step_s_variables_do_not(slurm, submit):
    Path("site.toml").write_text('setup = ["env > seen", "exit"]')
    step = {"SLURM_STEP_ID": "0", "SLURM_PTY_PORT": "1", "PMI_SIZE": "6", "PMIX_RANK": "0"}
    slurm.wait(submit(env=step | {"SLURM_MPI_TYPE": "pmix", "PMIX_MCA_gds": "hash"}))
    seen = set(Path("seen").read_text().splitlines())
    assert {"SLURM_MPI_TYPE=pmix", "PMIX_MCA_gds=hash"} <= seen
    assert not seen & {f"{name}={value}" for name, value in step.items()}


def test_a_batch_script_from_an_interactive_shell_is_alone(slurm, gate, monkeypatch):
    for name in ("SLURM_PTY_PORT", "SLURM_STEP_NUM_TASKS", "PMI_SIZE"):
        monkeypatch.setenv(name, "2")
    job = int(slurm("sbatch", "--parsable", "--wrap=hpcevo run job.toml -o out"))
    assert slurm.wait(job) == ("COMPLETED", 0)
    assert ranks("out") == 1


# With pmix, the ranks also inherit the size of an outer step that had pmi2.
@pytest.mark.parametrize(
    ("plugin", "library"), [("pmi2", ""), ("pmix", f"PMI_SIZE=1 {OPEN_MPI}")], ids=["pmi2", "pmix"]
)
def test_an_interactive_shell_is_alone_and_its_srun_is_one_world(slurm, gate, plugin, library):
    if library and not shutil.which("mpiexec.openmpi"):
        pytest.skip("needs Open MPI: apt install openmpi-bin libpmix-dev")
    srun = ["srun", "--nodes=2", "--ntasks=2", f"--mpi={plugin}"]
    Path("typed").write_text(
        "hpcevo run job.toml -o alone\n"
        f"{library} {' '.join(srun)} --overlap hpcevo run job.toml -o together\n"
    )
    # Like a shell that waits for typing, this has job control in the task that has the terminal, and does
    # nothing in the other.
    shell = ["bash", "-c", "if [[ -t 0 ]]; then set -m; source typed &> log.txt; fi; true"]
    keyboard, terminal = pty.openpty()
    try:
        subprocess.run([*srun, "--pty", *shell], stdin=terminal, stdout=terminal, check=True, timeout=120)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert (ranks("alone"), ranks("together")) == (1, 2)
