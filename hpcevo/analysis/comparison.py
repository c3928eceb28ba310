"""Chooses the test that suits some cells, and turns all of a report's tests into verdicts."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hpcevo.analysis import paired, power
from hpcevo.analysis.intervals import ALPHA, Estimate
from hpcevo.analysis.samples import Sample, pair
from hpcevo.analysis.summary import losses

Basis = Literal["ratio", "difference", "success", "wins"]
Verdict = Literal["better", "worse", "equivalent", "undecided"]


@dataclass(frozen=True)
class Comparison:
    """A cell against its baseline, or a combination against what its single changes predict."""

    basis: Basis
    """What `effect` is: a ratio or difference of means, or a difference in the share solved or won."""
    pairs: int
    effect: Estimate
    p: float
    p_equivalence: float | None
    gain: bool
    """Whether the effect points the better way."""
    p_adjusted: float = 1.0
    p_equivalence_adjusted: float | None = None
    seeds_needed: int | None = None

    @property
    def within_margin(self) -> bool:
        return self.p_equivalence_adjusted is not None and self.p_equivalence_adjusted <= ALPHA

    @property
    def verdict(self) -> Verdict:
        if self.p_adjusted <= ALPHA:
            return "better" if self.gain else "worse"
        return "equivalent" if self.within_margin else "undecided"


def _paired(samples: Sequence[Sample]) -> tuple[Basis, list[np.ndarray]]:
    """What the samples can be compared on, and their values of that for the seeds that they share."""
    places = pair(*samples)
    values = [sample.values[at] for sample, at in zip(samples, places, strict=True)]
    if samples[0].cap is None:
        # Near the largest float, which serves as a penalty, a difference would overflow.
        return "difference" if all((np.abs(some) < 1e300).all() for some in values) else "wins", values
    solved = [sample.solved[at] for sample, at in zip(samples, places, strict=True)]
    if any(2 * some.sum() < len(some) for some in solved):
        return "success", solved
    return "ratio", values


def _comparison(basis: Basis, pairs: int, result: paired.Result, maximize: bool) -> Comparison:
    value = result.effect.value
    above = value is None or value > (1 if basis == "ratio" else 0)
    return Comparison(basis, pairs, *result, gain=above == (maximize or basis in ("success", "wins")))


def fail_unequally(sample: Sample, baseline: Sample) -> bool:
    """McNemar's test that one side's runs fail more often. It is not adjusted, so it errs towards caution."""
    only_ours = int(np.isin(sample.failed_seeds, baseline.seeds).sum())
    only_theirs = int(np.isin(baseline.failed_seeds, sample.seeds).sum())
    return paired.sign_p(only_ours, only_theirs) <= ALPHA


def compare(sample: Sample, baseline: Sample, maximize: bool, margin: float | None) -> Comparison:
    """A cell against its baseline, with which it must share a seed."""
    basis, (ours, theirs) = _paired([sample, baseline])
    if basis == "success":
        result = paired.sign_test(ours & ~theirs, theirs & ~ours)
    elif basis == "wins":
        ours, theirs = losses(ours, maximize), losses(theirs, maximize)
        result = paired.sign_test(ours < theirs, theirs < ours)
    else:
        result = (paired.ratio_test if basis == "ratio" else paired.difference_test)(ours, theirs, margin)
    return _comparison(basis, len(ours), result, maximize)


def interact(
    joint: Sample, singles: Sequence[Sample], baseline: Sample, maximize: bool, margin: float | None
) -> Comparison | None:
    """A combination against its single changes, if all of them can be compared on their means."""
    basis, values = _paired([joint, *singles, baseline])
    if basis in ("success", "wins") or not len(values[0]):
        return None
    if basis == "ratio" and not all(some.any() for some in values):
        return None
    test = paired.product_test if basis == "ratio" else paired.sum_test
    return _comparison(basis, len(values[0]), test(values[0], values[1:-1], values[-1], margin), maximize)


def adjust(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Holm's adjustment over all tests of a difference, and separately over all tests of equivalence."""
    differences = paired.holm([each.p for each in comparisons])
    equivalences = iter(
        paired.holm([each.p_equivalence for each in comparisons if each.p_equivalence is not None])
    )
    return [
        dataclasses.replace(
            each,
            p_adjusted=p,
            p_equivalence_adjusted=None if each.p_equivalence is None else next(equivalences),
        )
        for each, p in zip(comparisons, differences, strict=True)
    ]


def with_seeds_needed(
    comparison: Comparison, sample: Sample, baseline: Sample, margin: float | None, tests: int
) -> Comparison:
    """Adds them to an undecided comparison that has a margin to resolve, among `tests` of equivalence."""
    if comparison.verdict != "undecided" or comparison.p_equivalence is None or not margin:
        return comparison
    basis, (ours, theirs) = _paired([sample, baseline])
    seeds = power.seeds_for_ratio if basis == "ratio" else power.seeds_for_difference
    return dataclasses.replace(comparison, seeds_needed=seeds(ours, theirs, margin, tests))
