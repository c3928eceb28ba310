"""The processes that share a sweep: this one alone, or the ranks that a launcher started."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcevo.execute.cores import allowed_cores
from hpcevo.execute.parcel import Parcel


class Host(NamedTuple):
    """Where a rank runs."""

    name: str
    cores: int
    """The rank's share of them."""
    instruction_set: str


def describe_host(cores: int) -> Host:
    from hpcevo.kernels import INSTRUCTION_SET

    return Host(socket.gethostname(), cores, INSTRUCTION_SET)


class Ranks:
    """This process alone. `MpiRanks` has the same interface."""

    rank = 0
    size = 1
    library = ""

    def __init__(self) -> None:
        (self.cores,) = allowed_cores()
        self.hosts = [describe_host(self.cores)]
        """Each rank's; known to rank 0 only."""

    def send(self, rank: int, message: Any) -> None:
        """Send without waiting. Messages go between rank 0 and the others, in order."""
        raise ValueError(f"there is no rank {rank}")

    def receive(self) -> list[Any]:
        """The messages that have arrived."""
        return []

    def pause(self) -> float:
        """How long the caller may wait for other things before it calls `receive` again."""
        return 0.1

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value. This spins, so rank 0 first tells the others that it is coming."""
        return value

    def share(self, parcel: Parcel) -> None:
        """Give a parcel that rank 0 has broadcast its memory, of which each node gets one copy."""

    def meanwhile[T](self, task: Callable[[], T]) -> T:
        """Do something slow without seeming dead to the other ranks."""
        return task()

    def close(self) -> None:
        """Wait until every rank has said all that it has to say."""

    def abort(self, status: int, reason: str) -> None:
        """End all the ranks at once. A process that is alone just goes on."""


def _started_by_shell() -> bool:
    """Whether the shell of `srun --pty`, or a batch script submitted from it, started this process itself.

    It then has the variables of that shell's step, yet is none of its ranks. SLURM_PTY_PORT alone does not
    tell, because the ranks of an srun that is typed into the shell inherit it too.
    """
    if "SLURM_PTY_PORT" not in os.environ:
        return False
    try:
        stat = Path("/proc", os.environ["SLURM_TASK_PID"], "stat").read_bytes()
    except KeyError, OSError:  # this process has outlived the shell
        return True
    _state, parent, group, _session, terminal = map(bytes.decode, stat.rpartition(b")")[2].split()[:5])
    with suppress(OSError):  # some sites hide the processes of other users
        if b".batch]" in Path("/proc", parent, "cmdline").read_bytes():  # as in "slurmstepd: [12.batch]"
            return True
    # Unlike a script, an interactive shell gives each command a process group of its own.
    return int(terminal) != 0 and int(group) != os.getpgrp()


def started_by_mpiexec() -> bool:
    """Whether the launcher is Open MPI's or Hydra, which MPICH and Intel MPI use."""
    return any(name in os.environ for name in ("OMPI_COMM_WORLD_SIZE", "HYDI_CONTROL_FD", "MPI_LOCALNRANKS"))


def launched_size() -> int | None:
    """The ranks that a launcher says it started: 1 without a launcher, and None if it does not say.

    The innermost launcher counts: mpiexec within Slurm starts its own daemons through srun.
    """
    names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"]
    if not started_by_mpiexec():
        if _started_by_shell():
            return 1
        if "PMIX_RANK" in os.environ and os.environ.get("SLURM_MPI_TYPE", "").startswith("pmix"):
            names.remove("PMI_SIZE")  # that of an outer step, such as an interactive shell's
    for name in names:
        if os.environ.get(name, "").isdecimal():
            return int(os.environ[name])
    return None if "PMIX_RANK" in os.environ else 1


def join_ranks() -> Ranks:
    """Every rank calls this. Raises InputError if the launcher and the MPI library do not match."""
    size = launched_size()
    if size == 1:
        return Ranks()
    from hpcevo.execute.mpi import MpiRanks

    return MpiRanks(size)


def leave_ranks() -> None:
    """End MPI for good. The other ranks would spin in MPI_Finalize for as long as rank 0 went on."""
    if (mpi := sys.modules.get("mpi4py.MPI")) and mpi.Is_initialized():
        if mpi.COMM_WORLD.rank:
            # srun ends the ranks that outlive rank 0, and would report that signal in place of its status.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        mpi.Finalize()
