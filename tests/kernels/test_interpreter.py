"""The interpreter against NumPy, on random trees and awkward tables."""

import hashlib
import math
import os
import subprocess
import sys
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo import kernels
from hpcevo.expressions import ADD, CONSTANT, FUNCTIONS, MUL, SIN, SQUARE, VARIABLE
from hpcevo.kernels.trees.evaluator import TreeEvaluator, evaluate
from tests.kernels.test_vector_math import SPECIAL, ULPS, ours, samples
from tests.trees import numpy_values, random_tree

ROWS = [1, 7, 8, 20, 32, 33, 100, 512, 600, 1501]
EXACT = ("add", "sub", "mul", "div", "sqrt", "square")
seeds = st.integers(0, 2**32)


def random_case(seed, functions=FUNCTIONS, candidates=1):
    """A tree, its constants, and a table whose columns may be collinear, constant or badly scaled."""
    rng = np.random.default_rng(seed)
    x, y, z, target = rng.normal(size=(4, rng.choice(ROWS)))
    inputs = [(x, y, z), (x, 2 * x, x + 1e-12 * z), (x, 0 * y, 0 * z + 3), (x * 1e9, y * 1e-9, z + 1e6)]
    tree = random_tree(rng, int(rng.integers(1, 40)), functions)
    constants = rng.uniform(-1, 1, (tree.count(CONSTANT), candidates)) * rng.choice([2, 100])
    return tree, constants, np.array(inputs[rng.integers(4)]), target


def one_function(name, *arguments):
    arguments = np.broadcast_arrays(*arguments)
    return ours(name, *map(np.ravel, arguments)).reshape(arguments[0].shape)


@settings(max_examples=300)
@given(seeds)
def test_exact_functions_give_numpys_bits(seed):
    tree, constants, inputs, _ = random_case(seed, EXACT)
    wanted = numpy_values(tree, constants[:, 0], inputs)
    assert np.array_equal(evaluate(tree, constants[:, 0], inputs), wanted, equal_nan=True)


@settings(max_examples=300)
@given(seeds)
def test_any_tree_is_its_functions_one_at_a_time(seed):
    """A deep tree can magnify the last bit without bound, so here NumPy gets our elementary functions."""
    tree, constants, inputs, _ = random_case(seed)
    functions = {name.replace("pow", "power"): partial(one_function, name) for name in ULPS}
    wanted = numpy_values(tree, constants[:, 0], inputs, **functions)
    assert np.array_equal(evaluate(tree, constants[:, 0], inputs), wanted, equal_nan=True)


def test_small_trees_are_close_to_plain_numpy():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, (3, 50))
    for _ in range(500):
        tree = random_tree(rng, int(rng.integers(1, 6)))
        constants = rng.uniform(-2, 2, tree.count(CONSTANT))
        got, wanted = evaluate(tree, constants, inputs), numpy_values(tree, constants, inputs)
        tame = ~(abs(wanted) > 1e6)
        assert np.mean(~np.isclose(got, wanted, rtol=1e-8, atol=1e-8, equal_nan=True) & tame) <= 0.02


@settings(max_examples=150)
@given(seeds, st.sampled_from([1, 5, 100, 131]))
def test_errors_are_sums_of_squares_however_they_are_asked_for(seed, candidates):
    tree, constants, inputs, target = random_case(seed, candidates=candidates)
    evaluator = TreeEvaluator(inputs, target, 40).prepare(tree)
    errors = evaluator.errors(constants)
    for error, column in zip(errors, constants.T, strict=True):
        with np.errstate(all="ignore"):
            wanted = np.sum((evaluator.predict(column) - target) ** 2)
        assert error == pytest.approx(math.inf if np.isnan(wanted) else wanted, rel=1e-13)
        assert error == evaluator.error(column)


@settings(max_examples=150)
@given(seeds)
def test_abandoning_changes_no_error_below_its_bound(seed):
    tree, constants, inputs, target = random_case(seed, candidates=140)
    evaluator = TreeEvaluator(inputs, target, 40)
    errors = evaluator.prepare(tree).errors(constants)
    with np.errstate(all="ignore"):
        bounds = errors * np.random.default_rng(seed).choice(
            [1e-3, 0.5, 1, 1 + 1e-15, 2, np.inf, np.nan], 140
        )
    together = evaluator.prepare(tree).errors(constants, bounds)
    alone = np.array([evaluator.error(*pair) for pair in zip(constants.T, bounds, strict=True)])
    for got in (together, alone):
        assert np.array_equal(got[errors < bounds], errors[errors < bounds])
        assert np.all(got[errors >= bounds] >= bounds[errors >= bounds])


def test_a_hopeless_candidate_stops_early():
    evaluator = TreeEvaluator(np.ones((1, 100_000)), np.zeros(100_000), 3).prepare([MUL, CONSTANT, VARIABLE])
    assert evaluator.error([1]) == 100_000
    assert 10 <= evaluator.error([1], 10) <= 32


def test_one_workspace_serves_tree_after_tree():
    _, _, inputs, target = random_case(3)
    rng, shared = np.random.default_rng(0), TreeEvaluator(inputs, target, 40)
    for _ in range(200):
        tree = random_tree(rng, int(rng.integers(1, 40)))
        constants = rng.normal(size=(tree.count(CONSTANT), 9))
        fresh = TreeEvaluator(inputs, target, len(tree)).prepare(tree)
        assert np.array_equal(shared.prepare(tree).errors(constants), fresh.errors(constants))


def test_a_million_rows_take_little_more_memory_than_their_table():
    """Its 20 constant-free subtrees are too many to keep, so they are computed block by block."""
    x = np.random.default_rng(0).normal(size=(1, 1_000_000))
    tree = [ADD, MUL, CONSTANT, SQUARE, VARIABLE] * 20 + [CONSTANT]
    constants = np.linspace(-1, 2, 21)
    target = numpy_values(tree, constants, x) + 1
    tracemalloc.start()
    errors = TreeEvaluator(x, target, len(tree)).prepare(tree).errors(np.c_[constants, constants])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert errors == pytest.approx(1_000_000, rel=1e-12)
    assert peak < 4 * x.nbytes


@pytest.mark.parametrize(
    "tree", [[], [ADD, VARIABLE], [VARIABLE, VARIABLE], [VARIABLE + 1], [-1], [SIN] * 3 + [CONSTANT]]
)
def test_python_cannot_pass_what_would_corrupt_memory(tree):
    with pytest.raises(ValueError, match="tree"):
        TreeEvaluator(np.ones((1, 4)), np.ones(4), 3).prepare(tree)


@cache
def digest():
    """A hash of many results. The sign of a NaN means nothing, and is left out."""
    results = [ours(name, *samples(name, 5000)) for name in ULPS]
    results += [
        ours(name, *np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))[: 1 + (name == "pow")])
        for name in ULPS
    ]
    for seed in range(150):
        tree, constants, inputs, target = random_case(seed, candidates=11)
        results.append(TreeEvaluator(inputs, target, 40).prepare(tree).errors(constants))
    values = np.concatenate(results)
    return hashlib.sha256(np.where(np.isnan(values), 0.1, values).tobytes()).hexdigest()


@pytest.mark.parametrize("instruction_set", kernels.AVAILABLE)
def test_every_instruction_set_gives_the_same_bits(instruction_set):
    done = subprocess.run(
        [sys.executable, "-c", "from tests.kernels.test_interpreter import digest; print(digest())"],
        env=os.environ | {"HPCEVO_ISA": instruction_set},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == digest(), done.stderr
