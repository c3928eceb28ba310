"""Starts MPI, and refuses a launcher that does not match the library."""

import os
from pathlib import Path
from typing import Any

from hpcevo.core.errors import InputError
from hpcevo.execute.ranks import started_by_mpiexec


def _load() -> Any:
    try:
        import mpi4py

        mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"a launcher started this process, but MPI does not load ({str(error).splitlines()[0]});"
            " load your site's MPI module, or install hpcevo[mpich]"
        ) from None
    return MPI


def _mismatch(symptom: str, library: str) -> InputError:
    if "SLURM_STEP_NUM_TASKS" in os.environ and not started_by_mpiexec():
        plug_in = "pmix" if "Open MPI" in library else "pmi2"
        cure = f"try `srun --mpi={plug_in}` (`srun --mpi=list` shows what this site has)"
    else:
        cure = "use the mpiexec that came with that library"
    return InputError(f"{symptom}: it does not match the library that mpi4py loaded ({library}); {cure}")


def _suit_mpich_wheel(library: str) -> None:
    if "PMIX_RANK" in os.environ and "PMI_SIZE" not in os.environ:  # MPI_Init would abort
        raise _mismatch("the launcher speaks PMIx", library)
    if "SLURM_STEP_NUM_TASKS" in os.environ:
        # Its UCX addresses can overflow a message of srun's pmi2, and MPI_Init then hangs.
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")


def start_mpi(launched: int | None) -> tuple[Any, str]:
    """mpi4py's MPI module and the library's name, if the launcher's processes form one world."""
    mpi = _load()
    library = " ".join(mpi.Get_library_version().strip("\0").splitlines()[0].split(",")[0].split())
    if not mpi.Is_initialized():
        if library.startswith("MPICH") and any(Path(mpi.__file__).parents[1].glob("mpich-*.dist-info")):
            _suit_mpich_wheel(library)
        mpi.Init_thread(mpi.THREAD_SERIALIZED)
    size = mpi.COMM_WORLD.size
    if launched and launched > size:
        raise _mismatch(
            f"the launcher started {launched} processes, but each is a singleton in an MPI world of {size}",
            library,
        )
    return mpi, library
