from itertools import product

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import hpcevo
from hpcevo.analysis.importance import importance_records
from hpcevo.core.errors import InputError
from tests.analysis.simulation import FAILED, LIMIT, analysed, cell, crossed_study, manifest_of, runs, store


def shares(cells, fitness, **fields):
    by_cell = [each if isinstance(each, dict) else runs(best_fitness=each) for each in fitness]
    analysis = analysed(manifest_of(cells, measure="best_fitness", **fields), by_cell)
    found = {record["factor"]: record["share"] for record in importance_records(analysis)}
    assert sum(found.values()) == pytest.approx(1)
    return found


def grid(seeds, problems="p", **sizes):
    return [
        cell(seeds=seeds, problem=problem, parameters=dict(zip(sizes, values, strict=True)))
        for problem, *values in product(problems, *map(range, sizes.values()))
    ]


def ranked(cells, fitness):
    table = pd.DataFrame(
        {"problem": each.problem, **each.parameters, "fitness": value}
        for each, values in zip(cells, fitness, strict=True)
        for value in values
    )
    return table.assign(rank=table.groupby("problem").fitness.rank(pct=True))


def test_a_full_cross_agrees_with_statsmodels_whatever_the_problems_scales():
    rng = np.random.default_rng(0)
    cells = grid(200, "pq", x=3, y=2, z=2)
    means = [x + x * y + z * (c.problem == "q") for c in cells for x, y, z in [c.parameters.values()]]
    fitness = np.round(rng.normal(means, size=(200, len(cells))).T, 1)
    anova = anova_lm(ols("rank ~ (C(x) + C(y) + C(z) + problem) ** 2", ranked(cells, fitness)).fit())
    noise = anova.mean_sq["Residual"]
    omega = (anova.sum_sq - anova.df * noise) / (anova.sum_sq.sum() + noise)
    fitness[12:] = -np.exp(9 * fitness[12:])
    found = shares(cells, fitness, maximize=["q"])
    for name, share in omega.drop(["problem", "Residual"]).items():
        ours = name.replace("C(", "").replace(")", "").replace(":", " × ")
        assert found[ours] == pytest.approx(share, abs=5e-4), name
    assert next(iter(found)) == "x"
    assert found["seed"] == pytest.approx(noise * fitness.size / anova.sum_sq.sum(), abs=2e-3)


def test_missing_cells_give_type_2_sums_of_squares_and_no_credit_to_an_idle_factor():
    rng = np.random.default_rng(1)
    cells = grid(200, idle=4, x=4)
    fitness = [
        rng.normal(c.parameters["x"], size=200 * (c.parameters["x"] >= c.parameters["idle"])) for c in cells
    ]
    anova = anova_lm(ols("rank ~ C(idle) + C(x)", table := ranked(cells, fitness)).fit(), typ=2)
    found = shares(cells, fitness)
    assert found["x"] == pytest.approx(anova.sum_sq["C(x)"] / table["rank"].var() / len(table), abs=3e-3)
    assert found["idle"] < 0.002 < 0.1 < found["other"]


@pytest.mark.parametrize("shared", [0, 1])
def test_many_idle_levels_earn_nothing_even_if_problems_share_their_luck(shared):
    """Uncorrected, the generator would get about 8% or 25%."""
    rng = np.random.default_rng(2)
    changes = [{}, *({slot: f"g{i}"} for slot in ("init", "control") for i in range(200))]
    cells = [cell(change, 4, problem) for problem in "pqr" for change in changes]
    luck = rng.normal(size=(1 if shared else 3, len(changes), 4))
    found = shares(cells, np.broadcast_to(luck, (3, len(changes), 4)).reshape(-1, 4))
    assert found["generator"] < 0.04
    assert found["seed"] > 0.95


def test_an_algorithm_keeps_its_share_beside_parameters_and_slots_that_only_it_has():
    rng = np.random.default_rng(3)
    cells = [
        cell(change, 100, problem, slots, parameters={axis: value}, algorithm=name)
        for name, axis, slots in (("a", "x", ["init"]), ("b", "y", ["move"]))
        for problem, value, change in product("pq", (1, 2), ({}, {slots[0]: "g"}, {slots[0]: "h"}))
    ]
    means = [(c.algorithm == "b") * (3 if c.problem == "p" else -0.5) for c in cells]
    found = shares(cells, rng.normal(means, size=(100, len(cells))).T)
    assert found.pop("algorithm") > 0.05
    assert found.pop("algorithm × problem") > 0.2
    assert not {"algorithm × x", "x × y"} & found.keys()
    assert 1 - found.pop("seed") > 0.35
    assert max(found.values()) < 0.005


def test_failed_runs_rank_last_and_runs_beyond_a_gap_wait():
    cells = grid(20, x=2)
    failing = runs(best_fitness=np.zeros(20), status=[FAILED] * 20)
    gapped = runs(best_fitness=[1, 1, 1, 5, 6, 7], seed=[0, 1, 2, 4, 5, 6], status=[LIMIT] * 6)
    assert shares(cells, [gapped, failing]) == pytest.approx({"x": 1, "other": 0, "seed": 0})


@pytest.mark.parametrize(
    ("levels", "fitness"),
    [(1, [[1, 2]]), (2, [[1], [2]]), (2, [[1, 1], [1, 1]]), (2, [[1, 2], []]), (2, [[], []])],
)
def test_too_little_to_split_is_an_error_that_says_what_it_takes(levels, fitness):
    with pytest.raises(InputError, match="at least two seeds at each of two levels"):
        shares(grid(2, x=levels), fitness)


def test_results_give_a_data_frame(tmp_path):
    frame = hpcevo.load(store(tmp_path, *crossed_study(30, algorithms=2, x=2))).importance()
    assert frame.kind.tolist() == ["main", "main", "pair", "other", "seed"]
    assert set(frame.factor[frame.share > 0.05]) == {"algorithm", "x", "seed"}
