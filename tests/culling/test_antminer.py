import math
from pathlib import Path

import numpy as np
import pytest

from hpcevo.core.files import JobFiles
from hpcevo.culling.antminer import Found, Settings, learn, reinforced, rule_list, threshold
from hpcevo.generators import make_generator
from hpcevo.kernels.searches.ant import Ant
from tests.culling import naive


def bank(seed):
    return make_generator("pcg64", JobFiles(Path())).reference(seed)


@pytest.mark.parametrize("seed", range(24))
def test_an_ant_agrees_with_its_naive_twin(seed):
    rng = np.random.default_rng(seed)
    cases, attributes = rng.choice([19, 64, 128, 333]), rng.integers(1, 5)
    classes, least = int(rng.choice([2, 2, 4])), int(rng.choice([3, 10]))
    table = rng.normal(size=(attributes, cases)).round(rng.choice([1, 6]))
    signal = np.sin(2 * table.sum(axis=0)) + rng.normal(size=cases) * rng.choice([0.1, 2])
    labels = np.digitize(signal, np.linspace(-0.3, 0.7, classes - 1))
    for odd in (np.nan, np.inf, -np.inf):
        table[rng.random(table.shape) < 0.03 * (seed % 2)] = odd
    pheromone = rng.random((3, attributes + 1, attributes))
    ant = Ant(table, labels, classes, least, 0.1)
    found = Found(*ant.build(pheromone, bank(seed)))
    quality, expected = naive.build(
        table.tolist(), labels.tolist(), classes, least, 0.1, pheromone, bank(seed)
    )
    assert found.quality == pytest.approx(quality, abs=1e-12)
    assert found.labels.tolist() == [label for _, _, label in expected]
    assert found.terms[:, [0, 2]].tolist() == [
        [i, a] for i, (used, _, _) in enumerate(expected) for a in used
    ]
    # Its thresholds, as they are printed, cover the very same cases.
    columns = {f"a{i}": row for i, row in enumerate(table)}
    deciders = rule_list(found, ant.sorted_values, list(columns), "abcd").deciders(columns, cases)
    assert [np.flatnonzero(deciders == i).tolist() for i in range(len(expected))] == [
        c for _, c, _ in expected
    ]


def test_it_finds_a_box_among_distractions():
    def sample(seed):
        a, b, c, d = np.random.default_rng(seed).random((4, 1000))
        return {"a": a, "b": b, "c": c, "d": d}, np.where((a > 0.3) & (a <= 0.8) & (c > 0.4), "in", "out")

    rules = learn(*sample(0))
    columns, labels = sample(1)
    assert rules.names() == ["a", "c"] and len(rules.rules) <= 4
    assert np.mean(rules.labels(columns, 1000) == labels) > 0.99
    assert rules == learn(*sample(0))


def test_the_colony_beats_its_first_ants():
    rng = np.random.default_rng(0)
    columns = dict(zip("abcde", rng.normal(size=(5, 500)), strict=True))
    labels = np.where(sum(columns.values()) > 0, "up", "down")
    first, last = (learn(columns, labels, Settings(iterations=count)) for count in (1, 500))
    assert np.sum(last.labels(columns, 500) == labels) > np.sum(first.labels(columns, 500) == labels)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"a": np.arange(50.0)}, ["only"] * 50),
        ({"a": np.ones(50)}, ["only"] * 30 + ["other"] * 20),
        ({}, ["only"]),
    ],
)
def test_without_anything_to_learn_there_is_the_default_rule_alone(columns, labels):
    assert list(map(str, learn(columns, np.array(labels)).rules)) == ["ELSE only"]


def test_pheromone_evaporates_gains_along_the_list_and_stays_within_its_limits():
    found = Found(0.8, np.zeros(3), np.array([[0, 5, 1], [0, 1, 2], [1, 5, 0]]))
    before = np.ones((1, 6, 5))
    before[0, 0, 0] = 0.01
    after = reinforced(before, found, 0.9, Settings())
    d = 0.05 ** (1 / 6)
    expected = np.stack([np.full((6, 5), 0.9), np.full((6, 5), 1.8)])
    expected[0, 5, 1] = expected[0, 1, 2] = 0.9 + 0.8 / 5
    expected[0, 0, 0] = 1.8 * (1 - d) / (2 * d)
    np.testing.assert_allclose(after, expected)


@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [(0.1, 0.2, 0.15), (1.23456, 1.23459, 1.23457), (1.0, math.nextafter(1, 2), 1.0), (3.0, math.inf, 3.0)],
)
def test_a_threshold_is_a_short_midpoint(below, above, expected):
    assert threshold(below, above) == pytest.approx(expected, abs=1.1e-5)
    assert below <= threshold(below, above) < above
