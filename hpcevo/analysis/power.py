"""How many seeds it takes to resolve a margin. The observed difference plays no part."""

import numpy as np
from scipy import special

from hpcevo.analysis.intervals import mean_and_error, sizes
from hpcevo.analysis.looks import anytime_threshold

POWER = 0.8
FEWEST_PAIRS = 5
"""Fewer say too little about the spread."""
MOST_SEEDS = 10**9


def _deviation(values: np.ndarray) -> np.ndarray:
    count = sizes(values)
    return np.where(count >= FEWEST_PAIRS, mean_and_error(values)[1] * np.sqrt(count), np.nan)


@np.errstate(all="ignore")
def ratio_spreads(values: np.ndarray, reference: np.ndarray, margin: float) -> np.ndarray:
    """The standard deviations that the two one-sided tests of a ratio meet, if the means are equal."""
    values, reference = (each / mean_and_error(each)[0][..., None] for each in (values, reference))
    return np.stack([_deviation(values - bound * reference) for bound in (1 - margin, 1 + margin)], axis=-1)


def difference_spreads(differences: np.ndarray) -> np.ndarray:
    """The same for a difference."""
    return np.stack([_deviation(differences)] * 2, axis=-1)


@np.errstate(all="ignore")
def seeds_needed(spreads: np.ndarray, margin: float, level: float) -> np.ndarray:
    """For each pair of spreads, the least number at which both anytime tests pass at `level`, or NaN."""

    def enough(counts: np.ndarray) -> np.ndarray:
        needed = anytime_threshold(level, counts)
        misses = special.ndtr(needed[:, None] - margin * np.sqrt(counts)[:, None] / spreads).sum(axis=1)
        return (special.stdtr(counts - 1, -needed) >= 0.5**counts) & (misses <= 1 - POWER)

    too_few, plenty = np.full(len(spreads), 1), np.full(len(spreads), MOST_SEEDS)
    while (plenty - too_few > 1).any():
        middle = (too_few + plenty + 1) // 2
        passed = enough(middle)
        too_few, plenty = np.where(passed, too_few, middle), np.where(passed, middle, plenty)
    return np.where(plenty < MOST_SEEDS, plenty, np.nan)
