"""Chooses the runs that count in each cell, and the value that each contributes."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hpcevo.analysis.measures import Measure
from hpcevo.analysis.runs import FAILED, SOLVED
from hpcevo.core.manifest import Cell, Manifest


@dataclass(frozen=True, slots=True)
class Sample:
    """The runs of a cell that count, in the order of their seeds."""

    rows: np.ndarray
    """Their places in `Runs`."""
    seeds: np.ndarray
    solved: np.ndarray
    values: np.ndarray
    """Of what the measure shows."""
    maximize: bool
    """Whether more of the measure is better."""
    cap: float | None
    """The cost that an unsolved run counts for, if the values are costs to solve."""
    prefix: np.ndarray
    """The seeds before the first missing one, with those of failed runs."""
    failed: int
    waiting: int
    """Finished runs that do not count yet, because an earlier seed is missing."""

    def __len__(self) -> int:
        return len(self.rows)


def before_gaps(seeds: np.ndarray, ranges: list[list[int]]) -> np.ndarray:
    """Which of the ascending `seeds` precede the first missing seed of their range.

    The runs that are finished beyond a gap are the quick ones, and would bias every estimate.
    """
    keep = np.zeros(len(seeds), bool)
    for start, stop in ranges:
        first, last = np.searchsorted(seeds, start), np.searchsorted(seeds, stop - 1, side="right")
        keep[first:last] = seeds[first:last] - start == np.arange(last - first)
    return keep


def _is_complete(seeds: np.ndarray, cell: Cell) -> bool:
    if len(cell.seeds) != 1:
        return False
    start, stop = cell.seeds[0]
    return len(seeds) == stop - start and seeds[0] == start and seeds[-1] == stop - 1


def make_samples(manifest: Manifest, measure: Measure, settings: list[int]) -> list[Sample]:
    """A sample for each of the manifest's cells. `settings` numbers those that differ only in generators."""
    runs = measure.runs
    places = np.arange(len(runs.cell), dtype=np.int32 if len(runs.cell) < 2**31 else np.int64)
    starts = np.searchsorted(runs.cell, np.arange(len(manifest.cells) + 1, dtype=runs.cell.dtype)).tolist()
    stored = [slice(*ends) for ends in pairwise(starts)]
    failed, solved = runs.status == FAILED, runs.status == SOLVED
    failures = np.bincount(runs.cell[failed], minlength=len(stored)).tolist()
    # An unsolved run counts as its setting's longest, or else giving up early would look like solving early.
    longest: dict[int, float] = defaultdict(float)
    for setting, rows in zip(settings, stored, strict=True):
        longest[setting] = max(longest[setting], float(measure.values[rows].max(initial=0)))
    samples = []
    columns = manifest.cells, settings, stored, failures, measure.maximize.tolist()
    for cell, setting, rows, failure_count, maximize in zip(*columns, strict=True):
        # Usually every run counts, and a slice then gives views where places would give copies.
        counted: slice | np.ndarray = rows
        prefix, waiting = runs.seed[rows], 0
        if failure_count or not _is_complete(prefix, cell):
            early = before_gaps(prefix, cell.seeds)
            counted = places[rows][early & ~failed[rows]]
            prefix, waiting = prefix[early], int((~early & ~failed[rows]).sum())
        cap, values = None, measure.values[counted]
        if measure.timed:
            cap, values = longest[setting], np.where(solved[counted], values, longest[setting])
        own = places[counted], runs.seed[counted], solved[counted], values
        samples.append(Sample(*own, maximize, cap, prefix, failure_count, waiting))
    return samples
