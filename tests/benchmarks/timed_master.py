"""Runs a sweep, and writes what its master's loop and its gather cost.

python -m tests.benchmarks.timed_master JOB DIR LARGEST_BATCH FIGURES.json
"""

import json
import sys
import time
from pathlib import Path

from hpcevo.execute import scheduler
from hpcevo.execute.dispatcher import Master
from hpcevo.execute.request import Request
from hpcevo.execute.run import run_sweep
from hpcevo.store.writer import Writer

figures = {}


def timed(cls, name):
    method = getattr(cls, name)

    def wrapper(*arguments):
        cpu, wall = time.process_time(), time.perf_counter()
        result = method(*arguments)
        figures[name] = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}
        return result

    setattr(cls, name, wrapper)


def main(job, directory, largest_batch, report):
    scheduler.LARGEST_BATCH = int(largest_batch)
    timed(Master, "run")
    timed(Writer, "gather")
    if run_sweep(Request(job, directory, workers=1)).rank == 0:
        Path(report).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
