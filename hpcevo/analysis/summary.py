"""What each cell's runs show on their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcevo.analysis.grouping import batches, grouped
from hpcevo.analysis.intervals import (
    Estimate,
    capped_mean_interval,
    estimates,
    mean_and_error,
    mean_interval,
    optional,
    share_interval,
    sizes,
)
from hpcevo.analysis.runs import CULLED, Runs, losses
from hpcevo.analysis.samples import Sample


@dataclass(frozen=True, slots=True)
class Summary:
    runs: int
    solved: int
    culled: int
    non_finite: int
    """Runs whose fitness is infinite or NaN. The mean leaves them out, and the median ranks them last."""
    success: Estimate
    mean: Estimate
    standard_error: float | None
    capped: bool
    """Whether unsolved runs make the mean a lower bound of the time to solve."""
    median: float | None
    median_capped: bool
    evaluations_to_success: float | None


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def mean_intervals(samples: Sequence[Sample], count: int) -> np.ndarray:
    """For each sample, the mean of its first `count` runs and the bounds of that."""
    values = np.array([sample.values[:count] for sample in samples])
    if samples[0].cap is None:
        return mean_interval(_finite(values))
    solved = np.array([sample.solved[:count] for sample in samples])
    return capped_mean_interval(values, solved, np.array([sample.cap for sample in samples]))


def _medians(values: np.ndarray, maximize: np.ndarray) -> np.ndarray:
    if not (count := values.shape[1]):
        return np.full(len(values), np.nan)
    ordered = np.sort(losses(values, maximize[:, None]), axis=1)
    lower, upper = ordered[:, (count - 1) // 2], ordered[:, count // 2]
    middle = np.where(lower == upper, lower, lower / 2 + upper / 2)
    return np.where(maximize, -middle, middle)


@np.errstate(all="ignore")
def _summarise_alike(samples: Sequence[Sample], runs: Runs) -> list[Summary]:
    """They all have the same number of runs."""
    count = len(samples[0])
    rows = np.array([sample.rows for sample in samples])
    values = _finite(np.array([sample.values for sample in samples]))
    solved = np.array([sample.solved for sample in samples]).sum(axis=1)
    capped = (solved < count) & (samples[0].cap is not None)
    columns = (
        solved.tolist(),
        (runs.status[rows] == CULLED).sum(axis=1).tolist(),
        (count - sizes(values)).tolist(),
        estimates(share_interval(solved, count)),
        estimates(mean_intervals(samples, count)),
        optional(np.where(sizes(values) > 1, mean_and_error(values)[1], np.nan)),
        capped.tolist(),
        optional(_medians(values, np.array([sample.maximize for sample in samples]))),
        (capped & (2 * solved <= count)).tolist(),
        optional(runs.evaluations[rows].sum(axis=1, dtype=float) / solved),
    )
    return [Summary(count, *fields) for fields in zip(*columns, strict=True)]


def summarise(samples: Sequence[Sample], runs: Runs) -> list[Summary]:
    found: dict[int, Summary] = {}
    for count, places in grouped(range(len(samples)), lambda place: len(samples[place])).items():
        for batch in batches(places, count):
            found.update(zip(batch, _summarise_alike([samples[place] for place in batch], runs), strict=True))
    return [found[place] for place in range(len(samples))]
