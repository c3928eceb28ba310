"""Tables in Excel workbooks. A formula counts as the value that Excel last saved for it."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl

from hpcevo.core.errors import InputError, choose
from hpcevo.problems.limits import MAX_COLUMNS, check_limit
from hpcevo.problems.tables.cells import Table, to_columns, without_empty_rows
from hpcevo.problems.tables.header import HEAD_ROWS, find_headers, only_header

MAX_UNPACKED_BYTES = 200_000_000


def _exact(value: Any) -> str:
    """A cell as text. A number gets no decimal mark, so that it reads alike beside text with either one."""
    if not isinstance(value, float):
        return _shown(value)
    digits, _, exponent = f"{value:.16e}".partition("e")
    return f"{digits.replace('.', '')}e{int(exponent) - 16}"


def _shown(value: Any) -> str:
    return "" if value is None else str(value)


def _rows(sheet: Any, first: int = 1) -> Iterator[tuple]:
    sheet.reset_dimensions()  # some programs write wrong ones
    for row in sheet.iter_rows(min_row=first, values_only=True):
        width = len(row)
        while width and row[width - 1] is None:  # cells with a format but no value
            width -= 1
        check_limit(width, MAX_COLUMNS, "columns")
        yield row[:width]


def _read(book: Any, target: str | None, name: str | None) -> Table:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    titles = sheets if name is None else [choose(name, sheets, "sheet")]
    heads = {t: [list(map(_shown, row)) for row in islice(_rows(sheets[t]), HEAD_ROWS)] for t in titles}
    headers = find_headers(heads, target)
    if len(rivals := dict.fromkeys(h.reading for h in headers if h.above_numbers)) > 1:
        raise InputError(f"the sheets {', '.join(map(repr, rivals))} all have such a table; set `sheet`")
    header = only_header(headers)
    body = (list(map(_exact, row)) for row in _rows(sheets[header.reading], header.row + 2))
    cells = without_empty_rows(header.names, to_columns(body, len(header.names)), header.row + 2)
    return Table(cells.names, len(cells.rows), lambda: [cells])


def read_excel(path: Path, target: str | None, sheet: str | None) -> Table:
    try:
        with ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        check_limit(unpacked, MAX_UNPACKED_BYTES, "bytes in an unpacked workbook; save the table as CSV")
        # Its warnings are about styles and other parts that do not matter here.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            return _read(book, target, sheet)
    except InputError, OSError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(f"it is not a readable Excel workbook ({error})") from None
