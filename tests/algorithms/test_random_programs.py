import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcevo.algorithms.random_programs.theory import length_needed
from hpcevo.core.errors import InputError
from hpcevo.papers.langdon.theory import Walk
from tests.algorithms.runs import draws, load, run, twin_inputs

MODELS = ["boolean", "bit-flip", "cyclic"]
GATES = [lambda a, b: a & b, lambda a, b: 1 - (a & b), lambda a, b: a | b, lambda a, b: 1 - (a | b)]


def step(machine, memories, operation, source, destination):
    """One random instruction, on the memory of each input case in turn."""
    first = machine.memory - machine.writable
    if machine.model == "boolean":
        gate, a, b = GATES[operation.below(4)], source.below(machine.memory), source.below(machine.memory)
        target = first + destination.below(machine.writable)
        for memory in memories:
            memory[target] = gate(memory[a], memory[b])
    elif machine.model == "bit-flip":
        if (target := first + destination.below(machine.writable + 1)) < machine.memory:
            for memory in memories:
                memory[target] ^= 1
    else:
        change = [1, -1, 0][operation.below(3)]
        for memory in memories:
            total = number(memory[first:]) + change
            memory[first:] = [total >> k & 1 for k in range(machine.writable)]


def number(bits):
    return sum(bit << k for k, bit in enumerate(bits))


def naive_sample(machine, p, streams):
    banks = list(map(streams.bank, ("operation", "source", "destination")))
    first = machine.memory - machine.writable
    outputs = np.zeros((p.length, 2**machine.outputs), int)
    functions = np.zeros((p.length, 2**2**machine.inputs), int)
    for _ in range(p.programs):
        memories = [[case >> k & 1 for k in range(machine.memory)] for case in range(2**machine.inputs)]
        for done in range(p.length):
            step(machine, memories, *banks)
            outputs[done, number(memories[0][first : first + machine.outputs])] += 1
            functions[done, number(memory[first] for memory in memories)] += 1
    return outputs, functions


@given(
    model=st.sampled_from(MODELS),
    generator=st.sampled_from(["pcg64", "java-lcg", "minstd"]),
    seed=st.integers(0, 1000),
    length=st.integers(1, 12),
    every=st.integers(1, 5),
    memory=st.sampled_from([7, 8, 70]),
    outputs=st.integers(1, 3),
    inputs=st.integers(0, 4),
    protected=st.booleans(),
)
def test_agrees_with_a_naive_twin_draw_for_draw(model, generator, seed, length, every, **options):
    study = load(
        "random-programs", {"name": model, **options}, generator, length=length, every=every, programs=60
    )
    record, _ = run(study, seed)
    machine, p, streams = twin_inputs(study, seed)
    outputs, functions = (counts[record["lengths"] - 1] for counts in naive_sample(machine, p, streams))
    assert record["lengths"].tolist() == sorted({*range(every, length, every), length})
    assert np.array_equal(record["output_counts"], outputs[-1])
    assert np.array_equal(record["function_counts"], functions.ravel())
    assert record["distances"] == pytest.approx(np.abs(outputs / 60 - 0.5**machine.outputs).sum(axis=1) / 2)
    assert draws(record) == streams.draws()


def krawtchouk_distance(memory, m, length):
    def polynomial(j, w):
        return sum((-1) ** i * math.comb(w, i) * math.comb(m - w, j - i) for i in range(j + 1))

    def deviation(w):
        return sum(Fraction(memory - j, memory) ** length * polynomial(j, w) for j in range(1, m + 1))

    return float(sum(math.comb(m, w) * abs(deviation(w)) for w in range(m + 1)) / 2 ** (m + 1))


@given(outputs=st.integers(1, 24), spare=st.integers(0, 40), length=st.integers(0, 200))
def test_exact_distances_are_the_krawtchouk_sums(outputs, spare, length):
    (ours,) = Walk("boolean", outputs + spare, outputs).exact([length])
    assert ours == pytest.approx(krawtchouk_distance(outputs + spare, outputs, length), abs=1e-12)


@pytest.mark.parametrize(
    ("model", "outputs", "lengths", "distances"),
    [
        ("boolean", 8, [8, 16, 32], [0.402166, 0.134012, 0.015301]),
        ("boolean", 3, [8, 16, 32], [0.251886, 0.088415, 0.010455]),
        ("boolean", 1, [8, 16, 32], [0.171804, 0.059034, 0.006970]),
        ("bit-flip", 8, [14], [0.036291]),
        ("cyclic", 2, [0, 1, 2], [3 / 4, 1 / 4, 1 / 12]),
    ],
)
def test_known_distances(model, outputs, lengths, distances):
    assert Walk(model, 8, outputs).exact(lengths) == pytest.approx(distances, abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("memory", "outputs"), [(1, 1), (2, 2), (8, 3), (6, 6), (50, 4)])
def test_bounds_hold(model, memory, outputs):
    walk, lengths = Walk(model, memory, outputs), [*range(30), 100, 300, 1000]
    assert all(walk.exact(lengths) <= [walk.bound(length) + 1e-12 for length in lengths])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("programs", [1, 10, 2000])
def test_sampled_distances_have_their_exact_mean(model, programs):
    study = load("random-programs", {"name": model, "outputs": 4}, length=40, programs=programs)
    runner = study.runner()
    distances = np.array([runner.run(0, seed)["distances"] for seed in range(100)])
    gaps = distances.mean(axis=0) - Walk(model, 8, 4).expected(range(1, 41), programs)
    assert all(np.abs(gaps) <= 4.5 * distances.std(axis=0) / 10 + 1e-12)


def test_the_noise_floor_is_the_mean_distance_of_uniform_samples():
    counts = np.random.default_rng(0).multinomial(1000, [1 / 8] * 8, size=20_000)
    measured = np.abs(counts / 1000 - 1 / 8).sum(axis=1).mean() / 2
    assert Walk("boolean", 8, 3).noise_floor(1000) == pytest.approx(measured, rel=0.01)


def test_functions_become_constant_unless_the_inputs_are_protected():
    counts = run(load("random-programs", "boolean", every=10))[0]["function_counts"].reshape(10, 16)
    assert counts[[0, 4, 9], 1:-1].sum(axis=1) / 100_000 == pytest.approx([0.431, 0.105, 0.032], abs=0.006)
    record, _ = run(
        load("random-programs", {"name": "boolean", "protected": True}, length=500, programs=2000)
    )
    assert record["constant_share"] < 0.5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("distance", [0.95, 0.1, 1e-6])
def test_needed_lengths_are_the_least(model, distance):
    walk, lengths = Walk(model, 10, 4), length_needed(model, 10, 4, distance)
    assert walk.exact([lengths.exact])[0] <= distance
    assert lengths.exact == 0 or walk.exact([lengths.exact - 1])[0] > distance
    assert walk.bound(lengths.bound) <= distance < walk.bound(lengths.bound - 1)


def test_the_length_command(hpcevo):
    rows = json.loads(hpcevo("length", "--memory", 8, "--json").stdout)
    assert [(row["model"], row["paper"]) for row in rows] == [
        ("boolean", 25),
        ("bit-flip", 14),
        ("cyclic", None),
    ]
    assert hpcevo("length", "Bit-Flip", "--memory", 500).stdout.split()[-4:] == [
        "bit-flip",
        "-",
        "1,270",
        "1,280",
    ]
    assert "from 1 to the memory's 8 bits" in hpcevo("length", "--outputs", 9, status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [("bool", 8), ("boolean", 0), ("cyclic", 65), ("boolean", 8, 3, 0), ("boolean", 8, 3, math.nan)],
)
def test_lengths_refuse(arguments):
    with pytest.raises(InputError):
        length_needed(*arguments)


@pytest.mark.parametrize(
    ("problem", "parameters", "cause"),
    [
        ("sphere", {}, "kind 'objective'"),
        ({"name": "boolean", "outputs": 7, "protected": True}, {}, "6 writable bits"),
        ({"name": "boolean", "memory": 1, "outputs": 1}, {}, "inputs: 2 bits do not fit"),
        ("cyclic", {"length": 10**9, "every": 1}, "limit for 3 outputs and 2 inputs is 65,536"),
    ],
)
def test_refuses(problem, parameters, cause):
    with pytest.raises(InputError, match=cause):
        load("random-programs", problem, **parameters)
