"""A run's record: its columns, and the values that they can hold."""

import math
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Column:
    """A further column of an algorithm's records. A ragged one holds an array of any length for each run."""

    dtype: Literal["int64", "float64", "str"] = "float64"
    ragged: bool = False


STATUSES = ("solved", "limit", "culled", "failed")
TRACE_COLUMNS = {
    "trace_generation": Column("int64", ragged=True),
    "trace_evaluations": Column("int64", ragged=True),
    "trace_best": Column("float64", ragged=True),
}
MOST_VALUE_BYTES = 100_000_000
_MESSAGE_LENGTH = 10_000
_BLANK = {"int64": 0, "float64": math.nan, "str": ""}


def failed_record(columns: Mapping[str, Column], message: str) -> dict[str, Any]:
    """The record of a run that gave no result."""
    blank = {name: typed_value([], c) if c.ragged else _BLANK[c.dtype] for name, c in columns.items()}
    return blank | {"status": "failed", "cpu_seconds": 0.0, "message": _text(message[:_MESSAGE_LENGTH])}


def describe_failure(error: BaseException) -> str:
    """The error, and the last line of a user's own code that it came through."""
    libraries = (
        f"{Path(__file__).parents[1]}/",
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    )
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


def typed_value(value: Any, column: Column) -> Any:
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
