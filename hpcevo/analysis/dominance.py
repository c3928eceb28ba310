"""Compares runs by rank. The effect is Vargha and Delaney's A, the chance of beating the other side.

Arrays have the axes of `Paired`: comparison, match, cell and seed, as far as they apply.
"""

from typing import NamedTuple

import numpy as np

from hpcevo.analysis import paired
from hpcevo.analysis.intervals import mean_and_error, t_quantile


def midranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1 along the last axis, where tied values share the mean of theirs."""
    order = np.argsort(values, axis=-1)
    ordered, count = np.take_along_axis(values, order, axis=-1), values.shape[-1]
    places = np.arange(count)
    differs = ordered[..., 1:] != ordered[..., :-1]
    edge = np.ones((*values.shape[:-1], 1), bool)
    first = np.maximum.accumulate(np.where(np.concatenate([edge, differs], axis=-1), places, 0), axis=-1)
    ends = np.where(np.concatenate([differs, edge], axis=-1), places, count)
    last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2 + 1, axis=-1)
    return ranks


class Scores(NamedTuple):
    """By comparison, match and seed. The mean of either over the seeds is A − ½."""

    gaps: np.ndarray
    """The difference of the two runs' ranks. With no effect, each seed's is as likely to have either sign."""
    influences: np.ndarray
    """Their spread gives A's standard error, whatever the effect (Munzel 1999)."""


def scores(order: np.ndarray) -> Scores:
    """From each run's place in the order, where lower is better."""
    seeds = order.shape[-1]
    joint = midranks(order.reshape(*order.shape[:2], -1)).reshape(order.shape)
    beaten_by = (joint - midranks(order)) / seeds  # the share of the other side that beats each run
    influences = beaten_by[:, :, 1] - beaten_by[:, :, 0]
    gaps = (joint[:, :, 1] - joint[:, :, 0]) / (2 * seeds)
    return Scores(gaps, influences - gaps.mean(axis=-1, keepdims=True))


@np.errstate(all="ignore")
def dominance_test(own: Scores) -> paired.Result:
    """A, averaged over the matches, with the test of the seeds' mean gaps.

    The interval is Wilson's for a share, at the sample size that would give A's standard error.
    """
    _, matches, seeds = own.gaps.shape
    gaps = own.gaps.mean(axis=1)
    share, error = gaps.mean(axis=-1) + 0.5, mean_and_error(own.influences.mean(axis=1))[1]
    unseen = 1 / (2 * seeds * matches)  # or all ties, or all wins, would give an interval of no width
    size = seeds * (share * (1 - share) + unseen) / (seeds * error**2 + unseen)
    pull = t_quantile(np.array(seeds)) ** 2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    effect = np.stack([share, centre - reach, centre + reach], axis=-1).clip(0, 1)
    return paired.Result(effect, paired.symmetry_p(gaps))


def p_within(own: Scores, margin: float) -> np.ndarray:
    """For each match, the test that A lies within `margin` of ½.

    At the margin, at least twice that share of the seeds must differ. The p-value is never below the chance
    of meeting none of those.
    """
    none_met = (1 - 2 * margin) ** own.gaps.shape[-1]
    return np.maximum(paired.p_difference_within(own.influences, -margin, margin), none_met)
