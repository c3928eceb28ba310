import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import differential_evolution

from hpcevo.core.errors import InputError
from tests.problems.objective_twins import FORMULAS, make_objective, perceptron, three_peaks


def points_in(problem, count, seed=0):
    return np.random.default_rng(seed).uniform(problem.lower, problem.upper, (count, problem.dimensions))


@pytest.mark.parametrize("name", FORMULAS)
@given(dimensions=st.integers(2, 140), seed=st.integers(0, 1000))
def test_formulas_agree_with_their_definitions(name, dimensions, seed):
    problem = make_objective(name, dimensions=dimensions)
    points = points_in(problem, 12, seed)
    assert problem(points) == pytest.approx([FORMULAS[name](x) for x in points.tolist()], rel=1e-11)
    assert problem(points).tolist() == [problem(x) for x in points.tolist()]


@pytest.mark.parametrize("name", FORMULAS)
def test_the_optimum_is_exact(name):
    problem = make_objective(name)
    assert problem([name in ("rosenbrock", "onemax")] * problem.dimensions) == problem.optimum


def test_bounds_that_leave_out_the_optimum_make_it_unknown():
    assert make_objective("sphere", bounds=[1, 2]).optimum is None


def test_three_peaks():
    problem = make_objective("sat-3-peak")
    assert problem([[1] * 30, [0] * 30, [0] * 15 + [1] * 15]).tolist() == [1, 30 / 31, 30 / 31]
    points = points_in(problem, 300)
    assert problem(points).tolist() == [three_peaks(x) for x in points]


def test_nlp():
    problem = make_objective("nlp")
    assert problem([2.047, 2.047]) == problem.optimum == pytest.approx(8.380418)
    assert problem.violation([[1, 1.5], [1, 0.75], [0.5, 2]]).tolist() == [0, 0.25, 0.75]


@given(
    length=st.integers(12, 160), inputs=st.integers(1, 6), hidden=st.integers(1, 9), outputs=st.integers(1, 6)
)
def test_the_perceptron_agrees_with_numpy(**options):
    problem = make_objective("perceptron", **options)
    weights = points_in(problem, 3)
    assert problem(weights) == pytest.approx(perceptron(weights, *problem.data), rel=1e-12)


def test_the_perceptron_scores_any_column_as_the_authors_sheet_does(tmp_path):
    (tmp_path / "prices.csv").write_text("day;Close\nMon;10\nTue;30,0\nWed;25\nThu;10\n")
    problem = make_objective("perceptron", tmp_path, data="prices.csv", column="close", inputs=2, outputs=1)
    # The targets scale to 0.25 and -0.5, and the root of their squares is divided by their number.
    assert problem(np.zeros(problem.dimensions)) == pytest.approx((0.25**2 + 0.5**2) ** 0.5 / 2)
    assert make_objective("perceptron").dimensions == 555


def test_scipy_can_optimise_it():
    problem = pickle.loads(pickle.dumps(make_objective("nlp")))
    result = differential_evolution(
        problem.cost, problem.bounds, constraints=problem.constraints, rng=0, polish=False
    )
    assert problem.violation(result.x) == 0
    assert problem.solved(problem(result.x), tolerance=0.1)
    assert not problem.solved(8)
    assert pickle.loads(pickle.dumps(problem))(result.x) == problem(result.x)


def test_a_point_of_the_wrong_size_is_an_error():
    with pytest.raises(ValueError, match="takes 50 coordinates"):
        make_objective("rastrigin")([1, 2])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("sphere", {"bounds": [5, -5]}, r"bounds: \[5, -5\] are reversed"),
        ("sphere", {"bounds": [[0, 1], [2, 2]], "dimensions": 2}, "are equal"),
        ("sphere", {"bounds": [[0, 1]], "dimensions": 2}, "1 pairs are given for 2"),
        ("sphere", {"bounds": []}, "0 pairs"),
        ("sphere", {"bounds": [-1e308, 1e308]}, "limit"),
        ("sphere", {"dimensions": 10**9}, "dimensions: should be less than or equal to 100000"),
        ("rosenbrock", {"dimensions": 1}, "greater than or equal to 2"),
        ("perceptron", {"bounds": [1, -1]}, "reversed"),
        ("perceptron", {"length": 22}, "needs from 23"),
        ("perceptron", {"inputs": 1000, "hidden": 1000}, "limit is 100,000"),
        ("perceptron", {"column": "close"}, "needs `data`"),
    ],
)
def test_refuses(name, options, cause):
    with pytest.raises(InputError, match=cause):
        make_objective(name, **options)
