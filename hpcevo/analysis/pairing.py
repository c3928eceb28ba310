"""Lines up the runs of the cells that are compared, seed by seed."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from hpcevo.analysis.grouping import batches, grouped, numbered
from hpcevo.analysis.measures import Measure
from hpcevo.analysis.runs import FAILED, SOLVED, losses
from hpcevo.analysis.samples import Sample

LARGEST_AVERAGED = 1e300
"""Near the largest float, which serves as a penalty, a difference would overflow."""

Match = tuple[int, ...]
"""The numbers of cells that differ in one factor, with the reference last."""


class Paired(NamedTuple):
    """The runs of some comparisons that have the same shape.

    An array's axes are the comparison, its matches, the cells of a match and the seeds, as far as they apply.
    """

    cells: np.ndarray
    rows: np.ndarray
    """The runs' places in `Runs`."""
    failed: np.ndarray
    present: np.ndarray
    """By match and seed, whether no run failed."""
    losses: np.ndarray
    """The measure, turned so that less is better. A run without a value has infinity."""
    values: np.ndarray
    """The measure. It is NaN where the seed is not present, or the match has no means."""
    has_means: np.ndarray
    """By match, whether its values can be averaged."""
    cut_short: np.ndarray
    """By match, whether one side solved runs beyond the other's limit."""
    maximize: np.ndarray
    """By match, whether more of the measure is better."""


def _limit(sample: Sample) -> float:
    """The cost up to which it is known, of each of the sample's runs, whether it is solved."""
    return math.inf if sample.cap is None or sample.solved.all() else sample.cap


class Pairing:
    def __init__(self, measure: Measure, samples: Sequence[Sample], seeds: range | None = None) -> None:
        """With `seeds`, it lines up only those."""
        self.measure, self.runs, self.timed = measure, measure.runs, measure.timed
        runs, prefixes = measure.runs, [sample.prefix for sample in samples]
        if seeds is not None:
            prefixes = [prefix[(seeds.start <= prefix) & (prefix < seeds.stop)] for prefix in prefixes]
        self._seeds = np.unique(runs.seed)
        self._keys = self._key(runs.cell, runs.seed)
        self._limits = np.array([_limit(sample) for sample in samples])
        self._maximize = np.array([sample.maximize for sample in samples])
        self._prefix_numbers = numbered(prefix.tobytes() for prefix in prefixes)
        self._prefixes = dict(zip(self._prefix_numbers, prefixes, strict=True))

    def _key(self, cells: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """A number for each run, which ascends as `Runs` does."""
        return cells.astype(np.int64) * len(self._seeds) + np.searchsorted(self._seeds, seeds)

    def _paired(self, cells: np.ndarray, seeds: np.ndarray) -> Paired:
        rows = np.searchsorted(self._keys, self._key(cells[..., None], seeds))
        status, maximize = self.runs.status[rows], self._maximize[cells[..., 0]]
        failed = status == FAILED
        present = ~failed.any(axis=2)
        counted = present[:, :, None]
        if self.timed:
            # Beyond the lower of two limits, only one side could solve a run.
            cap = self._limits[cells].min(axis=2)[..., None, None]
            costs = self.measure.values[rows]
            solved = (status == SOLVED) & (costs <= cap)
            loss, values = np.where(solved, costs, np.inf), np.where(solved, costs, cap)
            has_means = (2 * (solved & counted).sum(axis=3) >= counted.sum(axis=3)).all(axis=2)
            cut_short = ((status == SOLVED) & ~solved).any(axis=(2, 3))
        else:
            values = self.measure.values[rows]
            loss = losses(values, maximize[..., None, None])
            has_means = ((np.abs(values) < LARGEST_AVERAGED) | ~counted).all(axis=(2, 3))
            cut_short = np.zeros_like(has_means)
        values = np.where(counted & has_means[..., None, None], values, np.nan)
        return Paired(cells, rows, failed, present, loss, values, has_means, cut_short, maximize)

    def batches(self, comparisons: Sequence[Sequence[Match]]) -> Iterator[tuple[Sequence[int], Paired]]:
        """Some places in `comparisons`, with each one's runs on the seeds that all its cells have reached.

        A comparison that has no such seed is left out.
        """

        @cache
        def shared_seeds(numbers: frozenset[int]) -> bytes:
            seeds = reduce(np.intersect1d, (self._prefixes[number] for number in numbers))
            return seeds.astype(np.int64).tobytes()

        def shape(place: int) -> tuple[int, int, bytes]:
            matches = comparisons[place]
            numbers = frozenset(self._prefix_numbers[cell] for match in matches for cell in match)
            return len(matches), len(matches[0]), shared_seeds(numbers)

        for (matches, cells, shared), places in grouped(range(len(comparisons)), shape).items():
            if shared:
                seeds = np.frombuffer(shared, np.int64)
                for batch in batches(places, matches * cells * len(seeds)):
                    yield batch, self._paired(np.array([comparisons[place] for place in batch]), seeds)
