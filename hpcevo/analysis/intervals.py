"""Estimates from single samples, with their 95% intervals.

The last axis of an array holds one sample, with NaN for a missing value, so one call serves many samples.
An interval is an array whose last axis has the value, the lower bound and the upper bound.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

ALPHA = 0.05


class Estimate(NamedTuple):
    """A value and its interval. Whatever the data cannot give is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def optional(values: np.ndarray) -> list:
    """As a list, with None for what is not finite."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def estimates(intervals: np.ndarray) -> list[Estimate]:
    return [Estimate(*interval) for interval in optional(intervals)]


def sizes(values: np.ndarray) -> np.ndarray:
    return (~np.isnan(values)).sum(axis=-1)


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.fmin.reduce(values, axis=-1, initial=np.nan), np.fmax.reduce(values, axis=-1, initial=np.nan)


def t_quantile(count: np.ndarray) -> np.ndarray:
    """The multiple of the standard error that a two-sided interval from `count` values spans."""
    return special.stdtrit(count - 1, 1 - ALPHA / 2)


@np.errstate(all="ignore")
def mean_and_error(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its standard error, which is exactly 0 if all the values are equal."""
    count, (least, most) = sizes(values), _extremes(values)
    # Fitness spans 1e-300 to 1e300, where squares vanish or overflow. A power of two scales without rounding.
    scale = np.ldexp(0.5, np.frexp(np.maximum(-least, most))[1])
    scaled = values / scale[..., None]
    mean = np.nansum(scaled, axis=-1) / count
    error = np.sqrt(np.nansum((scaled - mean[..., None]) ** 2, axis=-1) / (count - 1) / count)
    return np.where(least == most, least, mean * scale), np.where(least == most, 0, error * scale)


@np.errstate(all="ignore")
def mean_interval(values: np.ndarray) -> np.ndarray:
    """The mean, with Student's interval corrected for skew by Hall's cubic transformation."""
    count, (least, most), (mean, error) = sizes(values), _extremes(values), mean_and_error(values)
    halves = values / 2 - mean[..., None] / 2  # whole differences could overflow
    scores = halves / error[..., None] * (2 / np.sqrt(count))[..., None]
    skew = np.nansum(scores * scores * scores, axis=-1) * count / (count - 1) / (count - 2)
    bend = np.where(count > 2, skew / (6 * np.sqrt(count)), 0)

    def bound(quantile: np.ndarray) -> np.ndarray:
        # The inverse of t + 2·bend·t² + 4/3·bend²·t³ + bend, in a form that stays exact as the skew vanishes.
        root = np.cbrt(1 + 6 * bend * (quantile - bend))
        return mean - error * 3 * (quantile - bend) / (root * root + root + 1)

    # A handful of values says little about skew, so the correction alone never reaches beyond them.
    quantile = t_quantile(count)
    low = np.maximum(bound(quantile), np.minimum(least, mean - quantile * error))
    high = np.minimum(bound(-quantile), np.maximum(most, mean + quantile * error))
    return np.stack([mean, low, high], axis=-1)


@np.errstate(all="ignore")
def share_interval(hits: np.ndarray, count: int) -> np.ndarray:
    """A share, with Clopper and Pearson's exact interval."""
    if not count:
        return np.full((*hits.shape, 3), np.nan)
    low = np.where(hits > 0, special.betaincinv(hits, count - hits + 1, ALPHA / 2), 0)
    high = np.where(hits < count, special.betaincinv(hits + 1, count - hits, 1 - ALPHA / 2), 1)
    return np.stack([hits / count, low, high], axis=-1)


def capped_mean_interval(lengths: np.ndarray, solved: np.ndarray, cap: np.ndarray) -> np.ndarray:
    """The mean of run lengths that lie between 0 and `cap`, where the unsolved ones count as `cap`."""
    interval = mean_interval(lengths)
    if (count := lengths.shape[-1]) < 2:
        return interval
    mean, low, high = np.moveaxis(interval, -1, 0)
    # With no run solved the sample has no spread. The bound is then the cap times the least share unsolved
    # that Clopper and Pearson's interval allows, as if all other runs were solved at once.
    low = np.where(solved.any(axis=-1), np.maximum(low, 0), cap * (ALPHA / 2) ** (1 / count))
    high = np.where(solved.all(axis=-1), high, np.minimum(high, cap))
    return np.stack([mean, low, high], axis=-1)


def mcdiarmid_gap(draws: int, level: float) -> float:
    """The distance from its mean that a statistic exceeds with a chance of at most `level`.

    It holds for any statistic of independent draws that each move it by at most 1/draws.
    """
    return math.sqrt(math.log(2 / level) / (2 * draws))
