"""Grammatical evolution beside grape-bds

Both use the default grammar without wrapping, which grape lacks, on the same rows: population 200, random
genomes of 15 to 25 codons, tournaments of 2, crossover 0.9 and mutation 0.01. grape is generational, computes
with NumPy, and keeps no optional statistics. Costs are CPU time for whole runs, set-up included, over the
individuals evaluated. hpcevo remembers formulas within a run; the rows marked "interpreted" give it no credit
for that, and count on both sides only the individuals whose formula was computed on the data.
"""

import contextlib
import io
import math
import random
import time
import warnings

import grape
import numpy as np
from deap import base, creator, tools
from grape.algorithms import ge_eaSimpleWithElitism

from hpcevo import load
from hpcevo.algorithms.ge import DEFAULT_GRAMMAR
from hpcevo.algorithms.observer import Observer, observed_names
from hpcevo.generators.streams import Streams
from hpcevo.job.study import Study
from tests.benchmarks.harness import HPCEVO, Row, measure_command

LARGE = {
    "name": "large",
    "formula": "x*y/(1 + z^2) - 2.5*x",
    "ranges": {v: [-3, 3] for v in "xyz"},
    "rows": 20_000,
}
CASES = [
    ("lorenz-z, 600 rows, 25 generations", "lorenz-z", 25),
    ("keijzer-15, 20 rows, 120 generations", "keijzer-15", 120),
    ("a formula, 20,000 rows, 25 generations", LARGE, 25),
]
SEEDS = 3
DEPTH = 90
creator.create("GrapeFitness", base.Fitness, weights=(-1.0,))
creator.create("GrapeIndividual", grape.Individual, fitness=creator.GrapeFitness)


def grape_run(problem, grammar, generations, seed):
    """Its evaluations, and those of them that computed a formula."""
    counts, scope = np.zeros(2), dict(zip(problem.names, problem.inputs, strict=True))

    def evaluate(individual, points):
        counts[0] += 1
        if individual.invalid:
            return (math.nan,)
        counts[1] += 1
        try:
            error = np.sum(np.square(problem.target - eval(individual.phenotype, scope)))
        except ZeroDivisionError:
            return (math.nan,)
        return (error if error < math.inf else math.nan,)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", grape.crossover_onepoint)
    toolbox.register("mutate", grape.mutation_int_flip_per_codon)
    random.seed(seed)
    population = grape.random_initialisation(
        creator.GrapeIndividual, 200, grammar, 15, 25, DEPTH, 255, "lazy", "list"
    )
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        ge_eaSimpleWithElitism(
            population, toolbox, 0.9, 0.01, generations - 1, 1, grammar, 255, DEPTH,
            points_train=[problem.inputs, problem.target], codon_consumption="lazy", report_items=[],
            halloffame=tools.HallOfFame(1), verbose=False,
        )  # fmt: skip
    return counts


def own_run(algorithm, generator, seed):
    streams = Streams(dict.fromkeys(algorithm.slots, generator), seed, algorithm.slots)
    algorithm.run(streams, Observer(observed_names(algorithm.observed), False))
    return np.array([algorithm.population.evaluations, algorithm.population.interpreted])


def costs(scratch, entry, generations):
    """Microseconds an evaluation, and an interpreted one, for each side."""
    parameters = {"max_generations": generations, "wraps": 0, "tolerance": 0.0}
    study = Study.load({"algorithm": "ge", "problems": [entry], "seeds": 1, "parameters": parameters})
    (problem,) = study.problems.values()
    algorithm = study.algorithms["ge"].cls(problem, study.cells.work[0].parameters)
    (scratch / "grammar.bnf").write_text(f"{DEFAULT_GRAMMAR}\n<variable> ::= {' | '.join(problem.names)}")
    grammar = grape.Grammar(scratch / "grammar.bnf")
    seconds, counts = np.zeros((2, 1)), np.zeros((2, 2))
    for seed in range(SEEDS):
        started = time.process_time()
        counts[0] += sum(own_run(algorithm, study.generators["pcg64"], 30 * seed + i) for i in range(30))
        between = time.process_time()
        counts[1] += grape_run(problem, grammar, generations, seed)
        seconds[:, 0] += between - started, time.process_time() - between
    return 1e6 * seconds / counts


def measure(scratch):
    found = {}
    for case, entry, generations in CASES:
        ours, peer = found[case] = costs(scratch, entry, generations)
        yield Row("ge", case, "µs", ours[0], "grape-bds", peer[0], target=50)
        yield Row("ge", f"{case}, interpreted", "µs", ours[1], "grape-bds", peer[1])
    job = scratch / "job.toml"
    job.write_text(
        'algorithm = "ge"\nproblems = ["lorenz-z"]\nseeds = 4000\n'
        "[parameters]\nmax_generations = 25\nwraps = 0\ntolerance = 0.0\n"
    )
    usage = measure_command(HPCEVO, "run", job, "-o", scratch / "sweep", "--workers", 1)
    evaluations = load(scratch / "sweep").runs["evaluations"].sum()
    case = "`hpcevo run`, 4,000 runs of the first case, start-up and report included"
    yield Row(
        "ge",
        case,
        "µs",
        1e6 * usage.cpu / evaluations,
        "grape-bds",
        found[CASES[0][0]][1][0],
        50,
        usage.peak_mb,
    )
    yield Row("ge", "the same, its largest process", "MB", usage.peak_mb, target=150)
