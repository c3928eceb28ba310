"""The one comparison, of cells that differ in any one factor, and the verdicts that follow from it.

A comparison has one match of cells, or pools several. Runs with one seed share their streams, so they are
not independent: matches are pooled within each seed, and the test is across seeds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from hpcevo.analysis import dominance, paired, power
from hpcevo.analysis.costs import Costs, cost_ratios
from hpcevo.analysis.dependence import dependence_p
from hpcevo.analysis.intervals import ALPHA, Estimate, estimates, optional, sizes
from hpcevo.analysis.measures import DOMINANCE_MARGIN
from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.pairing import Match, Paired, Pairing
from hpcevo.core.factors import Factor

Basis = Literal["dominance", "ratio", "difference", "success", "wins"]
Verdict = Literal["better", "worse", "equivalent", "undecided"]

MATCHES_A_WEIGHT = 2
"""In Holm's adjustment a comparison has a weight of 1 for every so many matches, and of at least 1."""


@dataclass(eq=False, slots=True)
class Comparison:
    """A level against its reference, or a combination against what its single changes predict."""

    basis: Basis
    """What `effect` is: A, a ratio or difference of means, or a difference in the share solved or won."""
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
    costs: Costs | None = None
    planned: Comparison | None = None
    """The same on the seeds of the sweep's first plan, if that is complete and has all these cells."""
    p_adjusted: float = 1.0
    p_equivalence_adjusted: float | None = None
    costs_disagree: bool = False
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


def _tests(basis: Basis, runs: Paired, result: paired.Result, p_equivalence: np.ndarray) -> list[Comparison]:
    value = result.effect[:, 0]
    if basis == "dominance":
        gain = value > 0.5
    elif basis == "ratio":
        gain = value < 1
    elif basis == "difference":
        gain = (value > 0) == runs.maximize[:, 0]
    else:
        gain = value > 0
    pairs = runs.present.any(axis=1).sum(axis=1)
    if basis == "dominance":  # which counts failed runs too
        pairs[:] = runs.present.shape[-1]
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
        return paired.pooled_ratio_test(runs.values)
    losses = np.isinf(runs.losses) if basis == "success" else runs.losses
    ours, theirs = losses[:, :, 0], losses[:, :, 1]
    scores = np.where(runs.present, (ours < theirs).astype(float) - (theirs < ours), np.nan)
    return paired.sign_test(paired.pooled(scores)), scores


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


def _equivalence(runs: Paired, pairing: Pairing) -> tuple[np.ndarray, np.ndarray]:
    """The p-value for every match lying within the margin, since opposite effects would cancel in a pool.

    With it come the spreads of the first match.
    """
    if not (margin := pairing.measure.margin):
        return np.full(len(runs.rows), np.nan), np.full((len(runs.rows), 2), np.nan)
    ours, theirs = runs.values[:, :, 0], runs.values[:, :, 1]
    if pairing.timed:
        p = paired.p_ratio_within(ours, theirs, margin)
        spreads = power.ratio_spreads(ours[:, 0], theirs[:, 0], margin)
    else:
        p = paired.p_difference_within(ours - theirs, -margin, margin)
        spreads = power.difference_spreads(ours[:, 0] - theirs[:, 0])
    return np.where(runs.cut_short, np.nan, p).max(axis=1), spreads


def _by_ranks(runs: Paired, pairing: Pairing) -> tuple[paired.Result, np.ndarray, np.ndarray, np.ndarray]:
    """What `_basis_test` and `_equivalence` give for the other bases."""
    measure, scores = pairing.measure, dominance.scores(pairing.measure.order[runs.rows])
    margin = measure.margin if measure.is_dominance else DOMINANCE_MARGIN
    p_equivalence = dominance.p_within(scores, margin or 0).max(axis=1)
    spreads = power.difference_spreads(scores.influences[:, 0])
    if not measure.is_dominance:  # the measure's own margin must hold as well
        p_means, spreads = _equivalence(runs, pairing)
        p_equivalence = np.maximum(p_equivalence, p_means)
    return dominance.dominance_test(scores), scores.gaps, p_equivalence, spreads


def _on_basis(
    basis: Basis, runs: Paired, pairing: Pairing, levels: Mapping[Factor, np.ndarray]
) -> list[Comparison]:
    if basis == "dominance":
        result, scores, p_equivalence, spreads = _by_ranks(runs, pairing)
    else:
        (result, scores), (p_equivalence, spreads) = _basis_test(basis, runs), _equivalence(runs, pairing)
    tests = _tests(basis, runs, result, p_equivalence)
    for test, costs in zip(tests, cost_ratios(runs, pairing.runs), strict=True):
        test.costs = costs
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


def _bases(runs: Paired, pairing: Pairing) -> dict[Basis, np.ndarray]:
    """Which comparisons have each basis.

    A failure on one side alone has no value to average, and must not be dropped, so it calls for ranks.
    Fitness has no scale that matches share, so a pool counts wins.
    """
    ranked = (runs.failed[:, :, 0] != runs.failed[:, :, 1]).any(axis=(1, 2)) | pairing.measure.is_dominance
    averaged, is_pool = runs.has_means.all(axis=1), runs.cells.shape[1] > 1
    bases: dict[Basis, np.ndarray]
    if pairing.timed:
        bases = {"ratio": averaged, "wins" if is_pool else "success": ~averaged}
    elif is_pool:
        bases = {"wins": np.ones_like(averaged)}
    else:
        bases = {"difference": averaged, "wins": ~averaged}
    return {"dominance": ranked, **{basis: suited & ~ranked for basis, suited in bases.items()}}


def _chosen(runs: Paired, which: np.ndarray) -> Paired:
    return runs if which.all() else Paired(*(array[which] for array in runs))


@np.errstate(all="ignore")
def compare(
    pairing: Pairing,
    comparisons: Sequence[Sequence[Match]],
    levels: Mapping[Factor, np.ndarray] | None = None,
) -> list[Comparison | Obstacle]:
    """The unadjusted tests of each list of matches.

    `levels` numbers each cell's level of the factors that the effect may depend on.
    """
    found: list[Comparison | Obstacle] = [Obstacle.NO_PAIRS] * len(comparisons)
    for batch, runs in pairing.batches(comparisons):
        places, has_results = np.array(batch), ~runs.failed.all(axis=(1, 2, 3))
        for basis, suited in _bases(runs, pairing).items():
            if (which := suited & has_results).any():
                tests = _on_basis(basis, _chosen(runs, which), pairing, levels or {})
                for place, test in zip(places[which], tests, strict=True):
                    found[place] = test
    return found


@np.errstate(all="ignore")
def interact(pairing: Pairing, families: Sequence[Match]) -> list[Comparison | None]:
    """Each combination against the product or sum of its single changes, if all of them have means.

    A family has the combination, then its single changes, and last their baseline.
    """
    found: list[Comparison | None] = [None] * len(families)
    margin = None if pairing.measure.is_dominance else pairing.measure.margin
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
        fail_alike = (runs.failed == runs.failed[:, :, :1]).all(axis=(1, 2, 3))
        for place, test, fair in zip(batch, tests, fail_alike & (sizes(excess) > 0), strict=True):
            if fair:
                found[place] = test
    return found
