"""Compares GPA-ES with pyoperon and gplearn on the named benchmarks and on any tables, as Markdown.

docs/regression-results.md has the method and the latest results.
"""

import argparse
import dataclasses
import math
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from gplearn.functions import make_function
from gplearn.genetic import SymbolicRegressor

from hpcevo.algorithms.gpaes import GpaEs, GpaEsParameters
from hpcevo.core.files import JobFiles
from hpcevo.expressions.parser import parse
from hpcevo.generators import make_generator
from hpcevo.generators.streams import Streams
from hpcevo.kernels.trees.evaluator import evaluate
from hpcevo.problems import make_problems
from hpcevo.problems.regression_catalogue import BUILT_IN
from tests.benchmarks import operon_peer

FUNCTIONS = ("add", "sub", "mul", "div", "sin", "cos", "exp", "log")
# Values of 1 - R². The first is within reach of float32, which pyoperon computes in.
SOLVED, CONFIRMED, CLOSE = 1e-9, 1e-6, 1e-3
FILES = JobFiles(Path())
# gplearn has no exp, and takes only functions that stay finite.
_EXP = make_function(function=lambda x: np.exp(np.minimum(x, 100)), name="exp", arity=1, wrap=False)
GPLEARN_FUNCTIONS = [_EXP if name == "exp" else name for name in FUNCTIONS]


def unexplained(model, inputs, target):
    """1 - R² of a function from inputs to values."""
    with np.errstate(all="ignore"):
        share = np.mean((model(inputs) - target) ** 2) / target.var()
    return share if share < math.inf else math.inf


def gpaes(problem, seed, budget, tuner):
    started = time.process_time()
    parameters = GpaEsParameters(functions=FUNCTIONS, tuner=tuner, r2=1 - SOLVED, max_generations=10**8)
    streams = Streams(dict.fromkeys(GpaEs.slots, make_generator("pcg64", FILES)), seed, GpaEs.slots)
    algorithm = GpaEs(problem, GpaEs.resolve(problem, parameters, FILES))
    outcome = algorithm.run(streams, lambda *_: time.process_time() - started < budget)
    return time.process_time() - started, partial(evaluate, *parse(outcome.solution, problem.names))


def operon(problem, seed, budget, population=200, max_length=15):
    latest = None

    def watch(seconds, tree, constants):
        nonlocal latest
        latest = seconds, partial(evaluate, tree, constants)
        return seconds < budget and problem.error(tree, constants) > SOLVED * problem.total_squares

    operon_peer.search(problem, seed, FUNCTIONS, watch, population, max_length)
    return latest


def gplearn(problem, seed, budget):
    peer = SymbolicRegressor(
        generations=0, function_set=GPLEARN_FUNCTIONS, random_state=seed, warm_start=True
    )

    def model(inputs):
        return peer.predict(inputs.T)

    seconds = 0
    while seconds < budget:
        started = time.process_time()
        peer.set_params(generations=peer.generations + 1).fit(problem.inputs.T, problem.target)
        seconds += time.process_time() - started
        if unexplained(model, problem.inputs, problem.target) <= SOLVED:
            break
    return seconds, model


CONTESTANTS = {
    "gpaes, ES": partial(gpaes, tuner="es"),
    "gpaes, least squares": partial(gpaes, tuner="least-squares"),
    "pyoperon": operon,
    "gplearn": gplearn,
}


def problems(tables, target):
    """Each with rows that the search never sees: a quarter of a table, or a benchmark's second sample."""
    for path in tables:
        entry = {"name": path.stem, "data": str(path), "target": target, "held_out": 0.25}
        yield from make_problems(entry, "regression", FILES)
    for name in BUILT_IN:
        if name.startswith(("koza", "nguyen", "pagie", "keijzer")):
            seen, unseen = (
                make_problems({"name": name, "data_seed": s}, "regression", FILES)[0] for s in (0, 1)
            )
            yield dataclasses.replace(seen, held_out=(unseen.inputs, unseen.target))


def attempt(contestant, problem, seed, budget):
    """The seconds that solving took, or infinity, and 1 - R² on the unseen rows."""
    seconds, model = contestant(problem, seed, budget)
    seen, unseen = unexplained(model, problem.inputs, problem.target), unexplained(model, *problem.held_out)
    return seconds if seconds <= budget and seen <= SOLVED and unseen <= CONFIRMED else math.inf, unseen


def summary(attempts):
    times = [seconds for seconds, _ in attempts if seconds < math.inf]
    detail = f"{1e3 * median(times):,.0f} ms" if times else f"({median(share for _, share in attempts):.0e})"
    return f"{len(times)}/{len(attempts)} {detail}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", type=Path, help="further problems, as CSV, Excel or Parquet files"
    )
    parser.add_argument("--target", default="label", help="their target column")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--budget", type=float, default=1.0, help="CPU seconds a run")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=CONTESTANTS, help="these columns")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # overflows in gplearn

    def line(*cells):
        print(f"| {' | '.join(cells)} |", flush=True)

    line("problem", *options.only)
    line(*["---"] * (len(options.only) + 1))
    totals = {name: [] for name in options.only}
    for problem in problems(options.tables, options.target):
        for seed in range(options.seeds):
            for name, attempts in totals.items():
                attempts.append(attempt(CONTESTANTS[name], problem, seed, options.budget))
        line(problem.label, *(summary(attempts[-options.seeds :]) for attempts in totals.values()))
    line("**all**", *map(summary, totals.values()))
    close = (
        f"{sum(share <= CLOSE for _, share in attempts)}/{len(attempts)}" for attempts in totals.values()
    )
    line("**unseen R² ≥ 0.999**", *close)


if __name__ == "__main__":
    main()
