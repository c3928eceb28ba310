"""Estimates what a run would have cost had it been stopped sooner. A record has only its whole CPU time.

Up to the generation at which models decide, a cell's runs cost much the same. What a run took beyond that
is its own, and is shared out over its later generations as the cost of a typical run grows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcevo.algorithms.observer import EARLY_GENERATION
from hpcevo.culling.runs import ProblemRuns

_TINY = 1e-12


@dataclass(frozen=True)
class Curve:
    """The CPU seconds that a typical run has used by some generations, with straight lines between them."""

    generations: np.ndarray
    seconds: np.ndarray
    timed_runs: int = 0

    def __call__(self, generations: ArrayLike) -> np.ndarray:
        return np.interp(np.maximum(generations, 1), self.generations, self.seconds)

    def stages(self, generations: ArrayLike) -> np.ndarray:
        """Its early and its later seconds, along a last axis."""
        early = self(np.minimum(generations, EARLY_GENERATION))
        return np.stack([early, self(generations) - early], axis=-1)


def even_curve(runs: ProblemRuns) -> Curve:
    """On which all generations cost the same."""
    generations = np.maximum(runs.generations, 1)
    ends = np.array([0, generations.max()])
    return Curve(ends, ends * max(runs.cpu_seconds.sum() / generations.sum(), _TINY))


def stage_factors(runs: ProblemRuns, curve: Curve) -> np.ndarray:
    """How much dearer than the curve's each run's two stages were."""
    early, later = curve.stages(runs.generations).T
    typical = early + later
    cells = np.unique(runs.cell, return_inverse=True)[1]
    # A cell with a larger population, say, is dearer throughout.
    of_cells = np.bincount(cells, runs.cpu_seconds) / np.bincount(cells, typical)
    usual = of_cells[cells] * typical.sum() / max(runs.cpu_seconds.sum(), _TINY)
    first = np.minimum(np.where(runs.going, usual, np.inf), runs.cpu_seconds / early)
    return np.column_stack([first, (runs.cpu_seconds - first * early) / np.maximum(later, _TINY)])
