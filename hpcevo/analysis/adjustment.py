"""Adjusts all of a report's tests together, which turns them into verdicts."""

from collections.abc import Sequence

import numpy as np

from hpcevo.analysis import power
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.intervals import ALPHA, optional
from hpcevo.analysis.looks import ANYTIME_SHARE, Evidence, adjusted
from hpcevo.core.factors import Factor

DEPENDENCE_WEIGHT = 0.25
"""A comparison's tests of dependence share this fraction of its weight."""


def _of_difference(test: Comparison) -> Evidence:
    same_way = test.planned is not None and test.planned.gain == test.gain
    return Evidence(test.p, test.planned.p if test.planned and same_way else 1, test.pairs, test.weight)


def _of_dependence(test: Comparison, factor: Factor) -> Evidence:
    planned = test.planned.p_dependence.get(factor, 1) if test.planned else 1
    weight = test.weight * DEPENDENCE_WEIGHT / len(test.p_dependence)
    return Evidence(test.p_dependence[factor], planned, test.pairs, weight)


def _of_equivalence(test: Comparison, p: float) -> Evidence:
    planned = test.planned.p_equivalence if test.planned else None
    return Evidence(p, 1 if planned is None else planned, test.pairs, test.weight)


def _adjust_differences(tests: Sequence[Comparison]) -> None:
    dependences = [(test, factor) for test in tests for factor in test.p_dependence]
    p_values = adjusted([*map(_of_difference, tests), *(_of_dependence(*each) for each in dependences)])
    for test, p in zip(tests, p_values, strict=False):
        test.p_adjusted = p
        test.costs_disagree = bool(test.costs and test.costs.p * len(tests) <= ALPHA and test.costs.disagree)
    for (test, factor), p in zip(dependences, p_values[len(tests) :], strict=True):
        if p <= ALPHA:
            test.depends_on += (factor,)


def adjust(tests: Sequence[Comparison], margin: float | None) -> None:
    """One family has all tests of a difference or a dependence, and another all those of equivalence.

    An undecided comparison of one match also gets the seeds that would resolve the margin in an extension.
    """
    _adjust_differences(tests)
    bounded = {test: _of_equivalence(test, p) for test in tests if (p := test.p_equivalence) is not None}
    for test, p in zip(bounded, adjusted(list(bounded.values()), one_sided=True), strict=True):
        test.p_equivalence_adjusted = p
    undecided = [test for test in bounded if test.spreads and test.verdict == "undecided"]
    if margin and undecided:
        spreads = np.array([test.spreads for test in undecided])
        level = ALPHA * ANYTIME_SHARE / sum(test.weight for test in bounded)
        for test, seeds in zip(undecided, optional(power.seeds_needed(spreads, margin, level)), strict=True):
            test.seeds_needed = None if seeds is None else int(seeds)
