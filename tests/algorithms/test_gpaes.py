"""GPA-ES against its naive twin, the reference statistics, and the true formulas."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.algorithms.gpaes import GpaEs, GpaEsParameters
from hpcevo.algorithms.observer import Observer, observed_names
from hpcevo.algorithms.recording import perform
from hpcevo.core.errors import InputError
from hpcevo.core.files import JobFiles
from hpcevo.core.options import validate
from hpcevo.expressions import FUNCTIONS
from hpcevo.generators import make_generator
from hpcevo.generators.streams import Streams
from hpcevo.kernels.trees.scorer import scores
from hpcevo.problems import make_problems
from hpcevo.problems.regression import Regression
from tests.algorithms.gpaes_twin import Twin
from tests.trees import numpy_values

FILES = JobFiles(Path())
DERIVATIVES = {
    "lorenz-x": lambda x, y, z: 16 * (y - x),
    "lorenz-y": lambda x, y, z: x * (45.91 - z) - y,
    "lorenz-z": lambda x, y, z: x * y - 4 * z,
}


@cache
def named(name):
    return make_problems(name, "regression", FILES)[0]


def algorithm(problem, threads=1, **parameters):
    return GpaEs(problem, GpaEs.resolve(problem, validate(GpaEsParameters, parameters), FILES), threads)


def streams(seed, generator="minstd", **slots):
    generators = {slot: make_generator(slots.get(slot, generator), FILES) for slot in GpaEs.slots}
    return Streams(generators, seed, GpaEs.slots)


def run(search, *arguments, **slots):
    record = perform(search, streams(*arguments, **slots), Observer(observed_names(()), False), False)
    assert record["status"] != "failed", record["message"]
    del record["cpu_seconds"]
    return record


def generations_side_by_side(ours, seed, generator, errors, confirm, generations):
    own, twins = streams(seed, generator), streams(seed, generator)
    twin = Twin(ours.parameters, len(ours.problem.inputs), twins, errors, confirm)
    ours.start(own)
    for _ in range(generations):
        ours.search.step()
        yield [ours.search.member(rank) for rank in range(ours.parameters.population)], twin.step()
        assert own.draws() == twins.draws()
        assert ours.search.evaluations == twin.evaluations


def check_bit_for_bit(ours, seed, generator, generations):
    """The twin takes only its errors from the kernels, since at convergence their last bits decide."""
    problem = ours.problem

    def errors(tree, candidates):
        return scores(tree, candidates, problem.inputs, problem.target)[0]

    for members, expected in generations_side_by_side(
        ours, seed, generator, errors, problem.error, generations
    ):
        assert members == expected


@pytest.mark.parametrize("generator", ["rand", "ranlux24", "lorenz-z", "pcg64", "java-lcg"])
def test_full_strategy_equals_the_twin(generator):
    check_bit_for_bit(algorithm(named("lorenz-y"), population=50, threads=2), 1, generator, 3)


@given(st.data())
def test_any_setting_equals_the_twin(data):
    size = data.draw(st.sampled_from([1, 2, 7, 8, 33, 130, 1100]))
    ours = algorithm(
        named(data.draw(st.sampled_from(["lorenz-z", "nguyen-7"]))),
        population=data.draw(st.integers(2, 9)),
        functions=data.draw(st.lists(st.sampled_from(FUNCTIONS), min_size=1, max_size=5, unique=True)),
        max_nodes=data.draw(st.sampled_from([15, 31])),
        es_population=size,
        es_replaced=data.draw(st.integers(0, size - 1)),
        es_cycles=data.draw(st.integers(0, 12 if size < 1000 else 2)),
    )
    generator = data.draw(st.sampled_from(["minstd", "lozi", {"name": "lcg", "multiplier": 3, "modulus": 7}]))
    check_bit_for_bit(ours, data.draw(st.integers(0, 999)), generator, 4)


@pytest.mark.parametrize("seed", range(3))
def test_equals_a_twin_in_numpy_alone(seed):
    ours = algorithm(named("lorenz-z"), population=20, es_population=20, es_cycles=4, es_replaced=3)
    problem = ours.problem

    def error(tree, constants):
        return float(np.sum((numpy_values(tree, constants, problem.inputs) - problem.target) ** 2))

    def errors(tree, candidates):
        return np.array([error(tree, constants) for constants in candidates])

    for members, expected in generations_side_by_side(ours, seed, "minstd", errors, error, 4):
        assert [member[0] for member in members] == [member[0] for member in expected]
        assert [member[2] for member in members] == pytest.approx([member[2] for member in expected], 1e-9)


@pytest.mark.parametrize(
    ("name", "seeds", "mean", "its_error", "evaluations"),
    [
        ("lorenz-x", 600, 3.77, 0.06, 253e3),
        ("lorenz-y", 80, 63.8, 2.0, 284e3),
        ("lorenz-z", 250, 15.5, 0.3, 273e3),
    ],
)
def test_agrees_with_an_independent_implementation(name, seeds, mean, its_error, evaluations):
    ours = algorithm(named(name))
    records = [run(ours, seed) for seed in range(seeds)]
    generations = np.array([record["generations"] for record in records])
    assert abs(generations.mean() - mean) < 3 * np.hypot(its_error, generations.std() / seeds**0.5)
    assert sum(r["evaluations"] for r in records) / generations.sum() == pytest.approx(evaluations, rel=0.015)
    check_true_formulas(name, records)


def check_true_formulas(name, records):
    points = dict(zip("xyz", np.random.default_rng(0).uniform(-50, 50, (3, 100)), strict=True))
    for record in records:
        assert record["status"] == "solved"
        assert eval(record["solution"], dict(points)) == pytest.approx(DERIVATIVES[name](**points), abs=0.01)


@pytest.mark.parametrize("name", DERIVATIVES)
def test_least_squares_finds_the_true_formulas(name):
    ours = algorithm(named(name), tuner="least-squares")
    check_true_formulas(name, [run(ours, seed) for seed in range(30)])


def test_least_squares_fits_constants_inside_functions():
    x = np.linspace(0, 2, 300)[None]
    problem = Regression(label="decay", names=("x",), inputs=x, target=2.5 * np.exp(-1.3 * x[0]))
    record = run(algorithm(problem, tuner="least-squares", functions=["mul", "exp"]), 0)
    assert eval(record["solution"], {"x": 5.0, "exp": np.exp}) == pytest.approx(2.5 * np.exp(-6.5), rel=1e-3)


@pytest.mark.parametrize("tuner", ["es", "least-squares"])
def test_a_record_depends_on_neither_threads_nor_earlier_runs(tuner):
    settings = {"tuner": tuner, "max_generations": 4, "functions": ["add", "mul", "div", "sin"]}
    slots = {"es_init": "ranlux24", "es_crossover": "lorenz-x", "es_new": "lozi"}
    used = algorithm(named("koza-1"), threads=3, **settings)
    run(used, 1, **slots)
    assert str(run(used, 2, **slots)) == str(run(algorithm(named("koza-1"), **settings), 2, **slots))


def test_a_stuck_generator_gives_a_poor_run():
    stuck = {"name": "lcg", "multiplier": 1, "modulus": 2}
    record = run(algorithm(named("lorenz-y"), max_generations=5), 0, stuck)
    assert (record["status"], record["generations"]) == ("limit", 5)


@pytest.mark.parametrize("max_nodes", [3, 4, 9])
def test_no_tree_is_too_large(max_nodes):
    ours = algorithm(
        named("lorenz-y"), max_nodes=max_nodes, max_depth=6, functions=["add", "sin"], es_cycles=0
    )
    ours.start(streams(0))
    for _ in range(5):
        ours.search.step()
        assert max(len(ours.search.member(rank)[0]) for rank in range(100)) <= max_nodes


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"es_replaced": 100}, "below es_population"),
        ({"functions": ["add", "mull"]}, "did you mean 'mul'"),
        ({"functions": ["add", "ADD"]}, "twice"),
        ({"functions": []}, "functions"),
        ({"population": 10**9}, "population"),
        ({"population": 20_000, "es_population": 10_000}, "limit"),
        ({"tolerance": 1, "r2": 0.9}, "not both"),
        ({"mutation_share": 0.9}, "more than 1"),
    ],
)
def test_bad_parameters_name_the_cause(parameters, cause):
    with pytest.raises(InputError, match=cause):
        validate(GpaEsParameters, parameters)
