"""Each factor's share of the variation: an analysis of variance of the runs' ranks within each problem."""

from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.design import ABSENT, Design, factor_name
from hpcevo.analysis.importance_fit import residuals
from hpcevo.analysis.prefixes import counted_runs
from hpcevo.core.errors import InputError
from hpcevo.core.factors import ALGORITHM, PROBLEM, Factor

FOLDS = 8
"""Seeds are dealt into this many independent groups, whose disagreement measures the noise."""
_NO_VARIANCE = 1e-9
"""Less than this is rounding."""

Term = tuple[Factor, ...]


class Importance(NamedTuple):
    """Shares that add up to 1."""

    terms: dict[Term, float]
    """Each factor alone and each pair, the largest first."""
    other: float
    """That of three or more factors together, and what the design cannot assign to one term."""
    seed: float


class _Cells(NamedTuple):
    """The cells that have runs in at least two folds."""

    places: np.ndarray
    values: np.ndarray
    """A row for each: its mean rank, and then each fold's part in the error of that mean."""
    within: float
    """The sum of the variances within them."""


def _renumbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _ranks(keys: np.ndarray, problems: np.ndarray) -> np.ndarray:
    """Each run's rank within its problem, between 0 and 1. Ties share their mean rank."""
    distinct, places, ties = np.unique(
        problems * len(keys) + _renumbered(keys), return_inverse=True, return_counts=True
    )
    sizes, own = np.bincount(problems), distinct // len(keys)
    earlier = np.cumsum(sizes) - sizes
    return ((np.cumsum(ties) - ties / 2 - earlier[own]) / sizes[own])[places]


def _summarise(cells: np.ndarray, seeds: np.ndarray, ranks: np.ndarray) -> _Cells:
    """Runs with one seed share their luck across cells, so all of them go into one fold."""
    boxes, length = cells.astype(int) * FOLDS + seeds % FOLDS, (cells[-1] + 1) * FOLDS
    counts = np.bincount(boxes, minlength=length).reshape(-1, FOLDS)
    places = np.flatnonzero(np.count_nonzero(counts, axis=1) > 1)
    counts, sums = counts[places], np.bincount(boxes, ranks, length).reshape(-1, FOLDS)[places]
    sizes = counts.sum(axis=1, keepdims=True)
    means = sums.sum(axis=1, keepdims=True) / sizes
    # As Bessel's correction does, this makes up for measuring each fold from a mean that includes it.
    freedom = 1 - np.sum((counts / sizes) ** 2, axis=1, keepdims=True)
    errors = (sums - counts * means) / sizes / np.sqrt(freedom)
    squares = np.bincount(cells, ranks**2)[places, None] - sizes * means**2
    return _Cells(places, np.hstack([means, errors]), max(0.0, float(np.sum(squares / (sizes - 1)))))


def _signal(values: np.ndarray) -> float:
    """The means' sum of squares, less what their errors alone would give."""
    squares = np.einsum("ij,ij->j", values, values)
    return float(squares[0] - squares[1:].sum())


def _count(*numbers: np.ndarray) -> int:
    """Of the distinct combinations of these levels."""
    return int(_crossed(*numbers).max(initial=-1)) + 1


def _crossed(*numbers: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of these levels."""
    shape = [levels.max(initial=0) - ABSENT + 1 for levels in numbers]
    return _renumbered(np.ravel_multi_index([levels - ABSENT for levels in numbers], shape))


def _is_crossed(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two factors meet in more combinations than their own effects can fit."""
    both = (first != ABSENT) & (second != ABSENT)
    return bool(both.any()) and _count(first[both], second[both]) >= _count(first[both]) + _count(
        second[both]
    )


def _nested(design: Design) -> set[Factor]:
    """The factors whose levels are not the same for all algorithms, so that a level betrays its algorithm."""
    algorithms = design.numbers[ALGORITHM]
    return {
        factor
        for factor in design.factors
        if factor != ALGORITHM
        and _count(algorithms, design.numbers[factor]) < _count(algorithms) * _count(design.numbers[factor])
    }


def _rivals(term: Term, factors: list[Factor], nested: set[Factor]) -> tuple[Term, ...]:
    """The terms that are fitted first. A term gets only what they cannot explain."""
    if term == (ALGORITHM,):
        factors = [factor for factor in factors if factor not in nested]
    rivals: list[Term] = [(factor,) for factor in (PROBLEM, *factors) if (factor,) != term]
    if len(term) > 1 and ALGORITHM not in term and nested.intersection(term):
        rivals += [(ALGORITHM, factor) for factor in term]
    return tuple(rivals)


def _decompose(design: Design, cells: _Cells) -> Importance | None:
    numbers = {factor: levels[cells.places] for factor, levels in design.numbers.items()}
    factors = [factor for factor in design.factors if _count(numbers[factor][numbers[factor] != ABSENT]) > 1]
    terms: list[Term] = [(factor,) for factor in factors]
    terms += [(a, b) for a, b in combinations([*factors, PROBLEM], 2) if _is_crossed(numbers[a], numbers[b])]
    nested = _nested(design)

    @cache
    def grouping(term: Term) -> np.ndarray:
        return _crossed(*(numbers[factor] for factor in term))

    @cache
    def left_by(model: tuple[Term, ...]) -> np.ndarray:
        return residuals([grouping(term) for term in model], cells.values)

    def credit(term: Term) -> float:
        rivals = _rivals(term, factors, nested)
        before = left_by(rivals)
        return _signal(before - residuals([grouping(each) for each in (*rivals, term)], before))

    credits = {term: credit(term) for term in terms}
    other = max(0.0, _signal(left_by(((PROBLEM,),))) - sum(credits.values()))
    credits = {term: max(0.0, value) for term, value in credits.items()}
    total = sum(credits.values()) + other + cells.within
    if not terms or total < _NO_VARIANCE:
        return None
    shares = {term: credits[term] / total for term in sorted(terms, key=lambda term: -credits[term])}
    return Importance(shares, other / total, cells.within / total)


def importance(analysis: Analysis, design: Design) -> Importance | None:
    """None unless the runs differ, and some factor has two levels with at least two seeds each."""
    runs = analysis.runs
    counted = counted_runs(analysis.manifest, runs.cell, runs.seed)
    if not design.factors or not counted.any():
        return None
    cells = runs.cell[counted]
    ranks = _ranks(analysis.order[counted], design.numbers[PROBLEM][cells])
    summary = _summarise(cells, runs.seed[counted], ranks)
    return _decompose(design, summary) if len(summary.places) else None


def term_name(term: Term) -> str:
    return " × ".join(map(factor_name, term))


def importance_records(analysis: Analysis) -> list[dict[str, Any]]:
    """One for each factor and pair, then one for the other effects and one for the seed."""
    found = importance(analysis, analysis.design)
    if found is None:
        raise InputError(
            "importance needs runs that differ, from at least two seeds at each of two levels of an "
            "algorithm, parameter or generator"
        )
    rows = [(term_name(t), "main" if len(t) == 1 else "pair", share) for t, share in found.terms.items()]
    rows += [("other", "other", found.other), ("seed", "seed", found.seed)]
    return [{"factor": name, "kind": kind, "share": share} for name, kind, share in rows]
