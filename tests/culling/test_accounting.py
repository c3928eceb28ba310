import json
import math
import re

import numpy as np
import pytest

from hpcevo.algorithms.stop_rules.cull_model import Predictor
from hpcevo.algorithms.stop_rules.rule_lists import RuleList, parse_rule
from hpcevo.culling import accounting
from hpcevo.culling.accounting import best_cut_off
from hpcevo.culling.costs import Curve, even_curve, stage_factors
from hpcevo.culling.runs import ProblemRuns
from hpcevo.culling.statement import as_json, as_text, verdicts

RULES = RuleList((parse_rule("IF early_best > 0 THEN fruitless"), parse_rule("ELSE fruitful")))


def runs(kinds, copies=1):
    """From (count, solved, generations, early_best). A generation costs a second, and each copy is a cell."""
    rows = np.repeat(np.array(kinds, int)[:, 1:], [kind[0] for kind in kinds], axis=0)
    solved, generations, best = np.tile(rows, (copies, 1)).T
    cell, seed = np.divmod(np.arange(len(best)), len(rows))
    return ProblemRuns(cell, seed, solved == 1, generations, generations * 1.0, {"early_best": best})


def account(problem, sample, predictor):
    return accounting.account(problem, sample, predictor, even_curve(sample))


MIXED = [(10, 1, 5, 1), (80, 1, 50, -1), (10, 1, 50, 1), (20, 0, 100, -1), (280, 0, 100, 1)]


def test_an_account_worked_by_hand():
    found = account("p", runs(MIXED), Predictor(RULES, training_cpu_seconds=1000, restart_after=60))
    unculled, culled, restart = 50 + 4500 + 30_000, 50 + 4000 + 2000 + 2900, 50 + 4500 + 18_000
    for policy, stopped, successes, seconds in [
        (found.unculled, 0, 100, unculled),
        (found.culled, 290, 90, culled),
        (found.restart, 300, 100, restart),
        (found.restart_in_hindsight, 300, 100, 50 + 390 * 50),
    ]:
        assert (policy.stopped, policy.successes, policy.successes_lost) == (
            stopped,
            successes,
            100 - successes,
        )
        rate = policy.successes_per_cpu_hour
        assert (
            rate.low < rate.value == pytest.approx(3600 * successes / policy.cpu_seconds)
            and rate.value < rate.high
        )
        if policy is not found.restart_in_hindsight:
            assert policy.cpu_seconds == pytest.approx(seconds)
    assert found.culled.gain.value == pytest.approx(0.9 * unculled / culled)
    assert found.break_even_runs.value == math.ceil(1000 * 400 / (0.9 * unculled - culled))
    assert "Culling pays.\nIt is better than restarting after 60" in as_text([found])


def test_cells_that_share_seeds_do_not_narrow_the_intervals():
    once, thrice = (account("p", runs(MIXED, copies), Predictor(RULES)) for copies in (1, 3))
    assert thrice.culled.gain == pytest.approx(once.culled.gain)


def test_intervals_cover_the_truth():
    rng, shares, covered = np.random.default_rng(0), np.array([kind[0] for kind in MIXED]) / 400, []
    truth = account("p", runs(MIXED), Predictor(RULES)).culled
    for _ in range(60):
        kinds = [(count, *kind[1:]) for count, kind in zip(rng.multinomial(200, shares), MIXED, strict=True)]
        found = account("p", runs(kinds), Predictor(RULES)).culled
        pairs = ((found.gain, truth.gain), (found.successes_per_cpu_hour, truth.successes_per_cpu_hour))
        covered.append([estimate.low <= true.value <= estimate.high for estimate, true in pairs])
    assert np.all(np.mean(covered, axis=0) >= 0.85)


@pytest.mark.parametrize(
    ("kinds", "verdict"),
    [
        ([(50, 1, 30, 1), (50, 0, 100, -1)], "Culling does not pay. .* are never repaid."),
        ([(50, 1, 30, -1), (50, 0, 100, -1)], "The model stops no run"),
        ([(50, 1, 30, 1), (50, 0, 100, 1)], "Culling does not pay."),
        ([(5, 1, 30, -1), (50, 0, 100, 1)], "too few for a verdict.$"),
        ([(50, 0, 100, 1)], "too few for a verdict.$"),
    ],
)
def test_verdicts_where_there_is_nothing_to_gain_or_to_know(kinds, verdict):
    found = account("p", runs(kinds), Predictor(RULES, training_cpu_seconds=5))
    assert re.search(verdict, " ".join(verdicts(found)))
    assert found.culled.successes_per_cpu_hour.high > 0
    assert not re.search(r"\b(nan|inf)", as_text([found]) + as_json([found]), re.IGNORECASE)
    assert json.loads(as_json([found]))[0]["culled"]["stopped"] == found.culled.stopped


CURVE = Curve(np.array([1, 10, 100, 200]), np.array([20.0, 50, 140, 500]))


def random_runs(seed):
    """Two cells, whose runs cost half and one and a half times the curve, and differ widely later on."""
    rng = np.random.default_rng(seed)
    cell = np.repeat([0, 1], 2000)
    generations = np.minimum(1 + rng.lognormal(4, 1.5, len(cell)).astype(int), 200)
    early, later = CURVE.stages(generations).T
    seconds = (0.5 + cell) * (early + later * rng.exponential(1, len(cell)))
    return ProblemRuns(cell, np.arange(len(cell)), generations < 200, generations, seconds, {})


def test_a_cells_runs_share_their_early_cost_and_keep_their_own_total():
    sample = random_runs(0)
    factors = stage_factors(sample, CURVE)
    np.testing.assert_allclose((factors * CURVE.stages(sample.generations)).sum(axis=1), sample.cpu_seconds)
    going = sample.going
    np.testing.assert_allclose(factors[going] @ CURVE.stages(10), 50 * (0.5 + sample.cell[going]), rtol=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_best_cut_off_is_the_best_of_all(seed):
    sample = random_runs(seed)
    factors = stage_factors(sample, CURVE)

    def rate(cut_off):
        seconds = np.sum(factors * CURVE.stages(np.minimum(sample.generations, cut_off)))
        return np.sum(sample.solved & (sample.generations <= cut_off)) / seconds

    assert best_cut_off(sample, CURVE) == max(range(1, 201), key=rate)
