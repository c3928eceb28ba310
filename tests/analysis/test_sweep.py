"""Which runs count, which cells are compared, and with what verdict."""

import numpy as np
import pytest

from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.samples import before_gaps
from tests.analysis.simulation import (
    CULLED,
    FAILED,
    LIMIT,
    SOLVED,
    analysed,
    cell,
    manifest_of,
    paired_lengths,
    runs,
)

PAIR = [cell(), cell({"init": "a"})]


def lengths(*means, seeds=2000):
    return paired_lengths(np.random.default_rng(7), means, seeds)


def verdicts(analysis):
    return [result.verdict for result in analysis.cells]


def test_each_verdict():
    cells = [cell(), *(cell({"init": label}, 2000) for label in "abcd")]
    samples = list(lengths(20, 10, 40, 20, 20))
    samples[-1] = samples[-1][:40]
    analysis = analysed(manifest_of([cell(seeds=2000), *cells[1:]]), [*map(runs, samples)])
    assert verdicts(analysis) == ["baseline", "better", "worse", "equivalent", "undecided"]
    assert [test.pairs for test in analysis.comparisons] == [2000, 2000, 2000, 40]
    assert [test.seeds_needed is not None for test in analysis.comparisons] == [False, False, False, True]


def test_unsolved_runs_count_at_the_limit_even_if_they_stop_early():
    given_up = runs([10, 3, 50, 20], status=[SOLVED, LIMIT, LIMIT, SOLVED])
    summary = analysed(manifest_of([cell()]), [given_up]).cells[0].summary
    assert (summary.runs, summary.solved, summary.capped) == (4, 2, True)
    assert summary.mean.value == (10 + 50 + 50 + 20) / 4
    assert (summary.median, summary.median_capped) == (35, True)
    assert summary.evaluations_to_success == 8300 / 2


def test_failed_runs_are_counted_apart_and_rank_last():
    broken = runs([4, 0, 6, 8], status=[SOLVED, FAILED, SOLVED, SOLVED])
    result = analysed(manifest_of(PAIR), [runs([2, 900, 3, 4]), broken]).cells[1]
    assert (result.summary.runs, result.sample.failed, result.summary.mean.value) == (3, 1, 6)
    assert (result.comparison.pairs, result.comparison.effect.value) == (4, 3.5 / 16)


def test_runs_beyond_a_gap_wait():
    result = analysed(manifest_of([cell()]), [runs([50, 70, 1, 1], seed=[0, 1, 3, 4])]).cells[0]
    assert (result.summary.runs, result.sample.waiting, result.summary.mean.value) == (2, 2, 60)
    seeds = np.array([1, 2, 100, 101, 103, 200])
    assert seeds[before_gaps(seeds, [[0, 5], [100, 110], [200, 201]])].tolist() == [100, 101, 200]


def test_mostly_censored_cells_are_compared_on_success_and_never_equivalent():
    cells = [cell(seeds=2000), *(cell({"init": label}, 2000) for label in "abc")]
    analysis = analysed(manifest_of(cells), [runs(each, cap=10) for each in lengths(40, 40, 5, 400)])
    assert verdicts(analysis) == ["baseline", "undecided", "better", "worse"]
    assert {(test.basis, test.p_equivalence, test.seeds_needed) for test in analysis.comparisons} == {
        ("success", None, None)
    }


@pytest.mark.parametrize(("maximize", "verdict"), [(False, "worse"), (True, "better")])
def test_the_problem_says_which_fitness_is_better(maximize, verdict):
    fitness = np.random.default_rng(0).normal([[-5], [-3]], size=(2, 50))
    manifest = manifest_of(PAIR, maximize, measure="best_fitness")
    assert analysed(manifest, [runs(best_fitness=each) for each in fitness]).cells[1].verdict == verdict


def test_fewer_generations_are_better_also_when_maximising():
    assert (
        analysed(manifest_of(PAIR, True), [*map(runs, lengths(20, 5, seeds=100))]).cells[1].verdict
        == "better"
    )


@pytest.mark.parametrize(("margin", "verdict"), [(None, "undecided"), (1.0, "equivalent")])
def test_fitness_is_equivalent_only_with_a_margin(margin, verdict):
    fitness = np.random.default_rng(0).normal(size=(2, 100))
    manifest = manifest_of(PAIR, measure="best_fitness", margin=margin)
    assert analysed(manifest, [runs(best_fitness=each) for each in fitness]).cells[1].verdict == verdict


@pytest.mark.parametrize("maximize", [False, True])
def test_fitness_that_is_not_finite_ranks_last(maximize):
    diverged = runs(best_fitness=[np.nan, np.inf, -np.inf] * 10 + [1.0] * 10)
    manifest = manifest_of(PAIR, maximize, measure="best_fitness", margin=5.0)
    result = analysed(manifest, [runs(best_fitness=np.ones(40)), diverged]).cells[1]
    assert (result.summary.non_finite, result.summary.mean.value, result.summary.median) == (30, 1, None)
    assert (result.comparison.basis, result.verdict) == ("wins", "worse")


def test_settings_and_problems_have_their_own_baselines():
    cells = [
        cell(change, problem=problem, parameters={"size": size})
        for problem in "pq"
        for size in (10, 20)
        for change in ({}, {"init": "a"})
    ]
    analysis = analysed(manifest_of(cells), [runs([place + 1] * 3) for place in range(8)])
    assert [test.effect.value for test in analysis.comparisons] == pytest.approx([2 / 1, 4 / 3, 6 / 5, 8 / 7])


def test_varied_seeding_compares_only_cells_that_are_seeded_alike():
    both = {"init": "a", "control": "b"}
    cells = [
        cell(change, seeded=[slot]) for slot in both for change in ({}, {"init": "a"}, {"control": "b"}, both)
    ]
    analysis = analysed(
        manifest_of(cells, seeding="varied"), [runs([n] * 3) for n in (1, 2, 3, 6, 10, 20, 30, 120)]
    )
    assert [result.baseline and result.baseline.index for result in analysis.cells] == [
        None,
        0,
        0,
        0,
        None,
        4,
        4,
        4,
    ]
    assert [place for place, result in enumerate(analysis.cells) if result.comparison] == [1, 3, 6, 7]
    assert [analysis.cells[place].interaction.effect.value for place in (3, 7)] == pytest.approx([1, 2])


@pytest.mark.parametrize(("joint", "verdict"), [(30, "equivalent"), (60, "worse"), (15, "better")])
def test_a_combination_is_tested_against_the_product(joint, verdict):
    changes = [{}, {"init": "a"}, {"control": "b"}, {"init": "a", "control": "b"}]
    manifest = manifest_of([cell(change, 2000) for change in changes])
    analysis = analysed(manifest, [*map(runs, lengths(20, 60, 10, joint))])
    assert analysis.cells[3].interaction.verdict == verdict
    assert len(analysis.tests) == 4


def test_a_culled_sweep_has_no_verdicts():
    culled = runs([10] * 50 + [30] * 50, status=[CULLED] * 50 + [SOLVED] * 50)
    analysis = analysed(manifest_of(PAIR, cull="abc"), [runs([90] * 100), culled])
    assert verdicts(analysis) == ["baseline", None]
    assert (analysis.cells[1].summary.culled, analysis.cells[1].summary.capped) == (50, True)


def test_a_slot_without_draws_has_no_verdict_and_no_share_in_the_adjustment():
    base, slower = map(runs, paired_lengths(np.random.default_rng(0), [20, 60], 100))
    alone = analysed(manifest_of(PAIR), [base, slower])
    cells = [*PAIR, cell({"mutation": "b"}), cell({"init": "a", "mutation": "b"})]
    beside = analysed(manifest_of(cells[:3]), [base, slower, base], unused=["mutation"])
    assert (beside.cells[2].verdict, beside.cells[2].obstacle) == (None, Obstacle.NO_DRAWS)
    assert [test.p_adjusted for test in beside.tests] == [test.p_adjusted for test in alone.tests]

    joint = analysed(manifest_of(cells), [base, slower, base, slower], unused=["mutation"]).cells[3]
    assert (joint.verdict, joint.untried, joint.interaction) == ("worse", ["mutation"], None)


def test_a_seeded_slot_without_draws_does_not_replicate_an_unseeded_one():
    cells = [cell(change, seeded=["mutation"]) for change in ({}, {"init": "a", "mutation": "b"})]
    manifest = manifest_of(cells, seeding="varied")
    joint = analysed(manifest, [runs([5] * 100), runs([9] * 100)], unused=["mutation"]).cells[1]
    assert (joint.verdict, joint.obstacle) == (None, Obstacle.NOT_SEEDED)


@pytest.mark.parametrize(
    ("baseline_fails", "cell_fails", "verdict"),
    [
        ([], range(6), "worse"),
        (range(6), [], "better"),
        ([], [7], "equivalent"),
        (range(10), range(10, 22), "equivalent"),
    ],
)
def test_runs_that_fail_unequally_decide_the_verdict(baseline_fails, cell_fails, verdict):
    seeds = np.arange(100)
    statuses = [np.where(np.isin(seeds, some), FAILED, SOLVED) for some in (baseline_fails, cell_fails)]
    result = analysed(manifest_of(PAIR), [runs([50] * 100, status=status) for status in statuses]).cells[1]
    assert result.verdict == verdict
