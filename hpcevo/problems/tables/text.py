"""Tables in text, with cells separated by semicolons, tabs, commas or bars."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import check_size
from hpcevo.problems.tables.cells import Cells, Table, to_columns, without_empty_rows
from hpcevo.problems.tables.header import HEAD_ROWS, Header, find_headers, only_header

# A file with one column gets the first, which says nothing about its decimal mark.
_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 1 << 20
# A batch is small beside a large table, yet long enough for the work on each column to outweigh its calls.
_LEAST_BLOCK_BYTES = 1 << 20
_BLOCK_BYTES_A_COLUMN = 1 << 11
_BATCH_CELLS = 100_000
_LEAST_BATCH_ROWS = 500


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


class _IrregularError(Exception):
    """Not every line is a row as long as the header."""


def _regular_batches(path: Path, header: Header, encoding: str, rows: int) -> Iterator[Cells]:
    """The quick way to read, which may raise _IrregularError at any point."""
    names = [str(index) for index in range(len(header.names))]
    first = header.row + 2
    end = first + rows
    block_bytes = max(_LEAST_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * len(names))
    try:
        with pyarrow.csv.open_csv(
            pa.OSFile(str(path)),
            pyarrow.csv.ReadOptions(
                skip_rows=header.row + 1,
                column_names=names,
                encoding=encoding,
                use_threads=False,
                block_size=block_bytes,
            ),
            pyarrow.csv.ParseOptions(delimiter=header.reading, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ) as reader:
            for batch in reader:
                if first + batch.num_rows > end:
                    raise _IrregularError
                columns = pa.Table.from_batches([batch]).columns
                yield without_empty_rows(header.names, columns, first, header.reading)
                first += batch.num_rows
    except pa.ArrowInvalid:
        raise _IrregularError from None
    if first != end:
        raise _IrregularError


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


def _any_batches(file: TextIO, header: Header) -> Iterator[Cells]:
    file.seek(0)
    body = islice(_rows(file, header.reading), header.row + 1, None)
    rows_at_once = max(_LEAST_BATCH_ROWS, _BATCH_CELLS // len(header.names))
    first = header.row + 2
    for batch in batched(body, rows_at_once, strict=False):
        columns = to_columns(batch, len(header.names))
        yield without_empty_rows(header.names, columns, first, header.reading, first == header.row + 2)
        first += len(batch)


def _read[T](path: Path, target: str | None, encoding: str, take: Callable[[Table], T]) -> T:
    with path.open(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding) as file:
        lines = list(islice(io.StringIO(file.read(_HEAD_CHARACTERS)), 2 * HEAD_ROWS))
        if any("\0" in line for line in lines):
            raise UnicodeError
        header = only_header(find_headers({s: _head(lines, s) for s in _SEPARATORS}, target))
        rows = _count_rows(path, header)
        reader = _split(lines, header.reading)
        one_line_each = len(list(islice(reader, header.row + 1))) == reader.line_num
        if one_line_each:
            batches = partial(_regular_batches, path, header, encoding, rows)
            with suppress(_IrregularError):
                return take(Table(header.names, max(rows, 0), batches, header.reading))
        file.seek(0)
        rows = sum(1 for _ in file) - header.row - 1  # the first count misses mixed line endings
        check_size(rows, len(header.names))
        return take(Table(header.names, rows, partial(_any_batches, file, header), header.reading))


def read_text[T](path: Path, target: str | None, encoding: str, take: Callable[[Table], T]) -> T:
    """`take` is called anew if the table turns out to need a slower reader."""
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    try:
        return _read(path, target, encoding, take)
    except UnicodeError:
        fix = 'save it as "CSV UTF-8", or set its `encoding`, such as "cp1252" or "utf-16"'
        raise InputError(f"it is not {encoding} text; {fix}") from None
