"""A run's record: its columns, and the one function that makes it."""

import math
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcevo.algorithms.base import Algorithm, Column, Outcome
from hpcevo.observer import EARLY_GENERATION, Observer, observed_names

if TYPE_CHECKING:
    from hpcevo.generators.streams import Streams

STATUSES = ("solved", "limit", "culled", "failed")
TRACE_COLUMNS = {
    "trace_generation": Column("int64", ragged=True),
    "trace_evaluations": Column("int64", ragged=True),
    "trace_best": Column("float64", ragged=True),
}
MOST_VALUE_BYTES = 100_000_000
_MESSAGE_LENGTH = 10_000
_TEXT = Column("str")
_BLANK = {"int64": 0, "float64": math.nan, "str": ""}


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


def failed_record(columns: Mapping[str, Column], message: str) -> dict[str, Any]:
    """The record of a run that gave no result."""
    blank = {name: _typed([], c) if c.ragged else _BLANK[c.dtype] for name, c in columns.items()}
    return blank | {"status": "failed", "cpu_seconds": 0.0, "message": _text(message[:_MESSAGE_LENGTH])}


def describe_failure(error: BaseException) -> str:
    """The error, and the last line of a user's own code that it came through."""
    libraries = (f"{Path(__file__).parent}/", *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_absolute() and not frame.filename.startswith(libraries)
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _text(value: Any) -> str:
    """Text that HDF5 can hold."""
    text = str(value).replace("\0", " ")
    return text if text.isascii() else text.encode(errors="replace").decode()


_CASTS: dict[str, Callable[[Any], Any]] = {"int64": int, "float64": float, "str": _text}


def _typed(value: Any, column: Column) -> Any:
    if not column.ragged:
        typed = _CASTS[column.dtype](value)
        size = len(typed) if column.dtype == "str" else 0
    elif column.dtype == "str":
        typed = np.array([_text(item) for item in np.array(value, object).ravel()], object)
        size = sum(map(len, typed)) + typed.nbytes
    else:
        typed = np.array(value, column.dtype).ravel()
        size = typed.nbytes
    if size > MOST_VALUE_BYTES:
        raise ValueError(f"a value of its outcome has {size:,} bytes, and the limit is {MOST_VALUE_BYTES:,}")
    return typed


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
    record["solution"] = _typed(outcome.solution, _TEXT)
    record["message"] = streams.message
    for slot, count in streams.draws().items():
        if count:
            record[f"draws_{slot}"] = count
    if observer.generation >= EARLY_GENERATION:
        for name, change in observer.early.items():
            record[f"early_{name}"] = float(change)
    for name, column in algorithm.columns.items():
        record[name] = _typed(outcome.extra[name], column)
    return record


def perform(algorithm: Algorithm, streams: Streams, observer: Observer, trace: bool) -> dict[str, Any]:
    """Do one run and return its record, as yet without `cpu_seconds`."""
    record = _finished_record(algorithm, algorithm.run(streams, observer), streams, observer)
    if trace:
        for index, (name, column) in enumerate(TRACE_COLUMNS.items()):
            record[name] = _typed([row[index] for row in observer.improvements], column)
    return record
