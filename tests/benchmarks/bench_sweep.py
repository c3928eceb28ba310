"""The sweep

Whole commands by the wall clock, from start-up to the stored results and their tables. The peer is
`mpi4py.futures.MPIPoolExecutor` with the same run function, store and tables. It gets 3 ranks, because its
master computes nothing.

The simulated rows drive the real scheduler through a sweep of ten minutes. They take the run times from a
sample of `brandejsky-slots`, pooled by problem. The master's CPU costs come from the real master and store,
kept busy over MPI by a rank that answers for 500 workers with that sample's records. Each is the least of
three. They know nothing of a real network, or of waiting for a shared file system. Time lost is 100% less the
efficiency.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from hpcevo.store import Reader, finished_runs
from tests.benchmarks.harness import HPCEVO, Row, measure_command
from tests.benchmarks.simulated_cluster import Costs, RunCosts, efficiency

ROOT = Path(__file__).parents[2]
# Bytecode is cached, as it is in any installation.
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
EXECUTOR = "MPIPoolExecutor"
FREE = "tests.benchmarks.free_runs:Free"
FREE_RUNS = 342_000
REPEATS = 3
STUDY = "brandejsky-slots"
REPORTED_RUNS = 200
"""About what a worker finishes between two reports in that study."""


def job(scratch, algorithm, seeds):
    path = scratch / "job.toml"
    path.write_text(f'algorithm = "{algorithm}"\nproblems = ["lorenz-z"]\nseeds = {seeds}\n')
    return path


def fresh(scratch):
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return scratch / "out"


def command(*words, ranks=1):
    launcher = ("mpiexec", "-n", ranks) if ranks > 1 else ()
    return measure_command(*launcher, *words, env=ENVIRONMENT)


def ours(scratch, path, *options, ranks=1):
    return command(HPCEVO, "run", path, "-o", fresh(scratch), *options, ranks=ranks)


def executor(scratch, path, chunk_size):
    program = (sys.executable, "-m", "mpi4py.futures", "-m", "tests.benchmarks.executor_peer")
    return command(*program, path, fresh(scratch), chunk_size, ranks=3)


def scaling(scratch, seeds):
    path = job(scratch, "gpaes", seeds)
    single = ("--workers", 1, "--threads", 1)
    alone, ranks = ours(scratch, path, *single), ours(scratch, path, *single, ranks=2)
    case = f"lorenz-z, {seeds:,} runs"
    yield Row("2 ranks", case, "s", ranks.wall, "one process, one thread", alone.wall, 1.85, ranks.peak_mb)
    yield Row("2 ranks", case, "s", ranks.wall, EXECUTOR, executor(scratch, path, 4).wall)


def free_runs(scratch, seeds):
    path = job(scratch, FREE, seeds)
    peer, chunk_size = min((executor(scratch, path, size).wall, size) for size in (100, 1000, 10_000))
    name, scale = f"{EXECUTOR}, chunks of {chunk_size:,}", 1e6 / seeds
    for crew, usage in (
        ("2 ranks", ours(scratch, path, ranks=2)),
        ("2 workers", ours(scratch, path, "--workers", 2)),
    ):
        case = f"{seeds:,} runs, {crew}"
        yield Row(
            "runs that cost nothing",
            case,
            "µs a run",
            usage.wall * scale,
            name,
            peer * scale,
            2,
            usage.peak_mb,
        )


def ten_studies(scratch):
    usage = ours(scratch, STUDY, "--set", f"algorithm={FREE}", "--set", "seeds=20000", ranks=2)
    yield Row("master's memory", "3,420,000 free runs, from start to tables", "MB", usage.peak_mb, target=300)


def timed_master(scratch, path, *stand_in):
    program, report = (sys.executable, "-m", "tests.benchmarks.timed_master"), scratch / "figures.json"
    usage = command(*program, report, path, fresh(scratch), *stand_in, ranks=2)
    figures = json.loads(report.read_text())
    return usage, figures["run"], figures["gather"]


def busy_master(scratch, seeds, largest_batch, gathering):
    """The figures of its loop and of its gather, in the cheapest of some sweeps."""
    arguments = (STUDY, seeds, largest_batch, gathering, scratch / "sample")
    sweeps = [timed_master(scratch, *arguments)[1:] for _ in range(REPEATS)]
    return min(sweeps, key=lambda sweep: sweep[0]["cpu"] + sweep[1]["cpu"])


def master_costs(scratch, start):
    singly, _ = busy_master(scratch, 200, 1, "late")
    batch = singly["cpu"] / singly["reports"]

    def run_costs(gathering):
        loop, gather = busy_master(scratch, 20_000, REPORTED_RUNS, gathering)
        runs = finished_runs(scratch / "out")
        return RunCosts((loop["cpu"] - batch * loop["reports"]) / runs, gather["cpu"] / runs)

    return Costs(start, batch, run_costs("late"), run_costs("early"))


def study_run_times(scratch):
    sweeps = []
    for _ in range(REPEATS):
        ours(scratch, STUDY, "--set", "seeds=2")
        with Reader(scratch / "out") as reader:
            runs, problems = reader.read(["cpu_seconds"]), reader.labels["problem"]
        sweeps.append(runs["cpu_seconds"])
    (scratch / "out").rename(scratch / "sample")
    seconds = min(sweeps, key=np.sum)
    pooled = {problem: seconds[problems[runs["cell"]] == problem] for problem in set(problems)}
    return [pooled[problem] for problem in problems]


def large_clusters(scratch):
    usage, idle, gather = timed_master(scratch, job(scratch, "tests.benchmarks.free_runs:Asleep", 2))
    yield Row("master", "idle, on 2 ranks", "% of a core", 100 * idle["cpu"] / idle["wall"], target=5)
    run_times = study_run_times(scratch)
    costs = master_costs(scratch, start=usage.wall - idle["wall"] - gather["wall"])
    yield Row("master", "a batch", "µs", costs.batch * 1e6)
    for when, each in (("at the end", costs.late), ("as it goes", costs.early)):
        yield Row("master", f"a run, committed; gathering {when}", "µs", each.commit * 1e6)
        yield Row("master", f"a run, after the last commit; gathering {when}", "µs", each.gather * 1e6)
    yield Row("simulation's input", "the study's mean run", "ms", 1e3 * np.mean(run_times))
    for ranks in (100, 1000, 10_000):
        shares = efficiency(run_times, ranks, 600, costs)
        for end, share in zip(("the last commit", "results.h5"), shares, strict=True):
            yield Row(
                "simulated", f"{ranks:,} ranks, to {end}", "% of time lost", 100 - 100 * share, target=10
            )


def measure(scratch):
    ours(scratch, job(scratch, "gpaes", 2), ranks=2)  # fills the caches
    # Start-up and the tables take about a second, which shows in a short sweep.
    for seeds in (500, 3000):
        yield from scaling(scratch, seeds)
    for seeds in (FREE_RUNS, 3 * FREE_RUNS):
        yield from free_runs(scratch, seeds)
    yield from ten_studies(scratch)
    yield from large_clusters(scratch)
