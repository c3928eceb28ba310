"""Genetic algorithm and DEPS

Whole runs on Rastrigin's function of 50 variables, with a population of 256 for 200 generations, against
pygmo with its C++ objective. Both sides count the evaluations that they make, and the time includes set-up.
The perceptron scores 70 sets of 555 weights, against NumPy doing all of them in two matrix products. Memory
is that of the largest process of `hpcevo run` at the papers' largest sizes.
"""

import numpy as np
import pygmo
from threadpoolctl import threadpool_limits

from hpcevo.job.study import Study
from tests.benchmarks.harness import HPCEVO, Row, measure_command, side_by_side
from tests.problems.objective_twins import make_objective, perceptron


def against_pygmo(algorithm, case, parameters, peer_name, peer, peak_mb):
    job = {"algorithm": algorithm, "problems": ["rastrigin"], "seeds": 1}
    runner = Study.load(
        job | {"parameters": {"population": 256, "max_generations": 200, **parameters}}
    ).runner()
    counts = {}

    def ours():
        counts["ours"] = runner.run(0, 0)["evaluations"]

    def theirs():
        population = pygmo.population(pygmo.rastrigin(50), 256, seed=0)
        counts["theirs"] = pygmo.algorithm(peer).evolve(population).problem.get_fevals()

    seconds = side_by_side(ours, theirs)
    costs = [1e9 * s / counts[side] for s, side in zip(seconds, ("ours", "theirs"), strict=True)]
    return Row(algorithm, case, "ns an evaluation", costs[0], peer_name, costs[1], 2, peak_mb)


def against_numpy(length, repeats, peak_mb=None):
    problem = make_objective("perceptron", length=length)
    weights = np.random.default_rng(0).uniform(-1, 1, (70, 555))
    assert np.allclose(problem(weights), perceptron(weights, *problem.data), rtol=1e-12)
    with threadpool_limits(1):
        seconds = side_by_side(
            lambda: [problem(weights) for _ in range(repeats)],
            lambda: [perceptron(weights, *problem.data) for _ in range(repeats)],
        )
    ours, theirs = (1e6 * s / (70 * repeats) for s in seconds)
    return Row("perceptron", f"{length:,} values", "µs an evaluation", ours, "NumPy", theirs, 2, peak_mb)


def peak(scratch, job, *overrides):
    settings = [word for override in ("seeds=1", *overrides) for word in ("--set", override)]
    return measure_command(HPCEVO, "run", job, "-o", scratch / job, *settings).peak_mb


def measure(scratch):
    ga_mb = peak(scratch, "tsoy-generations", "sweep.population=[25600]")
    deps_mb = peak(scratch, "mateeva-deps")
    sga = pygmo.sga(gen=200, seed=0)
    yield against_pygmo("ga", "the paper's operators", {}, "pygmo sga", sga, ga_mb)
    # pygmo mutates 2% of the variables, and each of ours has 10 bits.
    alike = {"selection": "tournament", "mutation_rate": 0.002}
    yield against_pygmo("ga", "tournaments and mutation, as the peer", alike, "pygmo sga", sga, None)
    de = pygmo.de(gen=200, ftol=0, xtol=0, seed=0)
    yield against_pygmo("deps", "defaults", {}, "pygmo de", de, deps_mb)
    yield against_numpy(77, 100, deps_mb)
    yield against_numpy(2000, 4)
