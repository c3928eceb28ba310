"""Regression problems from a job file's entries."""

import math
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy import cos, log, sin, sqrt
from scipy.integrate import solve_ivp

from hpcevo import run
from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.expressions.parser import parse
from hpcevo.problems import make_problems
from hpcevo.problems.regression import Regression

FORMULA = {"name": "f", "formula": "a*x^2 + y", "ranges": {"y": [0, 1], "x": [-2, 2]}, "parameters": {"a": 3}}
ODE = {"name": "p", "ode": {"q": "w", "w": "-sin(q)"}, "start": {"w": 0, "q": 1}, "step": 0.01, "rows": 300}
# Formula, range and rows.
BENCHMARKS = {
    "koza-1": (lambda x: x**4 + x**3 + x**2 + x, -1, 1, 20),
    "koza-2": (lambda x: x**5 - 2 * x**3 + x, -1, 1, 20),
    "koza-3": (lambda x: x**6 - 2 * x**4 + x**2, -1, 1, 20),
    **{f"nguyen-{k}": (lambda x, k=k: np.polyval([1] * (k + 2) + [0], x), -1, 1, 20) for k in (1, 2, 3, 4)},
    "nguyen-5": (lambda x: sin(x * x) * cos(x) - 1, -1, 1, 20),
    "nguyen-6": (lambda x: sin(x) + sin(x + x * x), -1, 1, 20),
    "nguyen-7": (lambda x: log((x + 1) * (x * x + 1)), 0, 2, 20),
    "nguyen-8": (sqrt, 0, 4, 20),
    "nguyen-9": (lambda x, y: sin(x) + sin(y * y), 0, 1, 100),
    "nguyen-10": (lambda x, y: sin(x + y) + sin(x - y), 0, 1, 100),
    "pagie-1": (lambda x, y: x**4 / (x**4 + 1) + y**4 / (y**4 + 1), -5, 5, 676),
    "keijzer-10": (np.power, 0, 1, 100),
    "keijzer-11": (lambda x, y: x * y + sin((x - 1) * (y - 1)), -3, 3, 20),
    "keijzer-12": (lambda x, y: x**4 - x**3 + y * y / 2 - y, -3, 3, 20),
    "keijzer-13": (lambda x, y: 6 * sin(x) * cos(y), -3, 3, 20),
    "keijzer-14": (lambda x, y: 8 / (2 + x * x + y * y), -3, 3, 20),
    "keijzer-15": (lambda x, y: x**3 / 5 + y**3 / 2 - y - x, -3, 3, 20),
}


def problems(entry, directory=Path()):
    return make_problems(entry, "regression", JobFiles(directory))


def problem(entry, directory=Path()):
    (only,) = problems(entry, directory)
    return only


@pytest.mark.parametrize("name", BENCHMARKS)
def test_benchmarks(name):
    function, low, high, rows = BENCHMARKS[name]
    made = problem(name.upper())
    assert made.inputs.shape == (len(made.names), rows)
    assert (
        low <= made.inputs.min() < low + (high - low) / 4
        and high - (high - low) / 4 < made.inputs.max() <= high
    )
    assert made.target == pytest.approx(function(*made.inputs), rel=1e-12, abs=1e-13)


def test_lorenz_is_runge_kutta_from_ones_with_exact_derivatives():
    def slope(state):
        x, y, z = state
        return np.array([16 * (y - x), x * (45.91 - z) - y, x * y - 4 * z])

    path = [np.ones(3)]
    for _ in range(1599):
        a = slope(path[-1])
        b = slope(path[-1] + 0.005 * a)
        c = slope(path[-1] + 0.005 * b)
        path.append(path[-1] + 0.01 / 6 * (a + 2 * b + 2 * c + slope(path[-1] + 0.01 * c)))
    inputs = np.transpose(path[1000:])
    for name, target in zip("xyz", slope(inputs), strict=True):
        made = problem(f"lorenz-{name}")
        assert made.label == f"lorenz-{name}"
        assert np.array_equal(made.inputs, inputs) and np.array_equal(made.target, target)


def test_generated_data_has_the_same_hash_everywhere():
    """These guard resumes: a change here refuses every sweep that is under way."""
    entries = ["lorenz-x", "nguyen-7", "keijzer-10", "pagie-1", ODE | {"noise": 0.1, "held_out": 0.2}]
    assert [problems(entry)[0].fingerprint() for entry in entries] == [
        "89274ef63927b31d",
        "81a2695c475f40cb",
        "1edbd9063fd07a1e",
        "b35d07d76d9873bb",
        "740775eb447b128d",
    ]


def test_a_formula_is_sampled_uniformly_whatever_the_order_of_its_keys():
    made = problem(FORMULA | {"rows": 20_000})
    x, y = made.inputs
    assert made.names == ("x", "y") and np.array_equal(made.target, 3 * x**2 + y)
    assert [x.mean(), x.var(), y.mean(), np.corrcoef(x, y)[0, 1]] == pytest.approx(
        [0, 4 / 3, 0.5, 0], abs=0.03
    )
    reordered = FORMULA | {"ranges": {"x": [-2, 2], "y": [0, 1]}, "name": "other"}
    assert problem(reordered).fingerprint() == problem(FORMULA).fingerprint()
    assert problem(FORMULA | {"data_seed": 1}).fingerprint() != problem(FORMULA).fingerprint()


def test_a_grid_has_every_point_with_its_ends():
    made = problem(FORMULA | {"ranges": {"x": [0, 0.3], "y": [1, 1.15]}, "step": 0.1})
    assert made.inputs == pytest.approx(np.array([[0, 0, 0.1, 0.1, 0.2, 0.2, 0.3, 0.3], [1, 1.1] * 4]))


def test_noise_is_normal_with_the_given_deviation():
    noise = (
        problem(FORMULA | {"rows": 50_000, "noise": 2}).target - problem(FORMULA | {"rows": 50_000}).target
    )
    assert [noise.mean(), noise.std(), np.mean(abs(noise) < 2)] == pytest.approx([0, 2, 0.683], abs=0.025)


def test_an_ode_gives_a_problem_for_each_derivative():
    angle, speed = problems(ODE | {"discard": 50})
    times = 0.01 * np.arange(50, 350)
    exact = solve_ivp(lambda t, s: [s[1], -sin(s[0])], [0, 4], [1, 0], t_eval=times, rtol=1e-11, atol=1e-12).y
    assert (angle.label, speed.label, speed.names) == ("p-q", "p-w", ("q", "w"))
    assert angle.inputs == pytest.approx(exact, abs=1e-8)
    assert np.array_equal(angle.target, angle.inputs[1])
    assert speed.error(*parse("-sin(q)", speed.names)) == 0


def test_held_out_rows_are_apart_from_the_rest_and_scored_alone():
    whole, split = problem(FORMULA), pickle.loads(pickle.dumps(problem(FORMULA | {"held_out": 0.25})))
    inputs, target = split.held_out
    assert (len(split.target), len(target)) == (75, 25) and split.inputs.flags.c_contiguous
    assert sorted([*split.target, *target]) == sorted(whole.target)
    tree = parse("3*x^2", split.names)
    assert split.error(*tree) == pytest.approx(np.sum(split.inputs[1] ** 2))
    assert split.held_out_error(*tree) == pytest.approx(np.sum(inputs[1] ** 2))
    assert math.isnan(whole.held_out_error(*tree))
    assert whole.error(*parse("log(x)", whole.names)) == math.inf


def test_r2_as_a_tolerance():
    made = problem(FORMULA)
    assert made.tolerance(1e-7, None) == 1e-7
    assert made.tolerance(1e-7, 0.99) == pytest.approx(0.01 * 100 * made.target.var())


def test_the_default_tolerance_shrinks_with_a_small_target():
    assert problem("lorenz-x").default_tolerance == 1e-7
    assert problem(FORMULA | {"formula": "0.1"}).default_tolerance == 1e-7
    tiny = problem(FORMULA | {"formula": "1e-6*x"})
    assert tiny.default_tolerance == pytest.approx(1e-7 * 100 * tiny.target.var(), rel=1e-9, abs=0)


@pytest.mark.parametrize("constant", [1e-3, 1e-5, -1e-5, 1e-140])
def test_a_small_constant_target_is_solved_only_by_its_own_value(constant):
    flat = problem(FORMULA | {"formula": repr(constant)})
    errors = [flat.error(*parse(repr(share * constant), flat.names)) for share in (0, 0.99, 1 + 1e-9)]
    assert [error <= flat.default_tolerance for error in errors] == [False, False, True]


@pytest.mark.parametrize("formula", ["0", "1", "-1e150"])
def test_other_constant_targets_have_the_usual_tolerance(formula):
    assert problem(FORMULA | {"formula": formula}).default_tolerance == 1e-7


@pytest.mark.parametrize("formula", ["1e-170", "1e-170*x", "1e-160*x", "1e-150 + 1e-164*x"])
def test_a_target_whose_errors_would_round_to_nothing_is_refused(formula):
    with pytest.raises(InputError, match="underflow; scale it up"):
        problem(FORMULA | {"formula": formula})


def test_a_table_maps_its_names_and_hashes_only_its_content(tmp_path):
    (tmp_path / "a.csv").write_text("speed (m/s),lambda,Force\n1.5,2,3\n4,5,6\n")
    (tmp_path / "b.tsv").write_text("Title\nspeed (m/s)\tlambda\tforce\n1,5\t2\t3\n\n4\t5\t6\n")
    first, second = (problem({"name": n, "data": n, "target": "force"}, tmp_path) for n in ("a.csv", "b.tsv"))
    assert first.symbols() == {"speed_m_s": "speed (m/s)", "lambda_": "lambda"}
    assert first.inputs.tolist() == [[1.5, 4], [2, 5]] and first.target.tolist() == [3, 6]
    assert first.fingerprint() == second.fingerprint()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("nguyen-11", "did you mean 'nguyen-1'"),
        ({"name": "koza-1", "held_out": 0.95}, "at least 2 rows"),
        ({"name": "koza-1", "held_out": 20}, "held_out: should be less than 1"),
        ({"name": "t", "data": "none.csv", "target": "y"}, "data: no such file"),
        ({"name": "t", "data": "one.csv", "target": "y"}, "no input column"),
        (FORMULA | {"formula": "log(x)"}, r"formula: it gives nan in row \d+, at x = -"),
        (FORMULA | {"formula": "x*z"}, "formula: unknown name 'z'"),
        (FORMULA | {"formula": "1e200*x"}, "overflow"),
        (FORMULA | {"ranges": {"x": [1, 0]}}, r"ranges: x: expected \[low, high\]"),
        (FORMULA | {"ranges": {"x y": [0, 1]}}, "cannot be a name"),
        (FORMULA | {"parameters": {"x": 1}}, "both a variable and a parameter"),
        (FORMULA | {"rows": 10, "step": 0.1}, "not both"),
        (FORMULA | {"rows": 10**9}, "rows: should be less than or equal to 5000000"),
        (FORMULA | {"step": 1e-320}, "limit of 5,000,000 rows"),
        (FORMULA | {"formula": "1", "ranges": {f"x{i}": [0, 1] for i in range(1000)}}, "1,000 columns"),
        (
            FORMULA | {"formula": "1", "ranges": dict.fromkeys("bcdefghijk", (0, 1)), "rows": 5 * 10**6},
            "values",
        ),
        (FORMULA | {"formula": "+".join("x" * 500), "rows": 5 * 10**6}, "operations"),
        (ODE | {"start": {"q": 1}}, "start: 'w' has no value"),
        (ODE | {"start": {"qq": 1, "w": 0}}, "start: unknown variable 'qq'; did you mean 'q'"),
        (ODE | {"ode": {"q": "w", "w": "t"}}, "ode: w: unknown name 't'"),
        (ODE | {"ode": {"q": "q^2", "w": "0"}}, "not finite after 10. steps"),
        (ODE | {"ode": {"q": "+".join("q" * 500), "w": "0"}, "discard": 10**6}, "operations"),
    ],
)
def test_bad_entries_are_refused_before_memory_is_spent(tmp_path, entry, message):
    (tmp_path / "one.csv").write_text("y\n1\n2\n")
    for traced in (False, True):  # the first time imports modules
        if traced:
            tracemalloc.start()
        with pytest.raises(InputError, match=message):
            problems(entry, tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5e6


def test_a_sweep_that_took_another_tolerance_by_default_is_not_resumed(tmp_path, monkeypatch):
    flat = FORMULA | {"formula": "1e-5"}
    job = {"algorithm": "ge", "problems": [flat], "seeds": 1, "parameters": {"max_generations": 1}}
    with monkeypatch.context() as patch:
        patch.setattr(Regression, "default_tolerance", 1e-7)
        run(job, tmp_path, workers=1)
    with pytest.raises(InputError, match=r"parameters\.tolerance is 1e-07 there"):
        run(job | {"seeds": 2}, tmp_path, workers=1)
    kept = run(job | {"seeds": 2}, tmp_path, overrides={"parameters.tolerance": 1e-7}, workers=1)
    assert list(kept.cells.runs) == [2]
