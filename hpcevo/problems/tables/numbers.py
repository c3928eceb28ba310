"""Takes cells for numbers, with one decimal mark for the whole table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcevo.core.errors import InputError
from hpcevo.problems.tables.cells import Cells, as_arrow, as_numpy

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


def _marks(cells: Cells, columns: Sequence[pa.ChunkedArray]) -> str:
    """The decimal mark that goes with the separator, and the other one if it occurs."""
    usual = "," if cells.separator == ";" else "."
    other = _OTHER_MARK[usual]
    return usual + other if any(_holds(column, other) for column in columns) else usual


def _first(faulty: np.ndarray) -> tuple[int, int]:
    """The row and column of the first true value, in reading order."""
    position = int(faulty.any(axis=0).argmax())
    return position, int(faulty[:, position].argmax())


def _read(columns: Sequence[pa.ChunkedArray], mark: str) -> np.ndarray:
    table = np.empty((len(columns), len(columns[0])))
    for row, column in zip(table, columns, strict=True):
        np.add(_values(column, mark), 0.0, out=row)  # no negative zeros, which some formats would lose
    return table


def read_numbers(cells: Cells, chosen: Sequence[int], decimal: str | None) -> np.ndarray:
    """The chosen columns as an array of shape (columns, rows), or an error for the first cell in doubt."""
    if not len(cells.rows):
        raise InputError("there are no rows below the header")
    columns = [cells.columns[index] for index in chosen]
    tables = {mark: _read(columns, mark) for mark in decimal or _marks(cells, columns)}
    faults = {mark: table.size - np.count_nonzero(np.isfinite(table)) for mark, table in tables.items()}
    mark, *others = sorted(tables, key=faults.__getitem__)
    table = tables[mark]
    if faults[mark]:
        position, index = _first(~np.isfinite(table))
        text = str(columns[index][position]).strip()
        cause = f"{text!r:.40} is not a finite number" if text else "the cell is empty"
        if _OTHER_MARK[mark] in text and text[-1].isdigit():
            cause += f" with the decimal mark {mark!r}"
        if index and not np.isfinite(table[index]).any():
            cause += "; to leave this column out, list the `inputs`"
        raise cells.fault(position, chosen[index], cause)
    for other in (tables[mark] for mark in others if not faults[mark]):
        if (other != table).any():
            position, index = _first(other != table)
            readings = f"{table[index, position]:.15g} or {other[index, position]:.15g}"
            cause = f'{str(columns[index][position])!r} could be {readings}; set decimal = "." or ","'
            raise cells.fault(position, chosen[index], cause)
    return table
