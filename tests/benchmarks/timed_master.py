"""Runs a sweep on 2 ranks, and writes what its master's loop and its gather cost.

python -m tests.benchmarks.timed_master FIGURES.json JOB DIR [SEEDS LARGEST_BATCH early|late SAMPLE_DIR]

With the further arguments, rank 1 stands in for many workers, and answers at once with a sample's records.
That keeps the master as busy as a large cluster does. `early` fills results.h5 as the runs come.
"""

import json
import pickle
import sys
import time
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from hpcevo.execute import master, scheduler
from hpcevo.execute.dispatcher import Dispatcher
from hpcevo.execute.messages import Report
from hpcevo.execute.request import Request
from hpcevo.execute.run import run_sweep
from hpcevo.execute.workers.pool import Pool
from hpcevo.store import Reader, text, writer

WORKERS = 500
figures = defaultdict(Counter)


def timed(cls, name):
    method = getattr(cls, name)

    def wrapper(*arguments):
        cpu, wall = time.process_time(), time.perf_counter()
        result = method(*arguments)
        figures[name].update(cpu=time.process_time() - cpu, wall=time.perf_counter() - wall)
        return result

    setattr(cls, name, wrapper)


def stand_in_for_workers(sample):
    with Reader(sample) as reader:
        records = text.encoded(reader.read(), reader.manifest.columns)
    template = cache(lambda runs: records.take(np.random.default_rng(0).integers(len(records), size=runs)))
    orders, poll, add = [], Pool.poll, writer.Writer.add

    def answer(order):
        block, batch = template(order.batch.runs), order.batch
        block["cell"][:], block["seed"][:] = batch.cell, np.arange(batch.start, batch.stop)
        packed = pickle.dumps(block, pickle.HIGHEST_PROTOCOL)
        return Report(order.worker, batch, batch.runs * 1e-6, 1e-6, 0, "", packed)

    def answer_all(pool, timeout):
        reports = [answer(order) for order in orders]
        orders.clear()
        return reports or poll(pool, timeout)

    def count_and_add(store, block):
        figures["run"]["reports"] += 1
        add(store, block)

    master.divide_cores = lambda *_: [(0, 1), (WORKERS, 1)]
    Pool.set_up = lambda pool, *_: pool.resize(0)
    Pool.obey = lambda _, order: orders.append(order)
    Pool.poll, writer.Writer.add = answer_all, count_and_add


def main(report, job, directory, seeds=None, largest_batch=None, gathering=None, sample=None):
    if sample:
        scheduler.LARGEST_BATCH = int(largest_batch)
        writer.gathers_early = lambda *_: gathering == "early"
        stand_in_for_workers(sample)
    timed(Dispatcher, "run")
    timed(writer.Writer, "gather")
    if run_sweep(Request(job, directory, [f"seeds={seeds}"] if seeds else [], workers=1)).rank == 0:
        Path(report).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
