"""Scales a pilot up to a whole sweep: its CPU time, its disk space, and an allocation that suits it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean, variance
from tempfile import TemporaryDirectory
from typing import Any

from hpcevo.cluster.pilot import PilotRun
from hpcevo.core.manifest import Manifest
from hpcevo.core.record import failed_record
from hpcevo.store import Block, Writer

TARGET_SECONDS = 3600
MAX_NODES = 64
# With fewer, the last long runs would leave most of the cores idle.
_RUNS_PER_CORE = 10
_CPUS_PER_TASK = 16
_DISK_SAMPLE = 2000


@dataclass(frozen=True)
class Cost:
    seconds: float
    error: float | None
    """The standard error of `seconds`. None if too few runs finished to tell, so that it is a lower bound."""
    longest: float


def estimate_cost(timed: Sequence[PilotRun], runs: Sequence[int]) -> Cost:
    """The CPU time of so many runs of each cell."""
    times: dict[int, list[float]] = defaultdict(list)
    for run in timed:
        seen = times[run.cell]
        # Leaving out the run that was cut off would favour short runs; so would counting it if it is short.
        if run.record or not seen or run.seconds > fmean(seen):
            seen.append(run.seconds)
    means = {cell: fmean(seen) for cell, seen in times.items()}
    typical = fmean(means.values())
    seconds = sum(count * means.get(cell, typical) for cell, count in enumerate(runs))
    longest = max(run.seconds for run in timed)
    if timed[-1].record is None and timed[-1].seconds > sum(s.seconds for s in timed[:-1]):
        return Cost(seconds, None, longest)
    if all(len(times[cell]) >= min(2, count) for cell, count in enumerate(runs)):
        squares = sum(runs[cell] ** 2 * _squared_error(seen, runs[cell]) for cell, seen in times.items())
    else:
        squares = sum(runs) ** 2 * _squared_error([run.seconds for run in timed], sum(runs))
    return Cost(seconds, math.sqrt(squares), longest)


def _squared_error(seen: Sequence[float], population: int) -> float:
    """Of the mean of a sample without replacement."""
    return variance(seen) / len(seen) * (1 - len(seen) / population) if len(seen) > 1 else 0.0


def _stored_bytes(manifest: Manifest, records: Sequence[dict[str, Any]]) -> int:
    with TemporaryDirectory() as scratch, Writer(scratch, manifest) as writer:
        blank = failed_record(manifest.columns, "")  # for the columns of other algorithms
        whole = [blank | record for record in records]
        writer.add(Block.from_records(manifest.columns, 0, range(len(records)), whole))
        writer.gather()
        return writer.layout.results.stat().st_size


def estimate_disk(manifest: Manifest, records: Sequence[dict[str, Any]], runs: int) -> int:
    """The bytes of results.h5 with so many runs like these, measured by storing some."""
    count = max(2, min(runs, max(len(records), _DISK_SAMPLE)))
    fixed = _stored_bytes(manifest, records[:1])
    each = (_stored_bytes(manifest, list(islice(cycle(records), count))) - fixed) / (count - 1)
    return round(fixed + each * (runs - 1))


@dataclass(frozen=True)
class Allocation:
    nodes: int
    tasks_per_node: int
    cpus_per_task: int
    gigabytes: int
    minutes: int
    """The limit to ask for."""
    seconds: float
    """How long the sweep should take."""


def suggest(cost: Cost, runs: int, peak_bytes: int, node_cores: int) -> Allocation:
    """Enough cores to finish in about an hour, as long as they would all be busy."""
    wanted = max(1, min(math.ceil(cost.seconds / TARGET_SECONDS), runs // _RUNS_PER_CORE))
    nodes = min(MAX_NODES, math.ceil(wanted / node_cores))
    cores = min(wanted, node_cores)
    # One node needs no MPI. On more, a few ranks each keep any one rank's workers from waiting for it.
    cpus = cores if nodes == 1 else max(n for n in range(1, _CPUS_PER_TASK + 1) if cores % n == 0)
    seconds = max(cost.seconds / (nodes * cores), cost.longest)
    # The job requeues itself, so a short limit costs little and starts sooner. But a run must fit into it.
    limit = max(min(1.5 * seconds, 4 * 3600), 4 * cost.longest) + 300
    gigabytes = math.ceil((cores + cores // cpus) * peak_bytes * 1.25 / 2**30)
    return Allocation(nodes, cores // cpus, cpus, gigabytes, 10 * math.ceil(limit / 600), seconds)
