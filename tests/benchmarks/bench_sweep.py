"""The sweep

Whole commands by the wall clock, from start-up to the stored results and their tables. The peer is
`mpi4py.futures.MPIPoolExecutor` with the same run function, store and tables. It gets 3 ranks, because its
master computes nothing.

The simulated rows drive the real scheduler through a sweep of ten minutes. They take the master's CPU costs
from real sweeps on 2 ranks, and the run times from a sample of `brandejsky-slots`, pooled by problem. Each is
the least of three. They know nothing of a real network or of waiting for a shared file system, to which
10,000 ranks write about 200 MB a second. Time lost is 100% less the efficiency.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from hpcevo.execute.scheduler import LARGEST_BATCH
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
COSTED_SEEDS = 12_000
SINGLE_BATCHES = 10_000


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
    usage = ours(scratch, "brandejsky-slots", "--set", f"algorithm={FREE}", "--set", "seeds=20000", ranks=2)
    yield Row("master's memory", "3,420,000 free runs, from start to tables", "MB", usage.peak_mb, target=300)


def timed_master(scratch, largest_batch, early, *job_and_overrides):
    program, report = (sys.executable, "-m", "tests.benchmarks.timed_master"), scratch / "figures.json"
    mode = "early" if early else "late"
    usage = command(*program, fresh(scratch), largest_batch, mode, report, *job_and_overrides, ranks=2)
    return usage, *json.loads(report.read_text()).values()


def run_costs(scratch, early):
    """What a run costs the master until it is committed, and at the end."""
    study = ("brandejsky-slots", f"algorithm={FREE}", f"seeds={COSTED_SEEDS}")
    sweeps = [timed_master(scratch, LARGEST_BATCH, early, *study)[1:] for _ in range(REPEATS)]
    runs = finished_runs(scratch / "out")
    return RunCosts(*(min(part["cpu"] for part in parts) / runs for parts in zip(*sweeps, strict=True)))


def master_costs(scratch):
    singly = [timed_master(scratch, 1, False, job(scratch, FREE, SINGLE_BATCHES)) for _ in range(REPEATS)]
    return Costs(
        start=min(usage.wall - loop["wall"] - gather["wall"] for usage, loop, gather in singly),
        batch=min(loop["cpu"] + gather["cpu"] for _, loop, gather in singly) / SINGLE_BATCHES,
        late=run_costs(scratch, early=False),
        early=run_costs(scratch, early=True),
    )


def study_run_times(scratch):
    sweeps = []
    for _ in range(REPEATS):
        ours(scratch, "brandejsky-slots", "--set", "seeds=2")
        with Reader(scratch / "out") as reader:
            runs, problems = reader.read(["cpu_seconds"]), reader.labels["problem"]
        sweeps.append(runs["cpu_seconds"])
    seconds = min(sweeps, key=np.sum)
    pooled = {problem: seconds[problems[runs["cell"]] == problem] for problem in set(problems)}
    return [pooled[problem] for problem in problems]


def large_clusters(scratch):
    _, idle, _ = timed_master(scratch, 1, False, job(scratch, "tests.benchmarks.free_runs:Asleep", 2))
    yield Row("master", "idle, on 2 ranks", "% of a core", 100 * idle["cpu"] / idle["wall"], target=5)
    costs = master_costs(scratch)
    yield Row("master", "a batch", "µs", costs.batch * 1e6)
    for when, each in (("at the end", costs.late), ("as it goes", costs.early)):
        yield Row("master", f"a run, committed; gathering {when}", "µs", each.commit * 1e6)
        yield Row("master", f"a run, after the last commit; gathering {when}", "µs", each.gather * 1e6)
    run_times = study_run_times(scratch)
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
