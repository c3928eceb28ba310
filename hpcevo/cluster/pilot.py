"""Samples what a study's runs cost, in a child process that can be stopped in the middle of a long one."""

import multiprocessing
import os
import random
import resource
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from hpcevo.core.errors import InputError
from hpcevo.job.study import Study

MAX_RUNS = 20_000


class Sample(NamedTuple):
    cell: int
    seconds: float
    """Of CPU time."""
    record: dict[str, Any] | None
    """None for a run that was cut off, whose time is then a lower bound."""


@dataclass(frozen=True)
class Pilot:
    samples: list[Sample]
    peak_bytes: int


def _order(missing: Sequence[Sequence[range]]) -> Iterator[tuple[int, int]]:
    """Cells and seeds. The cells are shuffled, so that a pilot which ends early is still a fair sample.

    Each round takes twice the seeds of the one before, as a sweep also shares a cell's set-up among its runs.
    """
    seeds = {cell: chain(*ranges) for cell, ranges in enumerate(missing)}
    cells = random.Random(0).sample(list(seeds), len(seeds))
    for doubling in count():
        batch = [(cell, seed) for cell in cells for seed in islice(seeds[cell], 2**doubling)]
        if not batch:
            return
        yield from batch


def _work(study: Study, runs: Sequence[tuple[int, int]], pipe: Connection) -> None:
    os.dup2(2, 1)  # what a user's algorithm prints is no part of the plan
    runner = study.runner()
    with suppress(KeyboardInterrupt, BrokenPipeError):
        for cell, seed in runs:
            started = time.process_time()
            record = runner.run(cell, seed)
            ended = time.process_time()
            pipe.send((Sample(cell, ended - started, record), ended))


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fly(study: Study, missing: Sequence[Sequence[range]], seconds: float) -> Pilot:
    """Do some of each cell's `missing` seeds on one core, for at most so many seconds."""
    runs = list(islice(_order(missing), MAX_RUNS))
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(study, runs, writer))
    before, accounted, deadline = _children_seconds(), 0.0, time.monotonic() + seconds
    samples: list[Sample] = []
    child.start()
    writer.close()
    try:
        while len(samples) < len(runs) and (left := deadline - time.monotonic()) > 0 and reader.poll(left):
            sample, accounted = reader.recv()
            samples.append(sample)
    except EOFError:
        cell, seed = runs[len(samples)]
        problem = study.manifest.cells[cell].problem
        raise InputError(f"the pilot's process died in the run of {problem} with seed {seed}") from None
    finally:
        child.kill()
        child.join()
    if len(samples) < len(runs):
        samples.append(Sample(runs[len(samples)][0], _children_seconds() - before - accounted, None))
    return Pilot(samples, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
