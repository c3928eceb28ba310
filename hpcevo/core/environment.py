"""The environment variables that a user's code sees, and so every program that a run starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from hpcevo.core.openmp import BINDING_VARIABLES, undo_binding

# The kernels are told their thread counts, so these hold back only the libraries that would take every core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# The names that start with these describe the sweep's own launch. With them, a program would take itself for
# one of the ranks, and an inner mpiexec would refuse to start, or wait for cores that the sweep holds.
_LAUNCH = (
    *("PMI_", "PMIX_", "MPI_LOCAL", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME"),
    *("HYDI_", "HYDRA_BOOTSTRAP", "HYDRA_HOST_FILE", "HYDRA_LAUNCHER", "HYDRA_RMK"),
    *("I_MPI_HYDRA_", "I_MPI_INFO_", "I_MPI_PMI"),
    *("OMPI_APP_", "OMPI_ARGV", "OMPI_COMM", "OMPI_FILE_", "OMPI_FIRST_", "OMPI_NUM_", "OMPI_UNIVERSE_"),
    *("OMPI_WORLD_", "OMPI_MCA_ess", "OMPI_MCA_initial_wdir", "OMPI_MCA_num_procs", "OMPI_MCA_orte_"),
    *("OMPI_MCA_pmix", "OMPI_MCA_rmaps_", "PRTE_LAUNCHED"),
    *("SLURM_", "SLURMD_", "SRUN_"),
)
# These are settings, or names that programs build paths from. No mpiexec looks at SLURM_JOB_ID.
_KEPT = (
    *("PMIX_MCA_", "PMIX_PREFIX", "PMIX_INSTALL_PREFIX"),
    *("OMPI_MCA_rmaps_base_oversubscribe", "OMPI_MCA_orte_tmpdir_base"),
    *("SLURM_CONF", "SLURM_JOB_ID", "SLURM_JOB_NAME", "SLURM_ARRAY_", "SLURM_SUBMIT_DIR", "SLURM_TMPDIR"),
)


def _hidden(name: str) -> bool:
    return name.startswith(_LAUNCH + BINDING_VARIABLES) and not name.startswith(_KEPT)


def worker_environment() -> dict[str, str]:
    """The variables for a worker that the calling thread is about to start.

    The worker inherits that thread's cores as well, so this first frees the thread from OpenMP's binding.
    """
    undo_binding()
    return {name: value for name, value in os.environ.items() if not _hidden(name)} | ONE_THREAD


@contextmanager
def clean_environment() -> Iterator[None]:
    """Hide from this process what its workers do not see, while it imports or calls a user's code."""
    os.reload_environ()  # MPI sets variables of its own, unseen by Python
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if _hidden(name)}
    try:
        yield
    finally:
        os.environ.update(hidden)
