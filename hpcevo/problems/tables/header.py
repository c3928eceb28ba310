"""Finds a table's header below any titles, and the columns that a job asks for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcevo.core.errors import InputError, choose, within
from hpcevo.problems.limits import check_size
from hpcevo.problems.tables.cells import Cells, Table, is_filled
from hpcevo.problems.tables.spaces import SEPARATE

HEAD_ROWS = 200
"""The header must be among this many first rows."""
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’ ]*(?:[eE][-+]?\d+)?")
_EXPONENT = re.compile(r"(?<=[\d.])[eE](?=[-+]?\d)")
_MISSING = re.compile(r"\b(?:(?i:nan|inf|infinity|n/a)|NA)\b|#[A-Z/0]+[!?]|^[-?]+$")
"""What programs, spreadsheets and people write in place of a number."""


class Header(NamedTuple):
    reading: str
    """The separator or sheet that it was found with."""
    row: int
    """Counted from 0."""
    names: list[str]
    above_numbers: bool
    """Whether a number follows in the target's column."""


def tidy(name: str) -> str:
    """A name as it looks, whatever its spaces, line breaks and encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _width(header: Header) -> int:
    return sum(map(bool, header.names))


def _is_data(text: str) -> bool:
    """Whether it is a number, a date, a missing value or a row of those: digits, and no word."""
    text = _MISSING.sub("0", _EXPONENT.sub("", text))
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _holds_data(names: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row has values alone. Above an index, pandas leaves a gap, and may number the columns."""
    if not names[0] and below and below[0] and names[1:] == [str(i) for i in range(len(names) - 1)]:
        return False
    return all(_is_data(name) for name in names if name)


def _headers(reading: str, head: Sequence[Sequence[str]], target: str | None) -> list[Header]:
    """The rows of names that hold the target, or without one, any text."""
    rows = [(index, names) for index, row in enumerate(head) if any(names := [tidy(cell) for cell in row])]
    found = []
    data_widths = set()
    for (index, names), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
        if _holds_data(names, below):
            if all(_NUMBER.fullmatch(name) for name in names if name):
                data_widths.add(len(names))
            continue
        if target is not None:
            places = [i for i, name in enumerate(names) if name.casefold() == target]
        elif len(names) in data_widths:  # text among the numbers, which would hide those above it
            places = []
        else:
            places = [i for i, name in enumerate(names) if name and not _NUMBER.fullmatch(name)]
        if places:
            above_numbers = any(i < len(below) and _NUMBER.fullmatch(below[i]) for i in places)
            found.append(Header(reading, index, names, above_numbers))
    return found


def _explain_absence(target: str, headers: Sequence[Header]) -> None:
    """Raise InputError with the reason why none of these rows, likeliest first, has the target."""
    likeliest = headers[0]
    check_size(0, len(likeliest.names))
    if _width(likeliest) == 1 or not likeliest.above_numbers:
        for header in sorted(headers, key=lambda header: -header.row):
            if _width(header) == 1 and f" {tidy(target).casefold()} " in _words(header):
                raise InputError(f"target: in row {header.row + 1}: {SEPARATE}")
    with within(f"target: in row {likeliest.row + 1}"):
        choose(target, filter(None, likeliest.names), "column")


def _words(header: Header) -> str:
    """Its text without quotation marks, with a space before and after each word."""
    return f" {''.join(header.names)} ".replace('"', "").casefold()


def find_headers(heads: Mapping[str, Sequence[Sequence[str]]], target: str | None) -> list[Header]:
    """The rows that could be the header, likeliest first, given the first rows of each reading of a file."""
    wanted = target and tidy(target).casefold()
    found = [header for reading, head in heads.items() for header in _headers(reading, head, wanted)]
    if found:
        return sorted(found, key=lambda header: (not header.above_numbers, -_width(header)))
    if target is not None:
        _explain_absence(target, find_headers(heads, None))
    raise InputError(
        f"none of the first {HEAD_ROWS} rows is a header that names the columns;"
        " add one above the numbers, with a letter in at least one name"
    )


def only_header(headers: Sequence[Header]) -> Header:
    """The likeliest, unless there seem to be two tables."""
    best = headers[0]
    for other in headers:
        if other.above_numbers and other.reading == best.reading and other.row != best.row:
            rows = sorted((best.row + 1, other.row + 1))
            raise InputError(f"rows {rows[0]} and {rows[1]} both look like the header; keep one table in it")
    return best


def _find(names: Sequence[str], wanted: str) -> int:
    name = choose(tidy(wanted), filter(None, names), "column")
    places = [i for i, other in enumerate(names) if other == tidy(wanted)]
    places = places or [i for i, other in enumerate(names) if other.casefold() == name.casefold()]
    if len(places) > 1:
        raise InputError(f"columns {places[0] + 1} and {places[1] + 1} of the header are both {wanted!r:.60}")
    return places[0]


def _counts_rows(table: Table) -> bool:
    """Whether the first column is the row numbers that pandas and R write."""
    starts = [0, 1]
    for cells in table.batches():
        texts = cells.columns[0].to_pylist()
        ranges = [range(start, start + len(texts)) for start in starts]
        starts = [numbers.stop for numbers in ranges if texts == list(map(str, numbers))]
        if not starts:
            return False
    return True


def _check_empty(cells: Cells, unnamed: Sequence[int]) -> None:
    for index in unnamed:
        filled = is_filled(cells.columns[index])
        if filled.any():
            raise cells.fault(
                filled.argmax(), index, "this column has no name; name it, or list the `inputs`"
            )


def _all_columns(table: Table) -> list[int]:
    unnamed = [index for index, name in enumerate(table.names) if not name]
    if 0 in unnamed and _counts_rows(table):
        unnamed.remove(0)
    if unnamed:
        for cells in table.batches():
            _check_empty(cells, unnamed)
    return [_find(table.names, name) for name in table.names if name]


def choose_columns(table: Table, target: str | None, inputs: Sequence[str] | None) -> list[int]:
    """The places of the target and then the inputs."""
    if target is None:
        target, *others = [table.names[index] for index in _all_columns(table)]
        if others:
            raise InputError(f"say which column to take: {', '.join([target, *others]):.300}")
    with within("target"):
        first = _find(table.names, target)
    if inputs is None:
        return [first, *(index for index in _all_columns(table) if index != first)]
    chosen = [first]
    with within("inputs"):
        for name in inputs:
            if (index := _find(table.names, name)) in chosen:
                raise InputError(f"{name!r} is {'the target' if index == first else 'listed twice'}")
            chosen.append(index)
    return chosen
