"""Runs a sweep, alone or as one of a launcher's ranks."""

import traceback
from dataclasses import replace
from importlib import import_module

from hpcevo.core.errors import InputError
from hpcevo.core.processes import importing_again
from hpcevo.execute.ending import CRASH_STATUS, Ending
from hpcevo.execute.ranks import Ranks, join_ranks
from hpcevo.execute.relay import relay
from hpcevo.execute.request import Request
from hpcevo.execute.stopping import StopRequest, catch_stops
from hpcevo.execute.workers.pool import Pool


class RelayedError(InputError):
    """Rank 0's InputError, as the other ranks raise it."""


def _be_master(request: Request, ranks: Ranks, pool: Pool, stop: StopRequest) -> Ending | InputError:
    # Only rank 0 pays for the grid and h5py, which can take long on a shared file system.
    master = ranks.meanwhile(lambda: import_module("hpcevo.execute.master"))
    outcome: Ending | InputError
    try:
        outcome = master.Master(request, ranks, pool, stop).run()
    except InputError as error:
        outcome = error
    for rank in range(1, ranks.size):
        ranks.send(
            rank, replace(outcome, rank=rank) if isinstance(outcome, Ending) else RelayedError(str(outcome))
        )
    return outcome


def _explain(error: BaseException) -> str:
    if type(error).__module__.startswith("mpi4py"):
        return f"lost contact with another rank ({' '.join(str(error).splitlines()[-1:])})"
    if isinstance(error, MemoryError):
        return "ran out of memory"
    traceback.print_exception(error)
    return "met an unexpected error"


def run_sweep(request: Request) -> Ending:
    """Run or resume. Under a launcher every rank calls this, and all return or raise alike."""
    if importing_again.is_set():  # each worker would start workers that did the same
        raise InputError(
            'a module of the job starts a sweep on import; put that under `if __name__ == "__main__"`'
        )
    with catch_stops(request.max_time) as stop, Pool() as pool:
        pool.resize(1)  # it starts up while MPI does
        ranks = join_ranks()
        try:
            pool.resize(min(request.workers or ranks.cores // (request.threads or 1) or 1, ranks.cores))
            outcome = relay(ranks, pool, stop) if ranks.rank else _be_master(request, ranks, pool, stop)
            pool.resize(0)
            ranks.close()
        except BaseException as error:
            if ranks.size > 1:  # the others would wait for this rank for ever
                ranks.abort(CRASH_STATUS, f"rank {ranks.rank} {_explain(error)}")
            raise
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
