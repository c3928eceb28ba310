"""Runs a sweep, and writes what its master's loop and its gather cost.

python -m tests.benchmarks.timed_master DIR LARGEST_BATCH early|late FIGURES.json JOB [KEY=VALUE ...]

`early` fills results.h5 as the runs come, as a sweep with very many workers does.
"""

import json
import math
import sys
import time
from pathlib import Path

from hpcevo.execute import scheduler
from hpcevo.execute.dispatcher import Dispatcher
from hpcevo.execute.request import Request
from hpcevo.execute.run import run_sweep
from hpcevo.store import writer

figures = {}


def timed(cls, name):
    method = getattr(cls, name)

    def wrapper(*arguments):
        cpu, wall = time.process_time(), time.perf_counter()
        result = method(*arguments)
        figures[name] = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}
        return result

    setattr(cls, name, wrapper)


def main(directory, largest_batch, early, report, job, *overrides):
    scheduler.LARGEST_BATCH = int(largest_batch)
    writer.EARLY_GATHER_WORKERS = writer.EARLY_GATHER_RUNS = 0 if early == "early" else math.inf
    timed(Dispatcher, "run")
    timed(writer.Writer, "gather")
    if run_sweep(Request(job, directory, overrides, workers=1)).rank == 0:
        Path(report).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
