"""Solutions as text, and the names in them."""

import ast

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo.expressions import ADD, CONSTANT, DIV, EXP, MUL, POW, SUB, VARIABLE, safe_names, to_python
from hpcevo.expressions.parser import parse
from hpcevo.kernels.trees.evaluator import evaluate
from tests.trees import numpy_values

X, Y, C = VARIABLE, VARIABLE + 1, CONSTANT


@pytest.mark.parametrize(
    ("tree", "constants", "text"),
    [
        ([MUL, C, SUB, Y, X], [16], "16.0*(y - x)"),
        ([ADD, ADD, X, Y, X], [], "x + y + x"),
        ([ADD, X, ADD, Y, X], [], "x + (y + x)"),
        ([DIV, X, MUL, Y, C], [0.1 + 0.2, 99], "x/(y*0.30000000000000004)"),
        ([C], np.array([-1e-7]), "(-1e-07)"),
        ([POW, C, X], [-0.0], "power((-0.0), x)"),
    ],
)
def test_text(tree, constants, text):
    assert to_python(tree, constants, "xy") == text


@pytest.mark.parametrize(
    ("tree", "constants"),
    [
        ([EXP, DIV, C, SUB, C, C], [-1, 2, 2]),
        ([POW, C, C], [-8, 0.5]),
        ([POW, C, C], [10, 400]),
        ([C], [np.inf]),
    ],
)
def test_constants_follow_numpy_where_python_would_raise_or_go_complex(tree, constants):
    inputs = np.ones((1, 2))
    assert np.array_equal(
        numpy_values(tree, constants, inputs), evaluate(tree, constants, inputs), equal_nan=True
    )


def test_safe_names():
    columns = ["speed (m/s)", "speed_m_s", "lambda", "sin", "2θ", "θ", "%", "$", "_x", "m²", "=1+1", "None"]
    names = "speed_m_s_2 speed_m_s lambda_ sin_ x_2θ θ x_ x_2 x m2 x_1_1 None_"
    assert safe_names(columns) == tuple(names.split())


@settings(max_examples=500)
@given(
    st.lists(st.text(max_size=4) | st.sampled_from(["x", "x_", "x_2", "if", "a·b", "a·", "ª"]), unique=True)
)
def test_any_columns_get_distinct_names_that_python_and_the_parser_read_back(columns):
    names = safe_names(columns)
    assert len(set(names)) == len(columns)
    for name in names:
        assert name[0].isalpha()
        assert ast.parse(name, mode="eval").body.id == name
        assert parse(name, [name]).tree == [VARIABLE]
