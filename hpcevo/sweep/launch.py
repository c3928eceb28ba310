"""Runs a sweep, alone or as one of a launcher's ranks."""

import traceback
from dataclasses import replace
from importlib import import_module

from hpcevo.errors import InputError
from hpcevo.processes import importing_again
from hpcevo.sweep.ending import CRASH_STATUS, Ending
from hpcevo.sweep.pool import Pool
from hpcevo.sweep.relay import relay
from hpcevo.sweep.request import Request
from hpcevo.sweep.stopping import StopRequest, catch_stops
from hpcevo.sweep.world import World, join_world


class RelayedError(InputError):
    """Rank 0's InputError, as the other ranks raise it."""


def _lead(request: Request, world: World, pool: Pool, stop: StopRequest) -> Ending | InputError:
    # Only rank 0 pays for the grid and h5py, which can take long on a shared file system.
    lead = world.meanwhile(lambda: import_module("hpcevo.sweep.lead"))
    outcome: Ending | InputError
    try:
        outcome = lead.Lead(request, world, pool, stop).run()
    except InputError as error:
        outcome = error
    for rank in range(1, world.size):
        world.send(
            rank, replace(outcome, rank=rank) if isinstance(outcome, Ending) else RelayedError(str(outcome))
        )
    return outcome


def _explain(error: BaseException) -> str:
    if type(error).__module__.startswith("mpi4py"):
        return f"lost contact with another rank ({' '.join(str(error).splitlines()[-1:])})"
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
        world = join_world()
        try:
            pool.resize(min(request.workers or world.cores // (request.threads or 1) or 1, world.cores))
            outcome = relay(world, pool, stop) if world.rank else _lead(request, world, pool, stop)
            pool.resize(0)
            world.close()
        except BaseException as error:
            if world.size > 1:  # the others would wait for this rank for ever
                world.abort(CRASH_STATUS, f"rank {world.rank} {_explain(error)}")
            raise
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
