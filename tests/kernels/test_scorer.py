"""The reduced form of a tree against NumPy's row-by-row error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo.expressions import CONSTANT, FUNCTIONS
from hpcevo.expressions.parser import parse
from hpcevo.kernels.trees.scorer import scores
from tests.trees import numpy_values, random_tree

COLUMNS = {
    "plain": lambda x: x,
    "collinear": lambda x: np.array([x[0], 2 * x[0], x[0] + 1e-9 * x[2]]),
    "constant": lambda x: np.array([x[0], 0 * x[1], 0 * x[2] + 3]),
    "badly scaled": lambda x: x * [[1e-8], [1], [1e8]],
}


def numpy_error(tree, constants, inputs, target):
    with np.errstate(all="ignore"):
        return np.fmin(np.sum((numpy_values(tree, constants, inputs) - target) ** 2), np.inf)


@settings(max_examples=400)
@given(
    st.integers(0, 10**6),
    st.sampled_from([("add", "sub", "mul"), ("add", "sub", "mul", "div", "square"), FUNCTIONS]),
    st.sampled_from(list(COLUMNS)),
    st.sampled_from([1, 3, 20, 600, 641, 2000]),
)
def test_errors_agree_with_numpy(seed, functions, columns, rows):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, int(rng.integers(1, 32)), functions)
    inputs, target = COLUMNS[columns](rng.uniform(-3, 3, (3, rows))), rng.normal(size=rows)
    candidates = rng.uniform(-3, 3, (5, tree.count(CONSTANT)))
    errors, _ = scores(tree, candidates, inputs, target)
    for error, constants in zip(errors, candidates, strict=True):
        expected = numpy_error(tree, constants, inputs, target)
        # Where rounding is amplified, as in sin(1e16), NumPy does not agree with itself either.
        nudged = numpy_error(tree, constants * (1 + 1e-14), inputs * (1 - 1e-14), target)
        if np.isfinite(expected):
            assert abs(error - expected) <= 1e-7 * expected + 100 * abs(nudged - expected)
        else:
            assert error == np.inf


@pytest.mark.parametrize(
    ("formula", "reduces"),
    [
        ("x*(2 - z) - y", True),
        ("(x + 1)*(y + 2)*(z + 3)", True),
        ("exp(2)*sin(x) + 3/y", True),
        ("(x + 1)/(2*y)", True),
        ("square(x + 1)", True),
        ("sin(2*x)", False),
        ("x/(y + 1)", False),
        ("2*log(x - 100)", False),
        ("(x + 1)*(y + 2)*(z + 3)*(sin(x) + 4)*(sin(y) + 5)*(sin(z) + 6)", False),
    ],
)
def test_which_trees_reduce(formula, reduces):
    inputs = np.random.default_rng(0).uniform(1, 2, (3, 50))
    tree, constants = parse(formula, "xyz")
    assert scores(tree, np.array([constants]), inputs, inputs[0])[1] == reduces


@pytest.mark.parametrize("rows", [600, 100_000])
def test_a_perfect_fit_keeps_its_digits(rows):
    x, y, z = inputs = np.random.default_rng(0).uniform(-40, 40, (3, rows))
    tree, _ = parse("x*(1 - z) - 1*y", "xyz")
    errors, _ = scores(tree, np.array([[45.91, 1], [45.91 + 1e-8, 1]]), inputs, x * (45.91 - z) - y)
    assert errors[0] < 1e-18
    assert errors[1] == pytest.approx(1e-16 * x @ x, rel=1e-4)
