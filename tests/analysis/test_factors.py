"""Verdicts on any factor, from made-up runs whose truth is known."""

from itertools import product

import numpy as np
import pytest

from hpcevo.analysis.obstacles import Obstacle
from hpcevo.analysis.records import cell_records, level_records
from hpcevo.analysis.sweep import Question
from hpcevo.core.errors import InputError
from tests.analysis.simulation import FAILED, SOLVED, analysed, cell, manifest_of, paired_lengths, runs

SEEDS = 40


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def grid(problems="p", seeds=SEEDS, **axes):
    settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return [cell(None, seeds, problem, parameters=setting) for problem in problems for setting in settings]


def rows(cells, by_cell, *question, unused=(), **fields):
    return level_records(analysed(manifest_of(cells, **fields), by_cell, unused, Question(*question)))


def by_fitness(cells, fitness, *question, **fields):
    return rows(
        cells, [runs(best_fitness=fitness(c)) for c in cells], *question, measure="best_fitness", **fields
    )


def column(found, name):
    return [row[name] for row in found]


def test_a_pool_heeds_neither_the_scale_nor_the_direction_of_fitness(rng):
    def fitness(c):
        loss = 10.0 ** (9 * c.parameters["scale"]) * (rng.normal(size=SEEDS) + 1.5 * c.parameters["x"])
        return -loss if c.problem == "up" else loss

    found = by_fitness(grid(["down", "up"], x=[0, 1], scale=[0, 1]), fitness, "x", maximize=["up"])
    assert column(found, "problem") == ["down", "up", "all"]
    assert column(found, "verdict") == ["worse"] * 3
    assert column(found, "pools") == [["scale"], ["scale"], ["problem", "scale"]]
    assert column(found, "depends_on") == [[]] * 3
    assert all(row["effect_low"] < row["effect"] < row["effect_high"] < 0 for row in found)


def test_a_pool_of_generations_gives_their_ratio(rng):
    cells = grid("pq", 400, x=[1, 2], size=[10, 1000])
    means = [c.parameters["x"] * c.parameters["size"] for c in cells]
    found = rows(cells, [*map(runs, paired_lengths(rng, means, 400))], "x")
    assert column(found, "effect") == pytest.approx([2] * 3, rel=0.1)
    assert (set(column(found, "verdict")), column(found, "depends_on")) == ({"worse"}, [[]] * 3)


def test_copies_of_one_seeds_luck_add_no_evidence(rng):
    luck = rng.normal([[0], [0.3]], size=(2, SEEDS))
    few, many = (
        by_fitness(grid(x=[0, 1], copy=range(copies)), lambda c: luck[c.parameters["x"]], "x")[0]
        for copies in (2, 50)
    )
    assert (many["p"], many["pairs"], many["matches"]) == (few["p"], SEEDS, 50)
    assert many["verdict"] == "undecided"


def test_opposite_effects_are_not_equivalent_and_the_row_says_what_they_depend_on(rng):
    def fitness(c):
        return rng.normal(size=SEEDS) + 5 * c.parameters["x"] * c.parameters["sign"]

    (row,) = by_fitness(grid(x=[0, 1], sign=[-1, 1], idle=[0, 1]), fitness, "x", margin=2.0)
    assert (row["verdict"], row["depends_on"]) == ("undecided", ["sign"])


@pytest.mark.parametrize(
    ("outcome", "margin", "verdict"),
    [
        ("same", None, "equivalent"),
        ("flat", None, "undecided"),
        ("noise", None, "undecided"),
        ("noise", 2.0, "equivalent"),
    ],
)
def test_a_parameter_without_effect(rng, outcome, margin, verdict):
    fixed = {"same": rng.normal(size=SEEDS), "flat": np.zeros(SEEDS)}
    cells = grid("pq", x=[0, 1], y=[0, 1])
    found = by_fitness(cells, lambda _: fixed.get(outcome, rng.normal(size=SEEDS)), "x", margin=margin)
    assert column(found, "verdict") == [verdict] * 3


@pytest.mark.parametrize("limits", [(20, 1000), (1000, 20), (5, 1000)])
@pytest.mark.parametrize("problems", ["p", "pq"])
def test_a_lower_limit_is_neither_faster_nor_equivalent(rng, limits, problems):
    (lengths,) = paired_lengths(rng, [20], 500)
    cells = grid(problems, 500, limit=limits)
    found = rows(cells, [runs(lengths, c.parameters["limit"]) for c in cells], "limit")
    assert {(row["verdict"], row["p"]) for row in found} == {("undecided", 1)}


def test_a_faster_level_is_found_under_a_lower_limit(rng):
    slow, fast = paired_lengths(rng, [30, 8], 200)
    assert column(rows(grid("p", 200, x=[0, 1]), [runs(slow), runs(fast, 20)], "x"), "verdict") == ["better"]


def test_a_pool_counts_only_seeds_that_all_its_cells_have_reached():
    cells = grid("pq", x=[0, 1])
    by_cell = [runs([9] * SEEDS), runs([5] * SEEDS), runs([9] * SEEDS), runs([1] * 4, seed=[0, 1, 3, 4])]
    assert column(rows(cells, by_cell, "x"), "pairs") == [SEEDS, 2, 2]
    found = rows(cells, [*by_cell[:3], runs([])], "x")
    assert column(found, "verdict") == ["better", None, None]
    assert found[-1]["no_verdict_reason"] == Obstacle.NO_PAIRS.value


def test_a_failure_on_one_side_is_ranked_and_not_dropped():
    cells = grid(x=[0, 1], y=range(4))
    by_cell = [runs([9 - 4 * c.parameters["x"]] * SEEDS) for c in cells]
    by_cell[-1] = runs([5] * SEEDS, status=[FAILED] * 20 + [SOLVED] * 20)
    (row,) = rows(cells, by_cell, "x")
    assert (row["basis"], row["pairs"], row["effect"]) == ("dominance", SEEDS, 7 / 8)


def test_a_stop_rule_or_an_unseeded_slot_leaves_no_verdict():
    by_cell = [runs([5] * SEEDS), runs([9] * SEEDS)]
    assert rows(grid(x=[0, 1]), by_cell, "x", cull="abc")[0]["no_verdict_reason"] == Obstacle.STOP_RULE.value
    cells = [cell(None, SEEDS, seeded=["init"], parameters={"x": x}) for x in (0, 1)]
    assert rows(cells, by_cell, "x", seeding="varied")[0]["no_verdict_reason"] == Obstacle.PARTLY_SEEDED.value
    assert (
        rows(cells, by_cell, "x", seeding="varied", unused=["mutation", "control"])[0]["verdict"] == "worse"
    )


def test_algorithms_meet_on_what_they_share():
    plain = [cell(None, SEEDS, slots=["search"], algorithm="plain")]
    rich = [
        cell(change, SEEDS, parameters={"x": x}, algorithm="rich")
        for x in (0, 1)
        for change in ({}, {"init": "a"})
    ]
    by_cell = [runs([length] * SEEDS) for length in (10, 5, 900, 5, 900)]
    (row,) = rows(plain + rich, by_cell, "algorithm")
    assert (row["level"], row["matches"], row["pools"], row["effect"]) == (
        "rich",
        2,
        ["x"],
        pytest.approx(0.5),
    )
    assert column(rows(plain + rich, by_cell, "x"), "matches") == [2]
    assert column(rows(plain + rich, by_cell, "generator"), "verdict") == ["worse"]


GENERATORS = [cell(change, SEEDS) for change in ({}, {"init": "a"}, {"init": "b"}, {"mutation": "a"})]


def test_a_generator_with_nothing_to_pool_has_its_cells_verdict(rng):
    by_cell = [*map(runs, paired_lengths(rng, [20, 60, 20, 20], SEEDS))]
    found = rows(GENERATORS, by_cell, "generator", unused=["mutation"])
    cells = cell_records(analysed(manifest_of(GENERATORS), by_cell, ["mutation"]))[1:]
    for name in ("slot", "effect", "effect_low", "p_adjusted", "verdict", "no_verdict_reason"):
        assert column(found, name) == column(cells, name)
    assert column(found, "verdict") == ["worse", "undecided", None]


def test_another_generator_as_the_reference():
    found = rows(GENERATORS, [runs([length] * SEEDS) for length in (8, 4, 2, 1)], "generator", "b")
    effects = {(row["slot"], row["level"], row["reference"]): row["effect"] for row in found}
    assert effects == {("init", "a", "b"): 2, ("init", "rand", "b"): 4}


@pytest.mark.parametrize("reference", [0.5, "0.5", "5e-1", np.float64(0.5)])
def test_a_reference_is_a_value_or_its_text(reference):
    found = rows(grid(x=[1, 0.5, "wide"]), [runs([3] * 2)] * 3, "X", reference)
    assert [(row["level"], row["reference"]) for row in found] == [(1, 0.5), ("wide", 0.5)]


def test_another_measure_does_not_take_the_jobs_margin(rng):
    by_cell = [runs([5] * SEEDS, best_fitness=rng.normal(0, 0.01, SEEDS)) for _ in range(2)]
    (row,) = rows(grid(x=[0, 1]), by_cell, "x", None, "best_fitness", margin=0.5)
    assert (row["measure"], row["verdict"]) == ("best_fitness", "undecided")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (["problem"], r"not compared.*\(valid: size\)"),
        (["algorithm"], r"does not vary 'algorithm' \(valid: size\)"),
        (["sise"], r"did you mean 'size'\? \(valid: size\)"),
        (["size", "3"], r"unknown level of size '3' \(valid: 8, 16\)"),
        (["size", None, "speed"], r"\(valid: dominance, generations, "),
    ],
)
def test_a_wrong_name_is_answered_with_the_valid_ones(question, words):
    with pytest.raises(InputError, match=words):
        rows(grid("pq", size=[8, 16]), [runs([3] * 2)] * 4, *question)
