"""Anytime performance by COCO's conventions: when each run first reaches each of its problem's targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcevo.analysis.anytime_targets import (
    TARGETS,
    Targets,
    points_of,
    problem_numbers,
    read_targets,
    stretches,
    traced_blocks,
)
from hpcevo.analysis.runs import FAILED
from hpcevo.store import Block, Reader

_STEPS = 150


class _Hits(NamedTuple):
    """The moments at which runs reach new targets: those from number `first` up to `end`."""

    run: np.ndarray
    evaluations: np.ndarray
    first: np.ndarray
    end: np.ndarray


def _hits(block: Block, problems: np.ndarray, targets: list[Targets]) -> _Hits:
    """`problems` has each run's place in `targets`."""
    points = points_of(block)
    reached = np.empty(len(points.run), int)
    for problem, own in stretches(problems[points.run]):
        reached[own] = targets[problem].reached(points.fitness[own])
    # Each run counts on from a floor above all that came before, so one running maximum serves them all.
    floor = points.run * TARGETS
    end = np.maximum.accumulate(floor + reached)
    first = np.maximum(np.append(0, end[:-1]), floor)
    new = end > first
    return _Hits(points.run[new], points.evaluations[new], (first - floor)[new], (end - floor)[new])


def run_areas(reader: Reader) -> np.ndarray:
    """For every stored run, the area under its run-time distribution over the logarithm of evaluations.

    It is 1 if the first evaluation reaches every target, and 0 if the run reaches none or fails.
    """
    targets, counted = read_targets(reader)
    of_cell = problem_numbers(reader.manifest)
    # The axis ends after the last evaluation, so that a target which is reached there still counts.
    widths = np.log1p([each.budget for each in targets])
    areas = np.zeros(len(counted))
    for rows, block in traced_blocks(reader):
        problems = of_cell[block["cell"]]
        hits = _hits(block, problems, targets)
        remaining = np.maximum(1 - np.log(hits.evaluations) / widths[problems[hits.run]], 0)
        areas[rows] = np.bincount(hits.run, (hits.end - hits.first) * remaining, len(block)) / TARGETS
    return areas


class RunningTimes(NamedTuple):
    """For each target."""

    expected: np.ndarray
    """The evaluations of all runs, up to the target or their end, over the number that reach it."""
    successes: np.ndarray
    runs: int


@dataclass(frozen=True)
class Anytime:
    """Totals over the runs that count, in a row for each cell. Cells are pooled with equal weights."""

    targets: dict[str, Targets]
    """By problem."""
    steps: np.ndarray
    """Numbers of evaluations, up to the largest budget."""
    runs: np.ndarray
    reached: np.ndarray
    """How many pairs of a run and a target are reached by each step."""
    successes: np.ndarray
    spent: np.ndarray
    """These two have a column for each target."""

    def _mean(self, totals: np.ndarray, cells: Sequence[int]) -> np.ndarray:
        return np.mean(totals[cells] / self.runs[cells, None], axis=0)

    def distribution(self, cells: Sequence[int]) -> np.ndarray:
        """The share of the pairs that are reached by each step. The cells must have runs."""
        return self._mean(self.reached, cells) / TARGETS

    def running_times(self, cells: Sequence[int]) -> RunningTimes:
        """The cells must have runs. A target that none reaches takes infinitely long."""
        rates = self._mean(self.successes, cells)
        expected = np.divide(self._mean(self.spent, cells), rates, np.full(TARGETS, np.inf), where=rates > 0)
        return RunningTimes(expected, self.successes[cells].sum(axis=0), int(self.runs[cells].sum()))


def read_anytime(reader: Reader) -> Anytime:
    """A failed run reaches no target, and costs its problem's whole budget."""
    targets, counted = read_targets(reader)
    of_cell, budgets = problem_numbers(reader.manifest), np.array([each.budget for each in targets])
    steps = np.unique(np.geomspace(1, budgets.max(initial=2), _STEPS).round())
    runs, reached = np.zeros(len(of_cell), int), np.zeros((len(of_cell), len(steps)), int)
    # These hold the change from each target to the next, since a hit covers a range of them.
    successes, spent = np.zeros((len(of_cell), TARGETS + 1), int), np.zeros((len(of_cell), TARGETS + 1))
    for rows, stored in traced_blocks(reader):
        block = stored.take(np.flatnonzero(counted[rows]))
        problems = of_cell[block["cell"]]
        hits = _hits(block, problems, targets)
        cells = block["cell"][hits.run]
        step = np.minimum(np.searchsorted(steps, hits.evaluations), len(steps) - 1)
        np.add.at(runs, block["cell"], 1)
        np.add.at(reached, (cells, step), hits.end - hits.first)
        # A run is charged its whole length for every target, and gets back what follows each hit.
        lengths = np.where(block["status"] == FAILED, budgets[problems], block["evaluations"]).astype(float)
        np.add.at(spent[:, 0], block["cell"], lengths)
        for totals, change in (successes, 1), (spent, hits.evaluations - lengths[hits.run]):
            np.add.at(totals, (cells, hits.first), change)
            np.subtract.at(totals, (cells, hits.end), change)
    for totals in reached, successes, spent:
        np.cumsum(totals, axis=1, out=totals)
    by_problem = dict(zip(reader.manifest.problems, targets, strict=True))
    return Anytime(by_problem, steps, runs, reached, successes[:, :TARGETS], spent[:, :TARGETS])
