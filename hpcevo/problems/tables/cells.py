"""A table's cells, before they are taken for numbers.

Arrow's own conversions from and to Python import pandas, which takes longer than reading most tables. So the
two that are needed are here.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import check_size

_BATCH = 10_000


class Columns(Protocol):
    def __getitem__(self, index: int, /) -> pa.ChunkedArray: ...


@dataclass(frozen=True)
class Cells:
    """Some rows of the columns below a header, as text or already as float64."""

    names: Sequence[str]
    """Empty for a column without one."""
    columns: Columns
    rows: np.ndarray | range
    """Each row's number, as a spreadsheet shows it."""

    def fault(self, position: int | np.integer, column: int, cause: str) -> InputError:
        name = f" ({self.names[column]!r:.60})" if self.names[column] else ""
        return InputError(f"row {self.rows[position]}, column {column + 1}{name}: {cause}")


@dataclass(frozen=True)
class Table:
    """A header, and the cells below it in batches, so that only the numbers are ever in memory whole."""

    names: Sequence[str]
    most_rows: int
    batches: Callable[[], Iterable[Cells]]
    """Each call starts again from the first row."""
    separator: str = ""


def is_filled(column: pa.ChunkedArray) -> np.ndarray:
    """Which of these cells of text hold more than spaces."""
    return as_numpy(pc.binary_length(pc.utf8_trim_whitespace(column))) > 0


def as_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """A column of numbers without nulls."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks] or [np.empty(0)])


def as_arrow(texts: Sequence[str]) -> pa.Array:
    encoded = list(map(str.encode, texts))
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))


def without_empty_rows(
    names: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    first_row: int,
    separator: str = "",
    is_top: bool = True,
) -> Cells:
    """The cells of columns of text that start at this row of a file. There may be more columns than names.

    `is_top` is whether they are the first rows below the header.
    """
    filled = np.zeros(len(columns[0]), bool)
    for column in columns:
        if not filled.all():
            filled |= is_filled(column)
    if not filled.all():
        bits = np.packbits(filled, bitorder="little")
        mask = pa.Array.from_buffers(pa.bool_(), len(filled), [None, pa.py_buffer(bits)])
        columns = [column.filter(mask) for column in columns]
    padding = [""] * (len(columns) - len(names))
    cells = Cells([*names, *padding], columns, first_row + np.flatnonzero(filled))
    # In a file of text, such a cell means that its row was split in the wrong places.
    for index in range(len(names), len(columns) if separator else 0):
        for position in np.flatnonzero(is_filled(columns[index]))[:1]:
            hint = "; with decimal commas, separate cells by semicolons" if separator == "," else ""
            if separator != "," and is_top and position == 0 and len(columns) == len(names) + 1:
                hint = "; if the first column labels the rows, as R writes it, give it a name"
            raise cells.fault(position, index, f"the header has only {len(names)} columns{hint}")
    return cells


def to_columns(rows: Iterable[Sequence[str]], width: int) -> list[pa.ChunkedArray]:
    """At least `width` columns from rows of any length."""
    batches: list[list[pa.Array]] = []
    lengths: list[int] = []
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH)):
        lengths.append(len(batch))
        width = max(width, max(map(len, batch)))
        check_size(sum(lengths), width)
        batches.append([as_arrow(column) for column in zip_longest(*batch, fillvalue="")])
    return [
        pa.chunked_array(
            [
                b[index] if index < len(b) else as_arrow([""] * n)
                for b, n in zip(batches, lengths, strict=True)
            ],
            pa.string(),
        )
        for index in range(width)
    ]
