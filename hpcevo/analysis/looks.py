"""Keeps the error rate when a sweep is looked at as it runs, and is extended after its verdicts are seen.

Most of the rate goes to one fixed-size test: that of the sweep's first plan, once it is complete. The rest
goes to a test that is valid at every size at once, and that serves all other looks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from hpcevo.analysis.paired import holm
from hpcevo.store.launch import Launch

FIXED_SHARE = 0.8
ANYTIME_SHARE = 1 - FIXED_SHARE
FEWEST_PLANNED_SEEDS = 6
"""No test can reject with fewer, so such a trial does not use up the fixed-size test."""
_SMALLEST_P = 1e-100


class FirstPlan(NamedTuple):
    """What a sweep asked for before any verdict could be seen."""

    cells: int | None
    """How many of the first cells. None means all."""
    seeds: range


def first_plan(launches: Sequence[Launch]) -> FirstPlan | None:
    for launch in launches:
        if (seeds := launch.job.get("seeds", 0)) >= FEWEST_PLANNED_SEEDS:
            first = launch.job.get("first_seed", 0)
            return FirstPlan(launch.cells or None, range(first, first + seeds))
    return None


@np.errstate(all="ignore")
def anytime_p(p: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """From the two-sided p-value of a fixed-size test, one that holds however often the test is repeated.

    It is 1/E, where E is the Bayes factor of the t statistic with that p-value, under a standard normal
    prior on the standardised effect (Lai 1976). With no effect, the chance that E ever reaches 1/α
    is at most α.
    """
    squared = special.stdtrit(seeds - 1, np.maximum(p, _SMALLEST_P) / 2) ** 2 / (seeds - 1)
    log_e = seeds / 2 * (np.log1p(squared) - np.log1p(squared / (1 + seeds))) - np.log1p(seeds) / 2
    return np.where(log_e > 0, np.exp(-log_e), 1)


@np.errstate(all="ignore")
def anytime_threshold(level: float, seeds: np.ndarray) -> np.ndarray:
    """The t statistic at which `anytime_p` falls to `level`. It is infinite where the seeds are too few."""
    ratio = (np.sqrt(1 + seeds) / level) ** (2 / seeds)
    room = 1 - ratio / (1 + seeds)
    return np.where(room > 0, np.sqrt((seeds - 1) * (ratio - 1) / room), np.inf)


class Evidence(NamedTuple):
    """One hypothesis of a family."""

    p: float
    p_planned: float
    """On the first plan's seeds. It is 1 unless that plan is complete and has this hypothesis."""
    seeds: int
    weight: float


def adjusted(family: Sequence[Evidence], one_sided: bool = False) -> list[float]:
    """Each one's p-value, adjusted for the rest of the family and for all looks.

    What the first plan found stands only for as long as all the seeds so far bear it out.
    """
    if not family:
        return []
    p, p_planned, seeds, weights = np.array(family, float).T
    fixed = np.array(holm(np.maximum(p, p_planned), weights)) / FIXED_SHARE
    two_sided = np.minimum(1, 2 * p) if one_sided else p
    anytime = np.array(holm(anytime_p(two_sided, seeds), weights)) / ANYTIME_SHARE
    return np.minimum(1, np.minimum(fixed, anytime)).tolist()
