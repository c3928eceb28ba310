"""Tests between samples that are paired by seed, and Holm's adjustment of many."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from hpcevo.analysis.intervals import ALPHA, Estimate, mean_and_error, t_quantile


class Result(NamedTuple):
    """An effect, and the unadjusted p-values for there being none and for its lying outside the margin."""

    effect: Estimate
    p: float
    p_equivalence: float | None = None


def _p_positive(contrasts: np.ndarray) -> float:
    """Student's one-sided test that the contrasts have a positive mean.

    The p-value is never below 2⁻ᵏ, the chance that k contrasts all have one sign. Ties and constant contrasts
    shrink the standard error, and would otherwise make a few seeds look conclusive.
    """
    mean, error = mean_and_error(contrasts)
    student = special.stdtr(len(contrasts) - 1, -mean / error) if error else float(mean <= 0)
    return max(float(student), 0.5 ** int(np.count_nonzero(contrasts)))


def _p_nonzero(contrasts: np.ndarray) -> float:
    return min(1.0, 2 * min(_p_positive(contrasts), _p_positive(-contrasts)))


def _p_between(above_lower: np.ndarray, below_upper: np.ndarray) -> float:
    """Two one-sided tests."""
    return max(_p_positive(above_lower), _p_positive(below_upper))


def _contrast_test(contrasts: np.ndarray, bounds: tuple[float, float] | None) -> Result:
    mean, error = mean_and_error(contrasts)
    if len(contrasts) < 2:
        return Result(Estimate(mean), 1.0)
    reach = t_quantile(len(contrasts)) * error
    within = _p_between(contrasts - bounds[0], bounds[1] - contrasts) if bounds else None
    return Result(Estimate(mean, mean - reach, mean + reach), _p_nonzero(contrasts), within)


def difference_test(values: np.ndarray, baseline: np.ndarray, margin: float | None) -> Result:
    """The mean difference from the baseline. It is equivalent within ±`margin`."""
    return _contrast_test(values - baseline, (-margin, margin) if margin else None)


def _fieller(values: np.ndarray, baseline: np.ndarray) -> Estimate:
    """The ratio of means, and all the ratios r at which the t test accepts that values − r·baseline is 0."""
    count, mean = len(values), float(baseline.mean())
    ratio = float(values.mean()) / mean
    if count < 2:
        return Estimate(ratio)
    spread = np.cov(values - ratio * baseline, baseline) * (t_quantile(count) / mean) ** 2 / count
    room = 1 - spread[1, 1]
    if room <= 0:  # the baseline's own interval reaches 0, so the ratio has no bound
        return Estimate(ratio)
    centre = ratio - spread[0, 1] / room
    reach = math.sqrt(spread[0, 1] ** 2 + room * spread[0, 0]) / room
    return Estimate(ratio, max(0.0, float(centre - reach)), float(centre + reach))


def ratio_test(values: np.ndarray, baseline: np.ndarray, margin: float | None) -> Result:
    """The ratio of two means that are not negative. It is equivalent within 1 ± `margin`."""
    effect = _fieller(values, baseline) if baseline.any() else Estimate()
    if len(values) < 2:
        return Result(effect, 1.0)
    within = None
    if margin:
        within = _p_between(values - (1 - margin) * baseline, (1 + margin) * baseline - values)
    return Result(effect, _p_nonzero(values - baseline), within)


def sign_p(won: int, lost: int) -> float:
    """The p-value of the exact two-sided sign test."""
    return min(1.0, 2 * float(special.bdtr(min(won, lost), won + lost, 0.5)))


def sign_test(wins: np.ndarray, losses: np.ndarray) -> Result:
    """The share of seeds won less the share lost, with Bonett and Price's interval, and the exact sign test.

    Where a win is a seed that only one side solved, this is McNemar's test of two success rates.
    """
    count, won, lost = len(wins), int(wins.sum()), int(losses.sum())
    centre = (won - lost) / (count + 2)
    variance = ((won + lost + 2) / (count + 2) - centre**2) / (count + 2)
    reach = float(special.ndtri(1 - ALPHA / 2)) * math.sqrt(variance)
    effect = Estimate((won - lost) / count, max(-1.0, centre - reach), min(1.0, centre + reach))
    return Result(effect, sign_p(won, lost))


def sum_test(
    joint: np.ndarray, singles: Sequence[np.ndarray], baseline: np.ndarray, margin: float | None
) -> Result:
    """The joint difference from the baseline, less the sum of the single ones."""
    return difference_test(joint - baseline, np.subtract(singles, baseline).sum(axis=0), margin)


def product_test(
    joint: np.ndarray, singles: Sequence[np.ndarray], baseline: np.ndarray, margin: float | None
) -> Result:
    """The joint ratio to the baseline over the product of the single ones, by the delta method."""

    def linear_log(values: np.ndarray) -> np.ndarray:
        mean = float(values.mean())
        return math.log(mean) + (values - mean) / mean

    base = linear_log(baseline)
    contrasts = linear_log(joint) - base - sum(linear_log(single) - base for single in singles)
    contrasts[np.abs(contrasts) < 1e-12] = 0  # rounding must not pass for a consistent sign
    bounds = (math.log1p(-margin) if margin < 1 else -700.0, math.log1p(margin)) if margin else None
    result = _contrast_test(contrasts, bounds)
    return result._replace(
        effect=Estimate(*(x if x is None else math.exp(min(x, 700)) for x in result.effect))
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false rejection is at most the level, however the tests depend."""
    order = np.argsort(p_values, kind="stable")
    steps = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted.tolist()
