"""GPA-ES

Ours is whole runs' `cpu_seconds` over their `evaluations`, from `hpcevo run` on one worker with seeds from
100,000. The C++ peer is the same search with a recursive tree walk for each row, built with `g++ -O3`. The
NumPy peer only computes errors, for 100 candidates broadcast, on trees from our runs. For the whole study
each problem weighs as much as its evaluations. Time to solve is the median over 60 seeds.
"""

import subprocess
import time
from pathlib import Path

import numpy as np

import hpcevo
from hpcevo.expressions import CONSTANT, to_python
from hpcevo.generators.streams import Streams
from hpcevo.job.study import Study
from tests.benchmarks import operon_peer
from tests.benchmarks.harness import HPCEVO, Row, compile_peer, measure_command

FIRST_SEED = 100_000
LORENZ = ["lorenz-x", "lorenz-y", "lorenz-z"]
UNIT = "ns an evaluation"
# Systems that played no part in choosing the least-squares defaults.
OTHERS = """
[[problems]]
name = "rossler"
ode = { x = "-y - z", y = "x + 0.2*y", z = "0.2 + z*(x - 5.7)" }
start = { x = 1, y = 1, z = 1 }
step = 0.05
rows = 600

[[problems]]
name = "reactor"
ode = { a = "1.1 - 4.3*a + a*a*b", b = "3.3*a - a*a*b" }
start = { a = 1, b = 1 }
step = 0.03
rows = 600
"""


def swept(scratch, job, *options):
    """The runs of a job on one worker, and what the command cost."""
    output = scratch / str(time.monotonic_ns())
    usage = measure_command(
        HPCEVO, "run", job, "-o", output, "--workers", 1, "--set", f"first_seed={FIRST_SEED}", *options
    )
    return hpcevo.load(output).runs, usage


def job_file(scratch, text):
    path = scratch / "job.toml"
    path.write_text(f'algorithm = "gpaes"\n{text}')
    return path


def cost(runs):
    return 1e9 * runs.cpu_seconds.sum() / runs.evaluations.sum()


def direct_cost(program, problem, scratch):
    np.savetxt(scratch / "table.txt", np.vstack([problem.inputs, problem.target]).T)
    return float(subprocess.check_output([program, scratch / "table.txt", "6"]))


def broadcast_cost(study, problem):
    search = study.algorithms["gpaes"].cls(problem, study.cells.work[0].parameters)
    search.start(Streams(dict.fromkeys(search.slots, study.generators["rand"]), FIRST_SEED, search.slots))
    functions = []
    for _ in range(12):
        search.search.step()
        for tree, constants, _ in map(search.search.member, range(100)):
            # Printing each constant as its own number leaves a text that is easy to index with.
            text = to_python(tree, range(len(constants)), problem.names)
            for index in reversed(range(len(constants))):
                text = text.replace(f"{index}.0", f"c[{index}]")
            functions += [eval(f"lambda c, x, y, z: {text}")] * (CONSTANT in tree)
    candidates = np.random.default_rng(0).uniform(-100, 100, (16, 100, 1))
    started = time.process_time()
    for function in functions:
        misses = function(candidates, *problem.inputs) - problem.target
        np.einsum("ij,ij->i", misses, misses)
    return 1e9 * (time.process_time() - started) / (100 * len(functions))


def evaluation_rows(scratch):
    study = Study.load("brandejsky-slots")
    program = compile_peer("direct_gpaes.cpp", scratch)
    direct = {name: direct_cost(program, study.problems[name], scratch) for name in LORENZ}
    for name, seeds in [("lorenz-y", 60), ("lorenz-z", 200)]:
        job = job_file(scratch, f'problems = ["{name}"]\nseeds = {seeds}\n[generators]\nbaseline = "rand"')
        runs, usage = swept(scratch, job, "--threads", 1)
        yield Row("evaluation", f"`{name}`", UNIT, cost(runs), "direct C++", direct[name], 500, usage.peak_mb)
        peer = broadcast_cost(study, study.problems[name])
        yield Row("evaluation", f"`{name}`", UNIT, cost(runs), "NumPy, broadcast", peer, 2)
    runs, _ = swept(scratch, job, "--threads", 1, "--set", "generators.baseline=pcg64", "--set", "seeds=60")
    yield Row("evaluation", "`lorenz-z`, `pcg64`", UNIT, cost(runs), "direct C++", direct["lorenz-z"], 500)

    runs, usage = swept(scratch, "brandejsky-slots", "--threads", 1, "--set", "seeds=6")
    peer = np.average(runs.problem.map(direct).astype(float), weights=runs.evaluations)
    yield Row("whole study", "all 171 cells", UNIT, cost(runs), "direct C++", peer, 1000, usage.peak_mb)
    costs = runs.groupby(["slot", "generator"], observed=True).apply(cost)
    dearest = costs.drop("true-random", level="generator").idxmax()
    ratio = costs[dearest] / costs["baseline", "rand"]
    yield Row("dearest cell", "`{1}` in `{0}`".format(*dearest), "× the baseline cell", ratio, target=2)


def thread_row():
    """The run's own wall time, in this process, since a whole command is mostly start-up."""
    study = Study.load(
        {"algorithm": "gpaes", "problems": ["lorenz-y"], "seeds": 1, "generators": {"baseline": "rand"}}
    )
    runners, best = [study.runner(threads=threads) for threads in (1, 2)], [float("inf")] * 2
    for _ in range(20):
        for index, runner in enumerate(runners):
            started = time.perf_counter()
            for seed in range(FIRST_SEED, FIRST_SEED + 4):
                runner.run(0, seed)
            best[index] = min(best[index], 250 * (time.perf_counter() - started))
    return Row("2 threads", "`lorenz-y`", "ms a run, wall", best[1], "1 thread", best[0], 1.7)


def least_squares_rows(scratch):
    tuned = 'seeds = 60\nparameters = { tuner = "least-squares", max_generations = 500 }\n'
    for text in (f"problems = {LORENZ}", OTHERS):
        job = job_file(scratch, tuned + text)
        runs, _ = swept(scratch, job, "--threads", 1)
        seconds = runs.cpu_seconds.where(runs.status == "solved", np.inf)
        for label, problem in Study.load(Path(job)).problems.items():
            peer = np.median([operon_peer.time_to_solve(problem, seed, budget=0.2) for seed in range(60)])
            ours = seconds[runs.problem == label].median()
            yield Row("least squares", f"`{label}`", "ms to solve", 1e3 * ours, "pyoperon", 1e3 * peer, 2)


def measure(scratch):
    yield from evaluation_rows(scratch)
    yield thread_row()
    yield from least_squares_rows(scratch)
