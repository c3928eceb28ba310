"""Which of the submitting shell's variables reach sbatch, and through it the job."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from submitit.helpers import clean_env

# Slurm's other variables describe the job that this shell may be in, and would bind the new job's ranks.
_SETTINGS = (
    "SBATCH_",
    "SLURM_CONF",
    "SLURM_HINT",
    "SLURM_JWT",
    "SLURM_MPI_TYPE",
    "SLURM_PMIX_DIRECT_",
    "SLURM_PMIX_FENCE",
    "SLURM_PMIX_TIMEOUT",
    "SLURM_PMIX_TMPDIR",
    "SLURM_SACK_SOCKET",
    "SLURM_UMASK",
)
# They stand for options that a profile cannot set either, and that no option of the job's overrides.
_HARMFUL = ("SBATCH_ARRAY_INX", "SBATCH_ERROR", "SBATCH_NO_REQUEUE", "SBATCH_WAIT")
_STEP_PREFIXES = ("PMI_", "PMIX_")
_PMI_SETTINGS = ("PMI_FANOUT", "PMI_TIME", "PMIX_MCA_", "PMIX_INSTALL_PREFIX")


def site_clusters() -> str | None:
    """The clusters that sbatch would choose from."""
    return os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS")


@contextmanager
def only_site_settings(decided: Iterable[str]) -> Iterator[None]:
    """Keep the site's settings in the environment, but for the options that the profile has `decided`."""
    dropped = set(_HARMFUL)
    for option in decided:
        suffix = option.upper().replace("-", "_")
        dropped |= {f"SBATCH_{suffix}", f"SLURM_{suffix}"}
    of_step = []
    if "SLURM_STEP_ID" in os.environ:
        of_step = [
            name
            for name in os.environ
            if name.startswith(_STEP_PREFIXES) and not name.startswith(_PMI_SETTINGS)
        ]
        if os.environ.get("SLURM_MPI_TYPE") == "none":  # how an interactive shell is often started
            dropped.add("SLURM_MPI_TYPE")
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_SETTINGS) and name not in dropped
    }
    with clean_env(of_step):
        os.environ.update(kept)
        yield
