"""An objective that starts an MPI program of its own, once in each process that calls it."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

JOB = """
algorithm = "deps"
seeds = 2
problems = [{ name = "solver", function = "inner_mpiexec:cost", bounds = [[-1, 1]] }]
parameters = { max_generations = 1 }
"""
PROGRAM = "from mpi4py import MPI; assert MPI.COMM_WORLD.allreduce(1) == 2"


@functools.cache
def solve():
    subprocess.run(["mpiexec", "-n", "2", sys.executable, "-c", PROGRAM], check=True, timeout=60)
    Path(f"solved-{os.getpid()}").touch()


def cost(x):
    solve()
    return float(x @ x)


def write_job(directory):
    shutil.copy(__file__, directory)
    (directory / "job.toml").write_text(JOB)


def assert_it_ran(directory):
    """In the master, which tries the objective first, and in a worker."""
    assert len(list(directory.glob("solved-*"))) >= 2
