"""Tests between samples that are paired by seed, and Holm's adjustment of many.

The last axis of an array is the seeds, with NaN for one that is missing, so one call does many tests.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from hpcevo.analysis.intervals import ALPHA, mean_and_error, sizes, t_quantile

ROUNDING = 1e-12
"""A difference below this, between numbers near 1, must not pass for a consistent sign."""
_LARGEST_EXPONENT = 700


class Result(NamedTuple):
    """An effect with its interval, and the unadjusted p-value for there being none."""

    effect: np.ndarray
    p: np.ndarray


@np.errstate(all="ignore")
def _p_positive(contrasts: np.ndarray) -> np.ndarray:
    """Student's one-sided test that the contrasts have a positive mean.

    The p-value is never below 2⁻ᵏ, the chance that k contrasts all have one sign. Ties and constant contrasts
    shrink the standard error, and would otherwise make a few seeds look conclusive.
    """
    mean, error = mean_and_error(contrasts)
    student = np.where(error > 0, special.stdtr(sizes(contrasts) - 1, -mean / error), mean <= 0)
    return np.maximum(student, 0.5 ** (np.abs(contrasts) > 0).sum(axis=-1))


def _p_nonzero(contrasts: np.ndarray) -> np.ndarray:
    return np.minimum(1, 2 * np.minimum(_p_positive(contrasts), _p_positive(-contrasts)))


def _p_between(above_lower: np.ndarray, below_upper: np.ndarray) -> np.ndarray:
    """Two one-sided tests. They need two seeds."""
    p = np.maximum(_p_positive(above_lower), _p_positive(below_upper))
    return np.where(sizes(above_lower) > 1, p, np.nan)


@np.errstate(all="ignore")
def _student_interval(values: np.ndarray) -> np.ndarray:
    mean, error = mean_and_error(values)
    reach = t_quantile(sizes(values)) * error
    return np.stack([mean, mean - reach, mean + reach], axis=-1)


def difference_test(differences: np.ndarray) -> Result:
    """The mean difference, with Student's interval and test."""
    return Result(_student_interval(differences), _p_nonzero(differences))


def p_difference_within(differences: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """The test that the mean difference lies between the bounds."""
    return _p_between(differences - lower, upper - differences)


@np.errstate(all="ignore")
def ratio_test(values: np.ndarray, reference: np.ndarray) -> Result:
    """The ratio of two means that are not negative, with Fieller's interval and Student's test.

    The interval has every ratio r at which the t test accepts that values − r·reference has the mean 0.
    """
    count, total = sizes(values), np.nansum(reference, axis=-1)
    mean, ratio = total / count, np.nansum(values, axis=-1) / total
    residuals, centred = values - ratio[..., None] * reference, reference - mean[..., None]

    def spread(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.nansum(first * second, axis=-1) / (count - 1) / count * (t_quantile(count) / mean) ** 2

    room = 1 - spread(centred, centred)
    room = np.where(room > 0, room, np.nan)  # otherwise the reference may be 0, and the ratio has no bound
    shared = spread(residuals, centred)
    centre, reach = ratio - shared / room, np.sqrt(shared**2 + room * spread(residuals, residuals)) / room
    effect = np.stack([ratio, np.maximum(0, centre - reach), centre + reach], axis=-1)
    return Result(effect, _p_nonzero(values - reference))


def p_ratio_within(values: np.ndarray, reference: np.ndarray, margin: float) -> np.ndarray:
    """The test that the ratio of the means lies within 1 ± `margin`."""
    return _p_between(values - (1 - margin) * reference, (1 + margin) * reference - values)


def _have_one_size(scores: np.ndarray) -> np.ndarray:
    """Whether all but the zeros do, as when each is a single win or loss."""
    magnitudes = np.abs(np.nan_to_num(scores))
    return ((magnitudes == 0) | (magnitudes == magnitudes.max(axis=-1, keepdims=True))).all(axis=-1)


@np.errstate(all="ignore")
def sign_p(scores: np.ndarray) -> np.ndarray:
    """The two-sided test that each seed's score is as likely to have the other sign.

    Where the scores have one size, it is the exact sign test. Otherwise it is the normal approximation to
    the test by sign flips, z = Σs / √Σs², and never below the chance that all signs agree.
    """
    won, lost = (scores > 0).sum(axis=-1), (scores < 0).sum(axis=-1)
    exact = special.bdtr(np.minimum(won, lost), won + lost, 0.5)
    normal = special.ndtr(-np.abs(np.nansum(scores, axis=-1)) / np.sqrt(np.nansum(scores**2, axis=-1)))
    return np.minimum(1, 2 * np.where(_have_one_size(scores), exact, np.maximum(normal, 0.5 ** (won + lost))))


@np.errstate(all="ignore")
def sign_test(scores: np.ndarray) -> Result:
    """The mean of each seed's share won less its share lost.

    The interval is Bonett and Price's where the scores have one size, and otherwise Student's. Where a win is
    a seed that only one side solved, this is McNemar's test of two success rates.
    """
    count, total = sizes(scores), np.nansum(scores, axis=-1)
    # Bonett and Price add one win and one loss.
    size = np.fmax.reduce(np.abs(scores), axis=-1)
    squares = np.nansum(scores**2, axis=-1) + 2 * np.where(size > 0, size, 1) ** 2
    centre = total / (count + 2)
    reach = special.ndtri(1 - ALPHA / 2) * np.sqrt((squares / (count + 2) - centre**2) / (count + 2))
    counted = np.stack([total / count, centre - reach, centre + reach], axis=-1)
    effect = np.where(_have_one_size(scores)[..., None], counted, _student_interval(scores))
    return Result(effect.clip(-1, 1), sign_p(scores))


@np.errstate(all="ignore")
def linear_logs(values: np.ndarray) -> np.ndarray:
    """The delta method's stand-ins for the values: their mean is the logarithm of the values' mean."""
    mean = mean_and_error(values)[0][..., None]
    return np.log(mean) + (values - mean) / mean


def product_test(logs: np.ndarray) -> Result:
    """A product of ratios of means, from the same sum of their `linear_logs`."""
    effect, p = difference_test(np.where(np.abs(logs) < ROUNDING, 0, logs))
    return Result(np.exp(np.minimum(effect, _LARGEST_EXPONENT)), p)


def p_product_within(logs: np.ndarray, margin: float) -> np.ndarray:
    """The test that such a product lies within 1 ± `margin`."""
    lower = math.log1p(-margin) if margin < 1 else -_LARGEST_EXPONENT
    return p_difference_within(logs, lower, math.log1p(margin))


def holm(p_values: np.ndarray, weights: np.ndarray) -> list[float]:
    """Adjusted so that the chance of any false rejection is at most the level, however the tests depend.

    Each test gets a share of the level in proportion to its weight.
    """
    weighted = np.divide(p_values, weights)
    order = np.argsort(weighted, kind="stable")
    remaining = np.cumsum(np.asarray(weights, float)[order][::-1])[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(weighted[order] * remaining), 1)
    return adjusted.tolist()


def pooled(scores: np.ndarray) -> np.ndarray:
    """The mean over the matches, within each seed."""
    by_seed = np.moveaxis(scores, 1, -1)
    return np.nansum(by_seed, axis=-1) / sizes(by_seed)


def pooled_ratio_test(values: np.ndarray) -> tuple[Result, np.ndarray]:
    """From values by comparison, match, cell and seed. With the test come each match's residuals."""
    if values.shape[1] > 1:  # or else the slowest match would decide alone
        scale = mean_and_error(values.mean(axis=2))[0]
        values = values / np.where(scale > 0, scale, 1)[..., None, None]
    ours, theirs = values[:, :, 0], values[:, :, 1]
    result = ratio_test(pooled(ours), pooled(theirs))
    return result, ours - result.effect[:, :1, None] * theirs


def symmetry_p(scores: np.ndarray) -> np.ndarray:
    """Student's test that the scores' mean is 0, or the sign test where that is exact."""
    student = _p_nonzero(np.where(np.abs(scores) < ROUNDING, 0, scores))
    return np.where(_have_one_size(scores), sign_p(scores), student)
