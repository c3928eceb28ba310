"""Drives the real scheduler with simulated workers, and a master that handles one message at a time."""

import heapq
import random
from dataclasses import dataclass

import numpy as np

from hpcevo.execute.scheduler import LARGEST_BATCH, Scheduler
from hpcevo.execute.workers.worker import FLUSH_SECONDS
from hpcevo.store.gathering import gathers_early
from hpcevo.store.writer import COMMIT_RUNS, COMMIT_SECONDS

LATENCY = 0.02
"""From a report to the next batch, apart from the master's work: both ends poll."""
_DRAWS = 100_000


@dataclass(frozen=True)
class RunCosts:
    commit: float
    """To take one record in and commit it."""
    gather: float
    """For each run, from the last commit until results.h5 is in place and the shards are deleted."""


@dataclass(frozen=True)
class Costs:
    """The master's, in seconds."""

    start: float
    batch: float
    late: RunCosts
    early: RunCosts
    """In a sweep so large that results.h5 is filled at each commit."""


def _running_totals(times, generator):
    return np.cumsum(generator.choice(times, _DRAWS + LARGEST_BATCH)).tolist()


def efficiency(run_times, ranks, seconds, costs):
    """The share of the ranks' time that goes into runs, without and with the final gather.

    `run_times` has a sample for each cell. Each rank has one core, and rank 0's does no runs.
    """
    generator, pick = np.random.default_rng(0), random.Random(0).random
    totals = {
        id(times): _running_totals(times, generator) for times in {id(t): t for t in run_times}.values()
    }
    by_cell = [totals[id(times)] for times in run_times]
    seeds = round(ranks * seconds / sum(np.mean(times) for times in run_times))
    scheduler = Scheduler([[range(seeds)]] * len(run_times), ranks - 1)
    runs_in_all = seeds * len(run_times)
    each = costs.early if gathers_early(ranks - 1, runs_in_all) else costs.late
    free_at = [0.0] * (ranks - 1)
    reports = []
    clock = committed = costs.start
    useful = uncommitted = 0

    def feed(worker):
        nonlocal useful
        for batch in scheduler.feed(worker):
            cell, start, stop = batch
            first = int(pick() * _DRAWS)
            took = by_cell[cell][first + stop - start] - by_cell[cell][first]
            free_at[worker] = max(free_at[worker], clock + LATENCY) + took
            heapq.heappush(reports, (free_at[worker], worker, batch, took))
            useful += took

    for worker in range(ranks - 1):
        clock += costs.batch
        feed(worker)
    while reports:
        sent, worker, batch, took = heapq.heappop(reports)
        runs = batch.runs
        # A long batch also sends records on its timer, and each such message costs as much as a batch.
        clock = max(clock, sent) + costs.batch * min(runs, 1 + took // FLUSH_SECONDS)
        scheduler.report(worker, batch, took)
        feed(worker)
        uncommitted += runs
        if uncommitted >= COMMIT_RUNS or clock > committed + COMMIT_SECONDS or not reports:
            committed = clock = clock + uncommitted * each.commit
            uncommitted = 0
    gathered = clock + runs_in_all * each.gather
    return useful / ranks / clock, useful / ranks / gathered
