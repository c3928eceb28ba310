"""The default measure, and verdicts that survive a second look."""

import numpy as np
import pytest
from scipy import integrate, stats

import hpcevo as api
from hpcevo.analysis import dominance
from hpcevo.analysis.looks import anytime_p, anytime_threshold
from hpcevo.job.study import Study
from hpcevo.report.findings import caveats
from tests.analysis.simulation import FAILED, LIMIT, SOLVED, analysed, cell, manifest_of, runs
from tests.analysis.studies import coverage, finds_slowdown, watched_study


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def pair(baseline, changed, asked=None, planned=None, **fields):
    seeds = asked or len(baseline["seed"])
    manifest = manifest_of(
        [cell(None, seeds), cell({"init": "x"}, seeds)], **{"measure": "dominance"} | fields
    )
    return analysed(manifest, [baseline, changed], planned=planned)


def test_ranks_and_the_effect_agree_with_scipy(rng):
    values = rng.integers(6, size=(3, 1, 2, 25))
    assert np.array_equal(dominance.midranks(values), stats.rankdata(values, axis=-1))
    effect = dominance.dominance_test(dominance.scores(values)).effect[:, 0]
    wins = stats.mannwhitneyu(values[:, 0, 1], values[:, 0, 0], axis=-1).statistic
    assert effect == pytest.approx(wins / 25**2)


@pytest.mark.parametrize("maximize", [False, True])
def test_solved_runs_rank_by_evaluations_then_come_unsolved_by_fitness_and_failed_last(maximize):
    fitness = np.array([1e-9, 0, 1, 2, np.nan, 0]) * (-1 if maximize else 1)
    status = [SOLVED, SOLVED, LIMIT, LIMIT, LIMIT, FAILED]
    own = runs(best_fitness=fitness, status=status, evaluations=[5, 9, 7, 1, 1, 0])
    assert np.all(
        np.diff(analysed(manifest_of([cell(seeds=6)], maximize, measure="dominance"), [own]).order) > 0
    )


def test_errors_of_any_scale_are_told_apart(rng):
    errors = 10 ** rng.normal(-8, 2, (2, 30))
    unsolved = [runs(best_fitness=each, status=[LIMIT] * 30) for each in errors * [[1], [1000]]]
    assert pair(*unsolved).cells[1].verdict == "worse"


@pytest.mark.parametrize("measure", ["dominance", "generations", "evaluations", "best_fitness"])
def test_failures_count_against_a_cell_under_every_measure(rng, measure):
    own = [
        runs(rng.integers(100, 103, 400), status=np.where(rng.random(400) < p, FAILED, SOLVED))
        for p in (0.04, 0.57)
    ]
    assert pair(*own, measure=measure).cells[1].verdict == "worse"


def test_the_report_says_where_generations_and_evaluations_disagree(rng):
    base, other = rng.integers(90, 110, (2, 50))
    analysis = pair(runs(base), runs(other * 3 // 2, evaluations=100 * other))
    assert not analysis.cells[1].differs
    assert "Generations and evaluations disagree: x in init on p takes 1.5" in " ".join(caveats(analysis))
    assert "disagree" not in " ".join(caveats(pair(runs(base), runs(other * 3 // 2))))


def test_ties_alone_show_equivalence_only_with_enough_seeds():
    assert [pair(runs([5] * n), runs([5] * n)).cells[1].verdict for n in (10, 40)] == [
        "undecided",
        "equivalent",
    ]


def test_the_anytime_p_value_is_that_of_the_bayes_factor():
    t, seeds = 4.2, 20

    def likelihood(effect):
        return stats.nct.pdf(t, seeds - 1, effect * np.sqrt(seeds)) * stats.norm.pdf(effect)

    factor = integrate.quad(likelihood, -1, 4)[0] / stats.t.pdf(t, seeds - 1)
    found = anytime_p(2 * stats.t.sf([t], seeds - 1), np.array([seeds]))
    assert found == pytest.approx(1 / factor, rel=1e-5)
    assert anytime_threshold(found[0], np.array([seeds])) == pytest.approx(t)


def test_only_the_complete_first_plan_gets_the_fixed_size_test():
    def verdict(seeds, **plan):
        wins = np.arange(seeds) % 10 >= 3
        return pair(runs([5] * seeds), runs(np.where(wins, 4, 6)), **plan).cells[1].verdict

    assert verdict(40) == verdict(50, planned=40) == "better"
    assert verdict(40, asked=41) == verdict(40, planned=8) == "undecided"
    assert verdict(200, asked=201) == verdict(200, planned=8) == "better"


def test_looking_and_extending_seldom_gives_a_false_finding(rng):
    assert np.mean([watched_study(rng, "q", "a") for _ in range(50)]) <= 0.08


def test_a_small_slowdown_on_every_problem_is_found_and_intervals_cover(rng):
    assert np.mean([finds_slowdown(rng) for _ in range(60)]) >= 0.75
    assert coverage(rng, 1.5, 30, 100)[0] >= 0.93


MODULE = """
from hpcevo import Algorithm, Column, Outcome
class Plain(Algorithm):
    name, slots, columns = "plain", ("a",), {"waste": Column()}
    def run(self, streams, observer):
        return Outcome(False, 1, 1, 0.0, extra={"waste": streams["a"].random()})
class Own(Plain):
    measure = "generations"
"""


@pytest.mark.parametrize(
    ("keys", "measure"),
    [
        ({}, "dominance"),
        ({"margin": 2}, "best_fitness"),
        ({"measure": "Waste"}, "waste"),
        ({"algorithm": "measured:Own"}, "generations"),
        ({"algorithm": "gpaes", "problems": ["lorenz-x"]}, "dominance"),
        ({"algorithm": "gpaes", "problems": ["lorenz-x"], "margin": 0.1}, "generations"),
    ],
)
def test_which_measure_applies(tmp_path, keys, measure):
    (tmp_path / "measured.py").write_text(MODULE)
    job = {"algorithm": "measured:Plain", "problems": ["sphere"], "seeds": 1} | keys
    assert Study.load(job, directory=tmp_path).manifest.measure == measure


def test_a_real_sweep_whose_runs_are_all_solved_shows_its_slower_generator(tmp_path):
    job = {
        "algorithm": "deps",
        "problems": [{"name": "sphere", "dimensions": 3}],
        "seeds": 20,
        "measure": "anytime",
        "parameters": {"tolerance": 1e-6},
        "sweep": {"population": [10, 60]},
    }
    results = api.run(job, tmp_path, workers=1)
    assert set(results.runs.status) == {"solved"}
    for measure in ("anytime", "dominance", "evaluations"):
        (row,) = results.compare("population", measure=measure).itertuples()
        assert (row.measure, row.verdict) == (measure, "worse") and row.evaluations_ratio_low > 2
    assert results.compare("population", measure="draws_init").verdict.tolist() == ["worse"]
