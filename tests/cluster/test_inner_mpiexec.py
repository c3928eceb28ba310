"""A program that a run starts under Slurm does not wait for the cores that the sweep holds."""

import pytest

from tests.execute.inner_mpiexec import assert_it_ran, write_job

pytestmark = pytest.mark.slurm


def test_an_objective_can_start_mpiexec_under_srun(hpcevo, slurm, tmp_path):
    write_job(tmp_path)
    hpcevo("run", "job.toml", launcher=("srun", "--nodes=2", "--ntasks=2", "--mpi=pmi2"))
    assert_it_ran(tmp_path)
