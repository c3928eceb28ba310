"""Samples what a study's runs cost, in one worker that can be stopped in the middle of a long run."""

import pickle
import random
import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from hpcevo.core.errors import InputError
from hpcevo.execute.messages import Assignment, Batch, Broken, Report
from hpcevo.execute.set_up import make_set_up
from hpcevo.execute.workers.pool import Pool
from hpcevo.job.study import Study
from hpcevo.store.text import decoded

MAX_RUNS = 20_000
_POLL_SECONDS = 0.02


class PilotRun(NamedTuple):
    cell: int
    seconds: float
    """Of CPU time."""
    record: dict[str, Any] | None
    """None for a run that was cut off, whose time is then a lower bound."""


@dataclass(frozen=True)
class Pilot:
    runs: list[PilotRun]
    peak_bytes: int


def _batches(missing: Sequence[Sequence[range]]) -> Iterator[Batch]:
    """The cells are shuffled, so that a pilot which ends early is still a fair sample.

    Each round takes twice the seeds of the one before, as a sweep also shares a cell's set-up among its runs.
    """
    order = random.Random(0).sample(range(len(missing)), len(missing))
    gaps, allowed = {cell: list(missing[cell]) for cell in order}, MAX_RUNS
    for doubling in count():
        for cell, own in gaps.items():
            if own and allowed:
                seeds = own[0][: min(2**doubling, allowed)]
                own[:1] = filter(None, [own[0][len(seeds) :]])
                allowed -= len(seeds)
                yield Batch(cell, seeds.start, seeds.stop)
        if not allowed or not any(gaps.values()):
            return


def _collect(pool: Pool) -> list[PilotRun]:
    runs = []
    for message in pool.poll(_POLL_SECONDS):
        if isinstance(message, Broken):
            raise InputError(f"a worker cannot start: {message.reason}")
        if isinstance(message, Report):
            records = map(decoded(pickle.loads(message.block)).record, range(message.batch.runs))
            runs += [PilotRun(message.batch.cell, record["cpu_seconds"], record) for record in records]
    return runs


def run_pilot(study: Study, missing: Sequence[Sequence[range]], seconds: float) -> Pilot:
    """Do some of each cell's `missing` seeds on one core, for at most so many seconds."""
    batches, runs, given = _batches(missing), list[PilotRun](), 0
    deadline = None
    with Pool() as pool:
        pool.set_up(range(1), make_set_up(study))
        while deadline is None or time.monotonic() < deadline:
            if given == len(runs):
                if (batch := next(batches, None)) is None:
                    break
                pool.obey(Assignment(0, batch))
                given += batch.runs
            runs += _collect(pool)
            if deadline is None and (runs or pool.runs_in_hand()):  # the worker's start does not count
                deadline = time.monotonic() + seconds
        in_hand = [PilotRun(cell, spent, None) for cell, spent in pool.runs_in_hand()]
        pool.stop()
        while len(pool):
            runs += _collect(pool)
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    if not runs:
        return Pilot([run._replace(seconds=seconds) for run in in_hand], peak_bytes)
    return Pilot(runs + [run for run in in_hand if run.seconds and given > len(runs)], peak_bytes)
