"""The one comparison, of cells that differ in any one factor, and the verdicts that follow from it.

A comparison has one match of cells, or pools several. Runs with one seed share their streams, so they are
not independent: matches are pooled within each seed, and the test is across seeds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hpcevo.analysis import paired, power
from hpcevo.analysis.dependence import dependence_p
from hpcevo.analysis.intervals import ALPHA, Estimate, estimates, mean_and_error, optional, sizes
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.pairing import Match, Paired, Pairing
from hpcevo.core.factors import Factor

Basis = Literal["ratio", "difference", "success", "wins"]
Verdict = Literal["better", "worse", "equivalent", "undecided"]

MATCHES_A_WEIGHT = 4
"""In Holm's adjustment a comparison has a weight of 1 for every so many matches, and of at least 1."""
DEPENDENCE_WEIGHT = 0.25
"""A comparison's tests of dependence share this fraction of its weight."""


@dataclass(eq=False, slots=True)
class Comparison:
    """A level against its reference, or a combination against what its single changes predict."""

    basis: Basis
    """What `effect` is: a ratio or difference of means, or a difference in the share solved or won."""
    pairs: int
    """The number of seeds."""
    effect: Estimate
    gain: bool
    """Whether the effect points the better way."""
    p: float
    p_equivalence: float | None
    weight: float = 1.0
    identical: bool = False
    """Whether runs differ from seed to seed, and yet each ends exactly as its partner does."""
    spreads: Sequence[float] = ()
    """What `seeds_needed` follows from."""
    p_dependence: dict[Factor, float] = field(default_factory=dict)
    """For each factor that is pooled, the test that the effect is the same at all its levels."""
    p_adjusted: float = 1.0
    p_equivalence_adjusted: float | None = None
    depends_on: tuple[Factor, ...] = ()
    seeds_needed: int | None = None

    @property
    def differs(self) -> bool:
        return self.p_adjusted <= ALPHA

    @property
    def within_margin(self) -> bool:
        return self.p_equivalence_adjusted is not None and self.p_equivalence_adjusted <= ALPHA

    @property
    def verdict(self) -> Verdict:
        if self.differs:
            return "better" if self.gain else "worse"
        return "equivalent" if self.within_margin else "undecided"


def _pooled(scores: np.ndarray) -> np.ndarray:
    """The mean over the matches, within each seed."""
    by_seed = np.moveaxis(scores, 1, -1)
    return np.nansum(by_seed, axis=-1) / sizes(by_seed)


def _tests(basis: Basis, runs: Paired, result: paired.Result, p_equivalence: np.ndarray) -> list[Comparison]:
    value = result.effect[:, 0]
    if basis == "ratio":
        gain = value < 1
    elif basis == "difference":
        gain = (value > 0) == runs.maximize[:, 0]
    else:
        gain = value > 0
    pairs = runs.present.any(axis=1).sum(axis=1)
    weight = max(1, runs.cells.shape[1] / MATCHES_A_WEIGHT)
    columns = pairs.tolist(), estimates(result.effect), gain.tolist(), result.p.tolist()
    return [
        Comparison(basis, *fields, weight) for fields in zip(*columns, optional(p_equivalence), strict=True)
    ]


def _basis_test(basis: Basis, runs: Paired) -> tuple[paired.Result, np.ndarray]:
    """The test, and each match's effect at each seed on a scale that all matches share."""
    if basis == "difference":
        differences = runs.values[:, :, 0] - runs.values[:, :, 1]
        return paired.difference_test(differences[:, 0]), differences
    if basis == "ratio":
        values = runs.values
        if values.shape[1] > 1:  # or else the slowest match would decide alone
            scale = mean_and_error(values.mean(axis=2))[0]
            values = values / np.where(scale > 0, scale, 1)[..., None, None]
        ours, theirs = values[:, :, 0], values[:, :, 1]
        result = paired.ratio_test(_pooled(ours), _pooled(theirs))
        return result, ours - result.effect[:, :1, None] * theirs
    losses = np.isinf(runs.losses) if basis == "success" else runs.losses
    ours, theirs = losses[:, :, 0], losses[:, :, 1]
    scores = np.where(runs.present, (ours < theirs).astype(float) - (theirs < ours), np.nan)
    return paired.sign_test(_pooled(scores)), scores


def _identical(runs: Paired, pairing: Pairing) -> np.ndarray:
    """A flat outcome does not count: on a problem that no run makes headway on, all levels look alike."""
    same, varied = np.ones(len(runs.rows), bool), np.zeros(len(runs.rows), bool)
    stored = pairing.runs
    for column in (stored.status, stored.generations, stored.evaluations, stored.best_fitness):
        values = np.nan_to_num(column[runs.rows])
        same &= (values[:, :, 0] == values[:, :, 1]).all(axis=(1, 2))
        finished = np.where(runs.present, values[:, :, 0], np.nan)
        varied |= (np.fmin.reduce(finished, axis=2) < np.fmax.reduce(finished, axis=2)).any(axis=1)
    return same & varied


def _equivalence(runs: Paired, timed: bool, margin: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The p-value for every match lying within the margin, since opposite effects would cancel in a pool.

    With it come the spreads of the first match.
    """
    if not margin:
        return np.full(len(runs.rows), np.nan), np.full((len(runs.rows), 2), np.nan)
    ours, theirs = runs.values[:, :, 0], runs.values[:, :, 1]
    if timed:
        p = paired.p_ratio_within(ours, theirs, margin)
        spreads = power.ratio_spreads(ours[:, 0], theirs[:, 0], margin)
    else:
        p = paired.p_difference_within(ours - theirs, -margin, margin)
        spreads = power.difference_spreads(ours[:, 0] - theirs[:, 0])
    return np.where(runs.cut_short, np.nan, p).max(axis=1), spreads


def _fail_unequally(runs: Paired) -> np.ndarray:
    """McNemar's test, in the pool and in each match. It is not part of Holm's, so it errs towards caution."""
    scores = runs.failed[:, :, 0].astype(float) - runs.failed[:, :, 1]
    in_a_match = paired.sign_p(scores).min(axis=1) * scores.shape[1]
    return np.minimum(paired.sign_p(_pooled(scores)), in_a_match) <= ALPHA


def _on_basis(
    basis: Basis, runs: Paired, pairing: Pairing, margin: float | None, levels: Mapping[Factor, np.ndarray]
) -> list[Comparison]:
    result, scores = _basis_test(basis, runs)
    p_equivalence, spreads = _equivalence(runs, pairing.timed, margin)
    tests = _tests(basis, runs, result, p_equivalence)
    for place in np.flatnonzero(_identical(runs, pairing)):
        # Identical runs lie within any margin, and this is the p-value that any margin would give.
        tests[place].identical, tests[place].p_equivalence = True, 0.5 ** tests[place].pairs
    if runs.cells.shape[1] == 1:
        for test, own in zip(tests, spreads.tolist(), strict=True):
            test.spreads = own
        return tests
    for factor, by_cell in levels.items():
        by_match = by_cell[runs.cells].max(axis=2)
        if (by_match != by_match[:, :1]).any():
            for test, p in zip(tests, optional(dependence_p(scores, by_match)), strict=True):
                if p is not None:
                    test.p_dependence[factor] = p
    return tests


def _bases(runs: Paired, timed: bool) -> dict[Basis, np.ndarray]:
    """Which comparisons have each basis. Fitness has no scale that matches share, so a pool counts wins."""
    averaged, is_pool = runs.has_means.all(axis=1), runs.cells.shape[1] > 1
    if timed:
        return {"ratio": averaged, "wins" if is_pool else "success": ~averaged}
    if is_pool:
        return {"wins": np.ones_like(averaged)}
    return {"difference": averaged, "wins": ~averaged}


def _chosen(runs: Paired, which: np.ndarray) -> Paired:
    return runs if which.all() else Paired(*(array[which] for array in runs))


@np.errstate(all="ignore")
def compare(
    pairing: Pairing,
    comparisons: Sequence[Sequence[Match]],
    margin: float | None = None,
    levels: Mapping[Factor, np.ndarray] | None = None,
) -> list[Comparison | Obstacle]:
    """The unadjusted tests of each list of matches.

    `levels` numbers each cell's level of the factors that the effect may depend on.
    """
    found: list[Comparison | Obstacle] = [Obstacle.NO_PAIRS] * len(comparisons)
    for batch, runs in pairing.batches(comparisons):
        places, unequal = np.array(batch), _fail_unequally(runs)
        for place in places[unequal]:
            found[place] = Obstacle.UNEQUAL_FAILURES
        for basis, suited in _bases(runs, pairing.timed).items():
            if (which := suited & ~unequal & runs.present.any(axis=(1, 2))).any():
                tests = _on_basis(basis, _chosen(runs, which), pairing, margin, levels or {})
                for place, test in zip(places[which], tests, strict=True):
                    found[place] = test
    return found


@np.errstate(all="ignore")
def interact(pairing: Pairing, families: Sequence[Match], margin: float | None) -> list[Comparison | None]:
    """Each combination against the product or sum of its single changes, if all of them have means.

    A family has the combination, then its single changes, and last their baseline.
    """
    found: list[Comparison | None] = [None] * len(families)
    for batch, runs in pairing.batches([[family] for family in families]):
        values = paired.linear_logs(runs.values[:, 0]) if pairing.timed else runs.values[:, 0]
        changes = values[:, :-1] - values[:, -1:]
        excess = changes[:, 0] - changes[:, 1:].sum(axis=1)
        p_equivalence = np.full(len(batch), np.nan)
        if margin and pairing.timed:
            p_equivalence = paired.p_product_within(excess, margin)
        elif margin:
            p_equivalence = paired.p_difference_within(excess, -margin, margin)
        if pairing.timed:
            tests = _tests("ratio", runs, paired.product_test(excess), p_equivalence)
        else:
            tests = _tests("difference", runs, paired.difference_test(excess), p_equivalence)
        for place, test, seeds in zip(batch, tests, sizes(excess), strict=True):
            if seeds:
                found[place] = test
    return found


def _adjust_differences(tests: Sequence[Comparison]) -> None:
    dependences = [(test, factor) for test in tests for factor in test.p_dependence]
    adjusted = paired.holm(
        [test.p for test in tests] + [test.p_dependence[factor] for test, factor in dependences],
        [test.weight for test in tests]
        + [test.weight * DEPENDENCE_WEIGHT / len(test.p_dependence) for test, _ in dependences],
    )
    for test, p in zip(tests, adjusted, strict=False):
        test.p_adjusted = p
    for (test, factor), p in zip(dependences, adjusted[len(tests) :], strict=True):
        if p <= ALPHA:
            test.depends_on += (factor,)


def adjust(tests: Sequence[Comparison], margin: float | None) -> None:
    """Holm's adjustment over all tests of a difference or a dependence, and again over those of equivalence.

    An undecided comparison of one match also gets the seeds that would resolve the margin.
    """
    _adjust_differences(tests)
    bounded = {test: test.p_equivalence for test in tests if test.p_equivalence is not None}
    weights = [test.weight for test in bounded]
    for test, p in zip(bounded, paired.holm(list(bounded.values()), weights), strict=True):
        test.p_equivalence_adjusted = p
    undecided = [test for test in bounded if test.spreads and test.verdict == "undecided"]
    if margin and undecided:
        spreads = np.array([test.spreads for test in undecided])
        needed = power.seeds_needed(spreads, margin, ALPHA / sum(weights))
        for test, seeds in zip(undecided, optional(needed), strict=True):
            test.seeds_needed = None if seeds is None else int(seeds)
