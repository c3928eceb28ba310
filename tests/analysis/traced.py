"""Sweeps with made-up traces."""

import dataclasses

import numpy as np

from hpcevo.core.record import TRACE_COLUMNS, failed_record
from hpcevo.store import Block, Writer
from tests.analysis.simulation import manifest_of


def trace(evaluations, best, end=None, status="limit"):
    """The record of a run with these improvements, which ends after `end` evaluations."""
    return {
        "status": status,
        "generations": len(best),
        "evaluations": end or evaluations[-1],
        "best_fitness": best[-1],
        "trace_generation": np.arange(len(best)) + 1,
        "trace_evaluations": np.array(evaluations, np.int64),
        "trace_best": np.array(best, float),
    }


def descent(rng, rate=1.0, sign=1, optimum=0.0, end=1000):
    """A run whose distance from the optimum falls by about `rate` decades with each of 12 improvements."""
    evaluations = np.sort(rng.choice(np.arange(2, end), 12, replace=False))
    return trace(evaluations, optimum + sign * 10 ** (3 - np.cumsum(rng.exponential(rate, 12))), end)


def store_traces(directory, cells, by_cell, optimum=0.0, **fields):
    """Each cell has a list of records, or a record for each seed. An empty record is a failed run."""
    manifest = manifest_of(cells, **fields)
    problems = {label: dataclasses.replace(p, optimum=optimum) for label, p in manifest.problems.items()}
    manifest = dataclasses.replace(manifest, columns=manifest.columns | TRACE_COLUMNS, problems=problems)
    blank = failed_record(manifest.columns, "") | {f"draws_{slot}": 1 for slot in manifest.slots}
    with Writer(directory, manifest) as writer:
        for place, records in enumerate(by_cell):
            by_seed = records if isinstance(records, dict) else dict(enumerate(records))
            if by_seed:
                filled = [blank | record for record in by_seed.values()]
                writer.add(Block.from_records(manifest.columns, place, by_seed, filled))
        writer.gather()
    return directory
