"""The environment variables of a worker, and so of every program that a run starts."""

import os

# The kernels are told their thread counts, so these hold back only the libraries that would take every core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def worker_environment() -> dict[str, str]:
    """Without the launcher's variables, so that nothing in a worker takes itself for the rank."""
    return {k: v for k, v in os.environ.items() if not k.startswith(("PMI", "OMPI_COMM_"))} | ONE_THREAD
