"""Tables in text, with cells separated by semicolons, tabs, commas or bars."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import check_size
from hpcevo.problems.tables.cells import Cells, to_columns, without_empty_rows
from hpcevo.problems.tables.header import HEAD_ROWS, Header, find_headers, only_header

# A file with one column gets the first, which says nothing about its decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 1 << 20


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # A cell is too long for this to be the separator, or has a fault that reading the body will name.
    with suppress(csv.Error):
        rows.extend(islice(_split(lines, separator), HEAD_ROWS))
    return rows


def _count_rows(path: Path, header: Header) -> int:
    """The lines below the header. It refuses a table past a limit as soon as it sees that."""
    feeds = returns = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 18), b""):
            feeds += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            returns += 0 if feeds else block.count(b"\r")
            rows = (feeds or returns) - header.row - block.endswith((b"\n", b"\r"))
            check_size(rows - 1, len(header.names))
    check_size(rows, len(header.names))
    return rows


def _regular_body(path: Path, header: Header, encoding: str, rows: int) -> list[pa.ChunkedArray] | None:
    """The columns, quickly, if every line is a row as long as the header."""
    names = [str(index) for index in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.OSFile(str(path)),
            pyarrow.csv.ReadOptions(
                skip_rows=header.row + 1, column_names=names, encoding=encoding, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=header.reading, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns if table.num_rows == rows else None


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    number, row = 0, []
    try:
        # An added empty line is an empty row, unless an open quotation mark has swallowed it.
        for row in _split(chain(lines, [""]), separator):
            number += 1
            yield row
    except csv.Error:
        raise InputError(f"row {number + 1}: a cell is too long; is a quotation mark left open?") from None
    if row:
        raise InputError(f"row {number}, column {len(row)}: a quotation mark is never closed")


def _read(path: Path, target: str | None, encoding: str) -> Cells:
    with path.open(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding) as file:
        lines = list(islice(io.StringIO(file.read(_HEAD_CHARACTERS)), 2 * HEAD_ROWS))
        if any("\0" in line for line in lines):
            raise UnicodeError
        header = only_header(find_headers({s: _head(lines, s) for s in _SEPARATORS}, target))
        rows = _count_rows(path, header)
        reader = _split(lines, header.reading)
        one_line_each = len(list(islice(reader, header.row + 1))) == reader.line_num
        columns = _regular_body(path, header, encoding, rows) if one_line_each else None
        if columns is None:
            file.seek(0)
            columns = to_columns(islice(_rows(file, header.reading), header.row + 1, None), len(header.names))
    return without_empty_rows(header.names, columns, header.row + 2, header.reading)


def read_text(path: Path, target: str | None, encoding: str) -> Cells:
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    try:
        return _read(path, target, encoding)
    except UnicodeError:
        fix = 'save it as "CSV UTF-8", or set its `encoding`, such as "cp1252" or "utf-16"'
        raise InputError(f"it is not {encoding} text; {fix}") from None
