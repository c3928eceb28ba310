import bisect
import itertools
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo.core.errors import InputError
from tests.algorithms.runs import draws, load, run, twin_inputs


def decode(problem, bits, genome):
    steps = 2**bits - (not problem.centred)
    numbers = [
        sum(bit << k for k, bit in enumerate(genome[i : i + bits])) for i in range(0, len(genome), bits)
    ]
    return [
        min(high, low + (high - low) * (k / steps))
        for k, (low, high) in zip(numbers, problem.bounds, strict=True)
    ]


def select(problem, p, bank, values, ranking):
    if p.selection == "truncation":
        return ranking[bank.below(max(1, round(p.truncation_share * p.population)))]
    if p.selection == "tournament":
        rivals = [bank.below(p.population) for _ in range(p.tournament_size)]
        return (max if problem.maximize else min)(rivals, key=values.__getitem__)
    least = min([0, *filter(math.isfinite, values)])
    weights = [
        (v - least if problem.maximize else 1 / (1 + (v - least))) if math.isfinite(v) else 0 for v in values
    ]
    weights = next(w for w in (weights, list(map(math.isfinite, values)), [1] * len(values)) if any(w))
    wheel = list(itertools.accumulate(weights))
    return bisect.bisect_right(wheel, bank.uniform() * wheel[-1])


def cross(p, bank, a, b):
    length = len(a)
    if bank.uniform() >= p.crossover_rate:
        return [list(a), list(b)]
    if p.crossover == "uniform":
        swaps = [bank.uniform() < 0.5 for _ in a]
    else:
        cuts = [1 + bank.below(max(1, length - 1)) for _ in range(1 + (p.crossover == "two-point"))]
        swaps = [sum(i >= cut for cut in cuts) == 1 for i in range(length)]
    return [[(y if swaps[i] else x)[i] for i in range(length)] for x, y in ((a, b), (b, a))]


def mutate(p, bank, children):
    length, place = len(children[0]), -1
    while p.mutation_rate:
        u = bank.uniform()
        place += 1 + (0 if p.mutation_rate == 1 else int(math.log(1 - u) / math.log(1 - p.mutation_rate)))
        if place >= length * len(children):
            return
        children[place // length][place % length] ^= 1


def naive_ga(problem, p, streams):
    """Each generation's values."""
    init, selection, crossover, mutation = map(streams.bank, ("init", "selection", "crossover", "mutation"))
    n, length = p.population, problem.dimensions * p.bits
    if p.init == "random":
        genomes = [[int(init.uniform() < 0.5) for _ in range(length)] for _ in range(n)]
    else:
        genomes = [
            [int(j == (i % length if n >= length else i * length // n)) for j in range(length)]
            for i in range(n)
        ]
    while True:
        points = [decode(problem, p.bits, genome) for genome in genomes]
        values = [problem.infeasible_score if problem.violation(x) else problem(x) for x in points]
        yield values
        ranking = sorted(range(n), key=values.__getitem__, reverse=problem.maximize)
        children = []
        while len(children) < n - p.elitism:
            parents = [genomes[select(problem, p, selection, values, ranking)] for _ in range(2)]
            children += cross(p, crossover, *parents)
        del children[n - p.elitism :]
        mutate(p, mutation, children)
        genomes = [genomes[i] for i in ranking[: p.elitism]] + children


SIGNED = {
    "name": "signed",
    "function": sum,
    "bounds": [[-3, 1], [0, 1]],
    "constraints": [lambda x: x[1] - 0.3],
}


@settings(max_examples=80)
@given(
    problem=st.sampled_from(
        [
            "onemax",
            "sat-3-peak",
            "nlp",
            {"name": "onemax", "dimensions": 128},
            {"name": "rastrigin", "dimensions": 13},
            {"name": "sphere", "dimensions": 1, "bounds": [1, 2]},
            SIGNED,
            SIGNED | {"maximize": True},
        ]
    ),
    generator=st.sampled_from(["pcg64", "java-lcg", "minstd"]),
    seed=st.integers(0, 1000),
    population=st.integers(3, 14),
    selection=st.sampled_from(["proportionate", "tournament", "truncation"]),
    tournament_size=st.integers(1, 4),
    crossover=st.sampled_from(["one-point", "two-point", "uniform"]),
    mutation_rate=st.sampled_from([0.0, 0.02, 1.0]),
    elitism=st.integers(0, 2),
    bits=st.sampled_from([None, 1, 7, 52]),
)
def test_agrees_with_a_naive_twin_draw_for_draw(problem, generator, seed, **parameters):
    check_against_twin(load("ga", problem, generator, max_generations=5, **parameters), seed)


def test_agrees_with_the_twin_past_one_batch():
    for problem in ("nlp", "onemax"):
        check_against_twin(load("ga", problem, population=601, max_generations=3), seed=1)


def check_against_twin(study, seed):
    record, history = run(study, seed)
    problem, p, streams = twin_inputs(study, seed)
    generations = list(itertools.islice(naive_ga(problem, p, streams), record["generations"]))
    best = max if problem.maximize else min
    bests = [best(values) for values in generations]
    assert [row[1] for row in history] == bests
    for (_, _, mean), values in zip(history, generations, strict=True):
        fit = list(filter(math.isfinite, values))
        assert mean == pytest.approx(sum(fit) / len(fit) if fit else math.nan, nan_ok=True)
    assert (record["best_fitness"], record["best_generation"]) == (best(bests), bests.index(best(bests)) + 1)
    assert draws(record) == streams.draws()
    point = json.loads(record["solution"])
    assert problem.violation(point) or problem(point) == record["best_fitness"]


def test_truncation_keeps_every_position_of_the_single_ones():
    assert run(load("ga", "onemax", population=4096, selection="truncation"))[0]["best_fitness"] == 32


def test_mutation_flips_each_bit_at_its_rate():
    # From a single 1 each, with no selection to speak of, the mean is then that of the flips.
    problem = {"name": "onemax", "dimensions": 1000}
    _, history = run(load("ga", problem, population=1000, max_generations=2, mutation_rate=0.1))
    assert history[0][1:] == (1, 1)
    assert history[1][2] == pytest.approx(0.9 + 999 * 0.1, abs=1.5)


@pytest.mark.parametrize(
    ("problem", "optimum"),
    [("onemax", 32), ("nlp", 8.380418), ({"name": "sphere", "dimensions": 1}, 0)],
)
def test_the_optimum_is_on_the_grid_and_ends_the_run(problem, optimum):
    record, _ = run(load("ga", problem, population=4000, selection="tournament", mutation_rate=0.02))
    assert (record["status"], record["best_fitness"]) == ("solved", pytest.approx(optimum))
    assert record["best_generation"] == record["generations"] < 200


@pytest.mark.parametrize(("population", "generations"), [(8, 6400), (25600, 2), (30000, 1)])
def test_a_budget_sets_the_generations(population, generations):
    record, _ = run(load("ga", "rastrigin", population=population, max_evaluations=51200))
    assert (record["generations"], record["evaluations"]) == (generations, generations * population)


@pytest.mark.parametrize(
    ("problem", "parameters", "cause"),
    [
        ("boolean", {}, "kind 'machine'"),
        ("onemax", {"max_evaluations": 255}, "budget of 255 is below the population size of 256"),
        ("onemax", {"elitism": 256}, "leaves no child"),
        ("onemax", {"selection": "tournement"}, "did you mean 'tournament'"),
        ("perceptron", {"population": 10**6}, "limit is 2,000,000,000"),
    ],
)
def test_refuses(problem, parameters, cause):
    with pytest.raises(InputError, match=cause):
        load("ga", problem, **parameters)
