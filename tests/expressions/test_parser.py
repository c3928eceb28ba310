"""The formula parser: what it reads, what it refuses, and that no text can do more than raise InputError."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo.core.errors import InputError
from hpcevo.expressions import CONSTANT, to_python
from hpcevo.expressions.parser import MAX_CHARACTERS, MAX_DEPTH, parse
from hpcevo.kernels.trees.evaluator import evaluate
from tests.expressions.fuzz_parser import check
from tests.trees import random_tree


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x + y*2", 8),
        ("x - y - 1", -2),
        ("12/x/y", 2),
        ("-x^2", -4),
        ("-2^2", -4),
        ("2*x^y + 1", 17),
        ("x**y**2", 512),
        ("x^-1", 0.5),
        ("+x - -y", 5),
        ("  x ×\n (y − 1) ", 4),
        ("1e2 + .5 + 2. + 007 + 1E-1*10", 110.5),
        ("sqrt(square(x)) + pow(x, y) + power(y, x)", 19),
        ("ln(e) + log(1) + exp(0) + cos(pi) + sin(0) + tanh(0)", 1),
        ("add(x, y) + sub(x, y) + mul(x, y) + div(y, x) + divide(y, x)", 13),
        ("y ∗ y – x", 7),
        ("SIN(π/2)", 1),
        ("lambda*x", 10),
    ],
)
def test_formulas_mean_what_they_do_on_paper(text, value):
    formula = parse(text, ["x", "y"], {"lambda": 5.0})
    assert evaluate(*formula, np.array([[2.0], [3.0]]))[0] == pytest.approx(value, rel=1e-15)


def test_a_variable_hides_a_named_number():
    assert to_python(*parse("e*pi", ["e"]), ["e"]) == f"e*{math.pi}"


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.lists(st.floats(allow_nan=False), min_size=20, max_size=20))
def test_it_inverts_printing(seed, numbers):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, int(rng.integers(1, 40)))
    names = ["θ", "x_1", "e"]
    parsed = parse(to_python(tree, numbers, names), names)
    assert parsed.tree == tree
    assert list(map(repr, parsed.constants)) == list(map(repr, numbers[: tree.count(CONSTANT)]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", "write every product with"),
        ("2(x)", "write every product with"),
        ("1,5*x", "decimals with a point"),
        ("(x", "brackets do not match"),
        ("X", "did you mean 'x'"),
        ("spead", "did you mean 'speed'"),
        ("sine(x)", "did you mean 'sin'"),
        ("sin(x, x)", "sin takes 1"),
        ("x²", "not allowed"),
        ("np.sin(x)", "not allowed"),
        ("__import__('os').system('true')", "not allowed"),
        ("x.__class__", "not allowed"),
        ("[x for x in x]", "not allowed"),
        ("x if x else x", "cannot read"),
        ("sin(*x)", "cannot read"),
        ("sin(**x)", "cannot read"),
        ("x // 2", "cannot read"),
        ("()", "cannot read"),
        ("", "cannot read"),
        ("x\0", "not allowed"),
        ("\ud800", "not allowed"),
        ("x" + "+x" * MAX_CHARACTERS, "the limit is"),
        ("x" + "+x" * (MAX_DEPTH + 1), "too deeply"),
        ("x" + "+x" * 40_000, "too deeply"),
        ("x" + "^x" * 40_000, "too deeply"),
        ("-" * 90_000 + "x", "too deeply"),
        ("(" * 201 + "x" + ")" * 201, "too deeply"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals_name_their_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, ["x", "speed"])


def test_formulas_at_the_limits_are_read():
    assert len(parse("x" + "+x" * MAX_DEPTH, ["x"]).tree) == 2 * MAX_DEPTH + 1
    assert len(parse("sin(" * 200 + "x" + ")" * 200, ["x"]).tree) == 201


WORDS = [*"xy+-*/^(),. 012e", "**", "sin(", "pow(", "1e999", "nan", "pi", "lambda", "_0", "٣", "\n"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join) | st.text(max_size=8))
def test_any_text_is_a_tree_or_an_input_error(text):
    check(text)
