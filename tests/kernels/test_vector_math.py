"""The elementary functions, against exact values and against NumPy's special cases."""

import itertools

import mpmath
import numpy as np
import pytest

from hpcevo.expressions import FUNCTIONS, VARIABLE
from hpcevo.kernels.trees.evaluator import evaluate

ULPS = {"sin": 3, "cos": 3, "exp": 1.5, "log": 1, "sqrt": 0.5, "tanh": 4, "pow": 1.5}
SPECIAL = np.array([0, 0.5, 1, 1.5, 2, 3, 1074, 1075, 709.78, 709.79, 745.13, 745.14, 5e-324, 1e-310, 1e308])
SPECIAL = np.r_[SPECIAL, 1 - 2.0**-53, 1 + 2.0**-52, 2.0**52 + 1, 2.0**53, 2.0**63, 1e30, np.inf, np.nan]
SPECIAL = np.r_[SPECIAL, -SPECIAL]


def ours(name, *arguments):
    tree = [FUNCTIONS.index(name), *range(VARIABLE, VARIABLE + len(arguments))]
    return evaluate(tree, [], np.array(arguments, float))


def numpys(name, *arguments):
    with np.errstate(all="ignore"):
        return getattr(np, "power" if name == "pow" else name)(*arguments)


def any_doubles(rng, count):
    return rng.integers(0, 2**64, count, dtype=np.uint64).view(float)


def samples(name, count):
    rng = np.random.default_rng(0)
    if name != "pow":
        # The multiples of pi / 2, and the double nearest to one, are where a reduction loses its digits.
        turns = np.r_[
            rng.integers(0, 2 ** rng.integers(1, 40, count)) * np.pi / 2, 6381956970095103 * 2.0**797
        ]
        return [
            np.r_[rng.uniform(-2, 2, count), rng.uniform(-750, 750, count), any_doubles(rng, count), turns]
        ]
    bases = np.r_[
        rng.uniform(0.6, 1.5, count), 1 + rng.normal(size=count) * 1e-9, abs(any_doubles(rng, count))
    ]
    with np.errstate(all="ignore"):
        exponents = rng.uniform(-745, 710, 3 * count) / np.log(bases)
    return [np.r_[bases, rng.uniform(-3, 0, count)], np.r_[exponents, rng.integers(-40, 40, count)]]


@pytest.mark.parametrize("name", ULPS)
def test_error_is_within_the_stated_ulps(name):
    arguments = samples(name, 400)
    rough = numpys(name, *arguments)
    usable = np.isfinite(rough) & (rough != 0) & (abs(rough) != 1) & (abs(arguments[0]) > 1e-100)
    exact = mpmath.power if name == "pow" else getattr(mpmath, name)
    with mpmath.workprec(120):
        errors = [
            abs(exact(*map(float, point)) - float(value)) / float(np.spacing(abs(value)))
            for value, *point in np.array([ours(name, *arguments), *arguments]).T[usable]
        ]
    assert len(errors) > 500
    assert max(errors) <= ULPS[name]


@pytest.mark.parametrize("name", ULPS)
def test_agrees_with_numpy_on_special_values_and_all_magnitudes(name):
    grid = np.array(list(itertools.product(SPECIAL, repeat=2 if name == "pow" else 1))).T
    arguments = np.c_[grid, samples(name, 20_000)][:, :-1]  # glibc's own cosine is 8 ulp off at the last
    got, wanted = ours(name, *arguments), numpys(name, *arguments)
    np.testing.assert_allclose(got, wanted, rtol=1.5e-15, atol=5e-324)
    numbers = ~np.isnan(wanted)
    assert np.array_equal(np.signbit(got[numbers]), np.signbit(wanted[numbers]))


def test_values_that_people_expect_to_be_exact():
    assert ours("cos", [0, np.pi]).tolist() == [1, -1]
    assert ours("sin", [0, np.pi / 2, 1e-200]).tolist() == [0, 1, 1e-200]
    assert ours("exp", [0]).tolist() == [1]
    assert ours("log", [1]).tolist() == [0]
    assert ours("tanh", [0, 20, -1e300, 1e-200]).tolist() == [0, 1, -1, 1e-200]
    bases, exponents = np.array(list(itertools.product(range(-30, 31), range(11)))).T
    assert np.array_equal(ours("pow", bases, exponents), bases**exponents)
    assert ours("pow", [4, 2, 0.25], [0.5, -1074, -1.5]).tolist() == [2, 5e-324, 8]


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_peaks_never_pass_one(name):
    near_peaks = np.arange(50_000) * np.pi / 2 + np.random.default_rng(0).normal(size=50_000) * 1e-9
    assert abs(ours(name, near_peaks)).max() == 1


@pytest.mark.parametrize("name", ULPS)
def test_no_value_depends_on_its_neighbours(name):
    arguments = np.array(samples(name, 500))
    order = np.random.default_rng(1).permutation(arguments.shape[1])
    assert np.array_equal(ours(name, *arguments)[order], ours(name, *arguments[:, order]), equal_nan=True)
