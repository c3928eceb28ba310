"""Ranks over a suite of problems, whose runs share their luck by seed."""

import numpy as np
import pytest
from scipy import stats

from hpcevo.analysis.suites import families, friedman, rankings
from tests.analysis.simulation import FAILED, analysed, cell, manifest_of, runs
from tests.analysis.suite_simulation import suite


def ranked(manifest, by_cell):
    analysis = analysed(manifest, by_cell)
    return rankings(analysis, families(analysis))


@pytest.mark.parametrize("distinct", [3, 1000])
def test_friedman_agrees_with_scipy(distinct):
    values = np.random.default_rng(0).integers(distinct, size=(12, 5)) + np.arange(5) // 3
    expected = stats.friedmanchisquare(*values.T)
    assert friedman(values) == pytest.approx((expected.statistic, 4, expected.pvalue))


def test_friedman_finds_nothing_in_ties():
    assert friedman(np.ones((5, 3))) == (0, 2, 1)


def test_mean_ranks_agree_with_scipy_and_rank_failed_runs_last():
    manifest, by_cell = suite(np.zeros((4, 3)), seeds=9)
    by_cell[0]["status"][:4] = FAILED
    values = np.array([np.where(own["status"] == FAILED, np.inf, own["best_fitness"]) for own in by_cell])
    by_seed = stats.rankdata(values.reshape(4, 3, 9), axis=1).mean(axis=0)
    (ranking,) = ranked(manifest, by_cell)
    assert ranking.mean_ranks == pytest.approx(by_seed.mean(axis=1)[[1, 2, 0]])
    assert ranking.friedman.p == pytest.approx(stats.friedmanchisquare(*by_seed).pvalue)
    assert (ranking.problems, ranking.seeds) == (4, 9)


def test_problems_that_share_their_luck_do_not_fool_the_test():
    rng = np.random.default_rng(0)
    ours = classical = 0
    for _ in range(40):
        manifest, by_cell = suite(np.zeros((8, 3)), seeds=12, shared=0.8, rng=rng)
        (ranking,) = ranked(manifest, by_cell)
        medians = np.median([own["best_fitness"] for own in by_cell], axis=1).reshape(8, 3)
        ours += ranking.friedman.p <= 0.05
        classical += friedman(medians).p <= 0.05
    assert ours <= 4
    assert classical >= 16


def test_wins_ties_and_losses_follow_the_verdicts_and_the_estimates():
    manifest, by_cell = suite([[0, -4], [0, -4], [0, 4], [0, 0.2], [0, 0]], seeds=40, shared=0)
    by_cell[-1] = by_cell[-2]
    by_cell[-3] = by_cell[-4] | {"best_fitness": np.roll(by_cell[-4]["best_fitness"], 1) * 1.1}
    ((pool,),) = families(analysed(manifest, by_cell))
    assert (pool.shown, pool.observed) == ((2, 2, 1), (2, 1, 2))


@pytest.mark.parametrize("measure", ["dominance", "best_fitness"])
@pytest.mark.parametrize(
    ("shifts", "drivers"), [([0, 0, 2, 0, 2, 0], {"f2", "f4"}), ([2] * 6, set()), ([0] * 6, set())]
)
def test_only_an_effect_that_few_problems_carry_has_drivers(measure, shifts, drivers):
    manifest, by_cell = suite([[0, shift] for shift in shifts], seeds=100, shared=0, measure=measure)
    ((pool,),) = families(analysed(manifest, by_cell))
    assert {result.problem for result in pool.drivers()} == drivers


def test_each_slot_has_its_own_ranking():
    changes = [{}, {"init": "a"}, {"init": "b"}, {"control": "a"}]
    cells = [cell(change, 3, problem) for problem in "pq" for change in changes]
    found = ranked(manifest_of(cells), [runs([length] * 3) for length in (5, 1, 9, 5) * 2])
    assert [ranking.mean_ranks for ranking in found] == [[1, 3, 2], [1.5, 1.5]]


def test_an_algorithm_with_settings_of_its_own_is_ranked_with_them_all():
    kinds = [("plain", None), ("tuned", {"x": 1}), ("tuned", {"x": 2})]
    cells = [
        cell(None, 3, problem, parameters=own, algorithm=name) for problem in "pq" for name, own in kinds
    ]
    by_algorithm, by_x = ranked(manifest_of(cells), [runs([length] * 3) for length in (5, 1, 9, 5, 1, 2)])
    assert (by_algorithm.mean_ranks, by_x.mean_ranks) == ([1.25, 1.75], [2, 1])
