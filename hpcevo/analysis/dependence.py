"""Tests whether a pooled effect is the same at every level of a factor that it pools."""

import numpy as np

from hpcevo.analysis.paired import ROUNDING, sign_p


@np.errstate(all="ignore")
def dependence_p(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each comparison, a p-value; or NaN if its matches do not have two levels.

    `scores` has the effect by comparison, match and seed. `levels` numbers each match's level, and is
    negative where the factor does not apply. Within a seed, each level's mean score is set against the first
    level's. The least of those p-values is multiplied by their number.
    """
    comparisons, matches = np.nonzero(levels >= 0)
    keys = comparisons * (levels.max() + 1) + levels[comparisons, matches]
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    ordered = scores[comparisons[order], matches[order]]
    means = np.add.reduceat(np.nan_to_num(ordered), starts) / np.add.reduceat(~np.isnan(ordered), starts)
    owners = comparisons[order][starts]
    gaps = means - means[np.searchsorted(owners, owners)]
    least = np.ones(len(levels))
    np.minimum.at(least, owners, sign_p(np.where(np.abs(gaps) < ROUNDING, 0, gaps)))
    tests = np.bincount(owners, minlength=len(levels)) - 1
    return np.where(tests > 0, np.minimum(1, least * tests), np.nan)
