"""A sweep's runs, as the analysis holds them."""

from typing import NamedTuple

import numpy as np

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


def losses(values: np.ndarray, maximize: bool | np.ndarray) -> np.ndarray:
    """The values, turned so that less is better and what is not finite comes last."""
    return np.where(np.isfinite(values), np.where(maximize, -values, values), np.inf)
