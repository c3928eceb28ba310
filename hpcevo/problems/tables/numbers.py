"""Takes cells for numbers, with one decimal mark for the whole table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.core.errors import InputError
from hpcevo.problems.tables.cells import Cells, Table, as_arrow, as_numpy

_SPACES = " \u00a0\u202f\u2009"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    """A number with this decimal mark, whose thousands may be grouped."""
    whole = rf"\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}'’{_SPACES}]\d{{3}})+"
    return rf"^[-+−]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _holds(column: pa.ChunkedArray, sign: str) -> bool:
    """Whether any cell has this sign. It searches the bytes of all the cells at once."""
    buffers = (chunk.buffers()[2] for chunk in column.chunks if column.type == pa.string())
    return any(buffer and sign.encode() in buffer.to_pybytes() for buffer in buffers)


def _cast(column: pa.ChunkedArray) -> np.ndarray | None:
    try:
        return as_numpy(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _values(column: pa.ChunkedArray, mark: str) -> np.ndarray:
    """The nearest float64 to each cell, or NaN for one that is no number with this decimal mark."""
    if column.type == pa.float64():
        return as_numpy(column)
    if mark == ".":
        if (plain := _cast(column)) is not None:
            return plain
    elif not _holds(column, ".") and (plain := _cast(pc.replace_substring(column, ",", "."))) is not None:
        return plain
    column = pc.utf8_trim(column, f'"\t\r\n{_SPACES}')
    column = pc.if_else(pc.match_substring_regex(column, _pattern(mark)), column, as_arrow(["nan"])[0])
    replacements = dict.fromkeys(f"{_OTHER_MARK[mark]}'’{_SPACES}", "") | {"−": "-", mark: "."}
    for old, new in replacements.items():
        if old != new and _holds(column, old):
            column = pc.replace_substring(column, old, new)
    return as_numpy(column.cast(pa.float64()))


class _Place(NamedTuple):
    """A cell. Places sort in reading order."""

    position: int
    column: int
    """Among the chosen columns."""


@dataclass
class _Reading:
    """What the chosen columns are with one decimal mark."""

    mark: str
    faults: np.ndarray
    """For each column, how many of its cells are no finite number."""
    rows: int = 0
    has_other_mark: bool = False
    first_fault: tuple[_Place, InputError] | None = None

    def error(self) -> InputError:
        assert self.first_fault is not None
        place, error = self.first_fault
        if place.column and self.faults[place.column] == self.rows:
            return InputError(f"{error}; to leave this column out, list the `inputs`")
        return error


def _placed(table: Table) -> Iterator[tuple[slice, Cells]]:
    """Each batch, with its positions among all the rows."""
    start = 0
    for cells in table.batches():
        stop = start + len(cells.rows)
        if stop > table.most_rows:
            raise InputError("it is damaged, or it changed while it was read")
        yield slice(start, stop), cells
        start = stop


def _why_no_number(cell: pa.Scalar, mark: str) -> str:
    text = str(cell).strip()
    cause = f"{text!r:.40} is not a finite number" if text else "the cell is empty"
    if _OTHER_MARK[mark] in text and text[-1].isdigit():
        cause += f" with the decimal mark {mark!r}"
    return cause


def _fill(values: np.ndarray, table: Table, chosen: Sequence[int], mark: str) -> _Reading:
    reading = _Reading(mark, np.zeros(len(chosen), int))
    for span, cells in _placed(table):
        reading.rows = span.stop
        for index, number in enumerate(chosen):
            column = cells.columns[number]
            reading.has_other_mark = reading.has_other_mark or _holds(column, _OTHER_MARK[mark])
            # No negative zeros, which some formats would lose.
            finite = np.isfinite(np.add(_values(column, mark), 0.0, out=values[index, span]))
            if finite.all():
                continue
            reading.faults[index] += np.count_nonzero(~finite)
            position = int(finite.argmin())
            place = _Place(span.start + position, index)
            if reading.first_fault is None or place < reading.first_fault[0]:
                error = cells.fault(position, number, _why_no_number(column[position], mark))
                reading.first_fault = place, error
    return reading


def _check_no_rival(values: np.ndarray, table: Table, chosen: Sequence[int], mark: str) -> None:
    """Raise InputError if every cell is a number with this mark too, and some are not those `values`."""
    first: tuple[_Place, InputError] | None = None
    for span, cells in _placed(table):
        for index, number in enumerate(chosen):
            column = cells.columns[number]
            ours, theirs = values[index, span], _values(column, mark) + 0.0
            if not np.isfinite(theirs).all():
                return
            if np.array_equal(ours, theirs):
                continue
            position = int((ours != theirs).argmax())
            place = _Place(span.start + position, index)
            if first is None or place < first[0]:
                readings = f"{ours[position]:.15g} or {theirs[position]:.15g}"
                cause = f'{str(column[position])!r} could be {readings}; set decimal = "." or ","'
                first = place, cells.fault(position, number, cause)
    if first:
        raise first[1]


def _shortened(values: np.ndarray, rows: int) -> np.ndarray:
    """The first rows in C order, in the same memory."""
    if rows == values.shape[1]:
        return values
    short = values.reshape(-1)[: len(values) * rows].reshape(len(values), rows)
    for index in range(1, len(values)):
        short[index] = values[index, :rows]
    return short


def read_numbers(table: Table, chosen: Sequence[int], decimal: str | None) -> np.ndarray:
    """The chosen columns as an array of shape (columns, rows), or an error for the first cell in doubt.

    Without `decimal`, the mark that goes with the separator is tried first, and the other one if it occurs.
    """
    values = np.empty((len(chosen), table.most_rows))
    usual_mark = "," if table.separator == ";" else "."
    reading = _fill(values, table, chosen, decimal or usual_mark)
    if not reading.rows:
        raise InputError("there are no rows below the header")
    if reading.has_other_mark and not decimal:
        if reading.first_fault:
            other = _fill(values, table, chosen, _OTHER_MARK[usual_mark])
            reading = min(reading, other, key=lambda one: one.faults.sum())
        else:
            _check_no_rival(values, table, chosen, _OTHER_MARK[usual_mark])
    if reading.first_fault:
        raise reading.error()
    return _shortened(values, reading.rows)
