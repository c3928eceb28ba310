"""Chooses the runs that count in each cell, and the value that each contributes."""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hpcevo.core.manifest import Cell, Manifest
from hpcevo.core.record import STATUSES

SOLVED, CULLED, FAILED = (STATUSES.index(status) for status in ("solved", "culled", "failed"))


class Runs(NamedTuple):
    """The columns that statistics need, by cell and then seed. `status` is a place in STATUSES."""

    cell: np.ndarray
    seed: np.ndarray
    status: np.ndarray
    generations: np.ndarray
    evaluations: np.ndarray
    best_fitness: np.ndarray


@dataclass(frozen=True)
class Sample:
    """The runs of a cell that count, in the order of their seeds."""

    rows: np.ndarray
    """Their places in `Runs`."""
    seeds: np.ndarray
    solved: np.ndarray
    values: np.ndarray
    """The measure."""
    cap: float | None
    """The generations that an unsolved run counts for, if those are the measure."""
    failed_seeds: np.ndarray
    waiting: int
    """Finished runs that do not count yet, because an earlier seed is missing."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def failed(self) -> int:
        return len(self.failed_seeds)


def setting(cell: Cell) -> tuple[str, str, str]:
    """What cells must share to be compared: the algorithm, the problem and all parameters."""
    return cell.algorithm, cell.problem, json.dumps(cell.parameters, sort_keys=True)


def before_gaps(seeds: np.ndarray, ranges: list[list[int]]) -> np.ndarray:
    """Which of the ascending `seeds` precede the first missing seed of their range.

    The runs that are finished beyond a gap are the quick ones, and would bias every estimate.
    """
    keep = np.zeros(len(seeds), bool)
    for start, stop in ranges:
        first, last = np.searchsorted(seeds, start), np.searchsorted(seeds, stop - 1, side="right")
        keep[first:last] = seeds[first:last] - start == np.arange(last - first)
    return keep


def make_samples(manifest: Manifest, runs: Runs) -> list[Sample]:
    """A sample for each of the manifest's cells."""
    places = np.arange(len(runs.cell), dtype=np.int32 if len(runs.cell) < 2**31 else np.int64)
    starts = np.searchsorted(runs.cell, np.arange(len(manifest.cells) + 1, dtype=runs.cell.dtype))
    stored = [slice(*ends) for ends in pairwise(starts)]
    # An unsolved run counts as its setting's longest, or else giving up early would look like solving early.
    longest: dict[tuple[str, str, str], float] = defaultdict(float)
    for cell, rows in zip(manifest.cells, stored, strict=True):
        longest[setting(cell)] = max(longest[setting(cell)], float(runs.generations[rows].max(initial=0)))
    samples = []
    for cell, rows in zip(manifest.cells, stored, strict=True):
        failed = runs.status[rows] == FAILED
        prefix = before_gaps(runs.seed[rows], cell.seeds)
        # Usually every run counts, and a slice then gives views where places would give copies.
        counted = rows if (prefix & ~failed).all() else places[rows][prefix & ~failed]
        solved = runs.status[counted] == SOLVED
        cap = longest[setting(cell)] if manifest.measure == "generations" else None
        values = (
            runs.best_fitness[counted] if cap is None else np.where(solved, runs.generations[counted], cap)
        )
        waiting = int((~prefix & ~failed).sum())
        seeds, failed_seeds = runs.seed[counted], runs.seed[rows][failed]
        samples.append(Sample(places[counted], seeds, solved, values, cap, failed_seeds, waiting))
    return samples


def pair(*samples: Sample) -> list[np.ndarray]:
    """For each sample, the places of the seeds that all of them have."""
    common = samples[0].seeds
    for sample in samples[1:]:
        if not np.array_equal(common, sample.seeds):
            common = np.intersect1d(common, sample.seeds, assume_unique=True)
    return [np.searchsorted(sample.seeds, common) for sample in samples]
