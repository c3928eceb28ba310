"""Gives each run its value under a measure, and its place in the order from best to worst."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpcevo.analysis.runs import FAILED, SOLVED, Runs, losses
from hpcevo.core.manifest import Manifest
from hpcevo.core.measures import ANYTIME, DOMINANCE

DOMINANCE_MARGIN = 0.06
"""Vargha and Delaney call an effect small once A is this far from 0.5."""
COST_MARGIN = 0.15

ValueReader = Callable[[str], np.ndarray]
"""Gives each run's value of a measure that `Runs` does not hold."""


@dataclass(frozen=True)
class Measure:
    name: str
    shown: str
    """What cells' means are of. It is the name, except that dominance has no mean of its own."""
    timed: bool
    """Whether that is a cost to solve, which an unsolved run has only a lower bound of."""
    values: np.ndarray
    """Of what is shown, for each run."""
    maximize: np.ndarray
    """For each cell, whether more of what is shown is better."""
    margin: float | None
    runs: Runs
    maximizes_fitness: np.ndarray
    """For each cell."""

    @property
    def is_dominance(self) -> bool:
        return self.name == DOMINANCE

    @cached_property
    def order(self) -> np.ndarray:
        """A rank for each run, which is lower for a better one and equal for a tie. Failed runs are last.

        It compares runs of one problem.
        """
        runs, solved = self.runs, self.runs.status == SOLVED
        if self.is_dominance:
            fitness = losses(runs.best_fitness, self.maximizes_fitness[runs.cell])
            tier, within = np.where(solved, 0, 1), np.where(solved, runs.evaluations, fitness)
        elif self.timed:
            tier, within = np.where(solved, 0, 1), np.where(solved, self.values, 0)
        else:
            tier, within = np.zeros(len(solved), int), losses(self.values, self.maximize[runs.cell])
        failed = runs.status == FAILED
        ranks = np.unique(np.where(failed, 0, within), return_inverse=True)[1]
        return np.where(failed, 2, tier) * len(ranks) + ranks


def make_measure(manifest: Manifest, runs: Runs, name: str, read_values: ValueReader) -> Measure:
    """The job's margin is in the units of the job's measure, so another measure does not get it."""
    mostly_solved = 2 * np.count_nonzero(runs.status == SOLVED) > np.count_nonzero(runs.status != FAILED)
    shown = name
    if name == DOMINANCE:
        shown = "evaluations" if mostly_solved else "best_fitness"
    timed = shown in ("generations", "evaluations") or (shown == "cpu_seconds" and mostly_solved)
    values = (
        getattr(runs, shown)
        if shown in ("generations", "evaluations", "best_fitness")
        else read_values(shown)
    )
    maximizes_fitness = np.array([manifest.problems[cell.problem].maximize for cell in manifest.cells], bool)
    maximize = (
        maximizes_fitness if shown == "best_fitness" else np.full(len(manifest.cells), shown == ANYTIME)
    )
    margin = manifest.margin if name == manifest.measure else None
    if margin is None and name == DOMINANCE:
        margin = DOMINANCE_MARGIN
    elif margin is None and timed:
        margin = COST_MARGIN
    return Measure(name, shown, bool(timed), values, maximize, margin, runs, maximizes_fitness)
