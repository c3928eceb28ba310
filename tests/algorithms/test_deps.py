import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.core.errors import InputError
from hpcevo.job.study import Study
from tests.algorithms.runs import draws, load, run, twin_inputs

SPHERE = {"name": "sphere", "dimensions": 5}


def wrapped(point, bounds):
    return [
        low + math.fmod(x - high, high - low)
        if x > high
        else high - math.fmod(low - x, high - low)
        if x < low
        else x
        for x, (low, high) in zip(point, bounds, strict=True)
    ]


def de_trial(p, bank, bests, own, leader):
    a, b, c, d = (bests[bank.below(len(bests))] for _ in range(4))
    forced = bank.below(len(own))
    trial = list(own)
    for j in range(len(own)):
        if j == forced or bank.uniform() < p.cr:
            factor = p.f_min + bank.uniform() * (p.f_max - p.f_min)
            trial[j] = leader[j] + factor * (a[j] - b[j] + c[j] - d[j])
    return trial


def pso_trial(p, bank, bounds, x, before, own, leader):
    trial = []
    for j, (low, high) in enumerate(bounds):
        if bank.uniform() < p.cl:
            trial.append(low + bank.uniform() * (high - low))
        else:
            step = p.w * (x[j] - before[j]) + p.c1 * bank.uniform() * (own[j] - x[j])
            step += p.c2 * bank.uniform() * (leader[j] - x[j])
            trial.append(x[j] + max(-(high - low) / 2, min((high - low) / 2, step)))
    return trial


def naive_deps(problem, p, streams, cycles):
    """The best point after each cycle."""
    slots = ("init", "control", "de", "pso")
    init, control, de, pso = [streams.single(512)] * 4 if p.single_stream else map(streams.bank, slots)
    n, bounds = p.population, problem.bounds

    def rank(point):
        return problem.violation(wrapped(point, bounds)), problem.cost(wrapped(point, bounds))

    bests = [[low + init.uniform() * (high - low) for low, high in bounds] for _ in range(n)]
    x, before = ([[0.0] * len(bounds)] * n for _ in range(2))
    for _ in range(cycles):
        order = list(range(n))
        for i in range(n - 1):
            j = i + control.below(n - i)
            order[i], order[j] = order[j], order[i]
        leader = min((bests[i] for i in order[:-1]), key=rank)
        trials = []
        for i in range(n):
            if control.uniform() < p.de_probability:
                trials.append(de_trial(p, de, bests, bests[i], leader))
            else:
                trials.append(pso_trial(p, pso, bounds, x[i], before[i], bests[i], leader))
                before[i], x[i] = x[i], trials[i]
        bests = [min(pair, key=rank) for pair in zip(trials, bests, strict=True)]
        yield wrapped(min(bests, key=rank), bounds)


@given(
    problem=st.sampled_from(
        [
            "nlp",
            {"name": "sphere", "dimensions": 1},
            {"name": "rastrigin", "dimensions": 11},
            {"name": "rosenbrock", "dimensions": 3, "bounds": [[50, 51], [-9, -8.5], [0, 3]]},
            {"name": "griewank", "dimensions": 200},
        ]
    ),
    generator=st.sampled_from(["pcg64", "java-lcg", "minstd"]),
    seed=st.integers(0, 1000),
    population=st.integers(2, 9),
    cr=st.sampled_from([0.0, 0.5, 0.9, 1.0]),
    cl=st.sampled_from([0.0, 0.3, 1.0]),
    f_max=st.sampled_from([0.5, 4.0]),
    single_stream=st.booleans(),
)
def test_agrees_with_a_naive_twin_draw_for_draw(problem, generator, seed, **parameters):
    study = load("deps", problem, generator, max_generations=6, **parameters)
    record, history = run(study, seed)
    problem, p, streams = twin_inputs(study, seed)
    points = list(naive_deps(problem, p, streams, record["generations"]))
    assert [best for _, best, _ in history] == [0 if problem.violation(x) else problem(x) for x in points]
    assert json.loads(record["solution"]) == points[-1]
    assert draws(record) == streams.draws()


def test_gives_the_values_of_libreoffice_7_4_7():
    study = load("deps", SPHERE, "java-lcg", population=10, max_generations=100, single_stream=True)
    _, history = run(study, seed=42)
    expected = [4.560761366283966, 0.9563268700737501, 2.569698752375217e-05]
    assert [history[cycle - 1][1] for cycle in (1, 10, 100)] == pytest.approx(expected, rel=1e-9)


def test_finds_the_constrained_optimum():
    record, _ = run(load("deps", "nlp", tolerance=1e-4))
    x, y = json.loads(record["solution"])
    assert (record["status"], record["violation"]) == ("solved", 0)
    assert x <= y <= 2.047
    assert record["best_fitness"] == x * x + y * y == pytest.approx(8.380418, abs=1e-4)


def test_a_run_with_no_feasible_point_does_not_look_good():
    problem = {"name": "p", "function": sum, "bounds": [[0, 1]], "constraints": [lambda x: 2 - x[0]]}
    record, _ = run(load("deps", problem, population=10, max_generations=100))
    assert record["best_fitness"] == math.inf
    assert record["violation"] == pytest.approx(1, abs=0.01)


def test_points_with_no_finite_value_rank_last():
    def holed(x):
        return math.nan if x[0] < 0 else -math.inf if x[0] > 0.9 else x[0]

    record, _ = run(load("deps", {"name": "p", "function": holed, "bounds": [[-1, 1]]}, max_generations=30))
    assert 0 <= record["best_fitness"] < 0.01


def test_keeps_to_a_budget():
    record, _ = run(load("deps", SPHERE, population=10, max_evaluations=105))
    assert (record["generations"], record["evaluations"]) == (9, 100)


def test_stops_on_stagnation_only_when_asked():
    record, history = run(load("deps", SPHERE, population=10, max_generations=600, stagnation=20))
    assert record["generations"] < 600
    assert history[-21][1] - history[-1][1] <= 1e-6
    assert run(load("deps", SPHERE, population=10, max_generations=600))[0]["generations"] == 600


@pytest.mark.parametrize(
    ("problem", "parameters", "cause"),
    [
        ("onemax", {}, "bit string"),
        ("lorenz-x", {}, "kind 'regression'"),
        ("sphere", {"max_evaluations": 69}, "budget of 69 is below"),
        ("sphere", {"f_min": 0.9}, "above f_max"),
        ("perceptron", {"population": 10**6}, "limit is 20,000,000"),
    ],
)
def test_refuses(problem, parameters, cause):
    with pytest.raises(InputError, match=cause):
        load("deps", problem, **parameters)


def test_a_single_stream_cannot_mix_generators():
    Study.load("mateeva-deps", ["parameters.single_stream=true"])
    with pytest.raises(InputError, match="cannot mix java-lcg and secure-random"):
        Study.load("mateeva-deps", ["parameters.single_stream=true", "generators.slots=all"])
