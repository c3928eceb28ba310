"""Does one run of an algorithm, and turns its outcome into a record."""

from functools import cache
from typing import Any

from hpcevo.algorithms.base import Algorithm, Outcome
from hpcevo.algorithms.observer import EARLY_GENERATION, Observer, observed_names
from hpcevo.core.record import TRACE_COLUMNS, Column, failed_record, typed_value
from hpcevo.generators.streams import Streams

_TEXT = Column("str")


def record_columns(algorithm: type[Algorithm], trace: bool) -> dict[str, Column]:
    """The columns of a record, apart from those that say which cell and seed it is."""
    return {
        "status": Column("str"),
        "generations": Column("int64"),
        "evaluations": Column("int64"),
        "best_fitness": Column("float64"),
        "solution": Column("str"),
        "cpu_seconds": Column("float64"),
        "message": Column("str"),
        **{f"draws_{slot}": Column("int64") for slot in algorithm.slots},
        **{f"early_{name}": Column("float64") for name in observed_names(algorithm.observed)},
        **algorithm.columns,
        **(TRACE_COLUMNS if trace else {}),
    }


@cache
def _blank_record(algorithm: type[Algorithm]) -> dict[str, Any]:
    """Copying it is quicker than building a record key by key."""
    return failed_record(record_columns(algorithm, trace=False), "")


def _finished_record(algorithm: Algorithm, outcome: Outcome, streams: Streams, observer: Observer) -> dict:
    if not isinstance(outcome, Outcome):
        raise TypeError(f"run() returned {type(outcome).__name__}, not an hpcevo.Outcome")
    record = _blank_record(type(algorithm)).copy()
    record["status"] = "solved" if outcome.solved else "culled" if observer.culled else "limit"
    record["generations"] = int(outcome.generations)
    record["evaluations"] = int(outcome.evaluations)
    record["best_fitness"] = float(outcome.best_fitness)
    record["solution"] = typed_value(outcome.solution, _TEXT)
    record["message"] = streams.message
    for slot, count in streams.draws().items():
        if count:
            record[f"draws_{slot}"] = count
    if observer.generation >= EARLY_GENERATION:
        for name, change in observer.early.items():
            record[f"early_{name}"] = float(change)
    for name, column in algorithm.columns.items():
        record[name] = typed_value(outcome.extra[name], column)
    return record


def perform(algorithm: Algorithm, streams: Streams, observer: Observer, trace: bool) -> dict[str, Any]:
    """Do one run and return its record, as yet without `cpu_seconds`."""
    record = _finished_record(algorithm, algorithm.run(streams, observer), streams, observer)
    if trace:
        for index, (name, column) in enumerate(TRACE_COLUMNS.items()):
            record[name] = typed_value([row[index] for row in observer.improvements], column)
    return record
