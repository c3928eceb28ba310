"""Lays a table out for a terminal. One that cannot be made to fit continues below."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.text import Text

from hpcevo.report.tables import SPARE_HEADINGS, Entry, Table

GAP = 2
_NARROWEST_KEY = 6
_KEY_SHARE = 0.6
"""Of the width, for the names of a table that continues below."""
_STYLES = {"better": "bold blue", "worse": "bold dark_orange3", "header": "bold"}

Column = list[tuple[list[str], str]]
"""The lines and the style of each entry, all lines of one width."""


def wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        for piece in chop_cells(word, width):
            if lines[-1] and cell_len(f"{lines[-1]} {piece}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def _heading(text: str, width: int) -> list[str]:
    """It breaks only at a space or after an underscore, so it may stay wider."""
    lines = [""]
    for piece in re.split("(?<=[ _])", text.rstrip()):
        if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _blocks(table: Table, place: int, most: int, is_tight: bool) -> list[list[str]]:
    """The lines of the heading and of each entry. Only names wrap, at `most`."""
    blocks = []
    for entry in (row[place] for row in table.rows):
        if place < table.keys:  # indented, so that a long name does not pass for two rows
            first, *more = wrapped(entry.text, most)
            blocks.append([first, *(" " * GAP + line for line in more)])
        else:
            blocks.append([entry.text, *entry.notes])
    body = max((cell_len(line) for block in blocks for line in block), default=0)
    heading = _heading(table.header[place], body if is_tight else most)
    return [[piece for line in heading for piece in wrapped(line, max(most, body))], *blocks]


def _column(table: Table, place: int, most: int, is_tight: bool) -> Column:
    entries = [Entry(table.header[place], "header"), *(row[place] for row in table.rows)]
    is_key, marked = place < table.keys, any(entry.mark for entry in entries)
    blocks = []
    for entry, (first, *rest) in zip(entries, _blocks(table, place, most, is_tight), strict=True):
        if marked:
            first, rest = f"{first} {entry.mark:1}", [f"{line}  " for line in rest]
        blocks.append([first, *rest])
    width = max(cell_len(line) for block in blocks for line in block)

    def padded(line: str) -> str:
        space = " " * (width - cell_len(line))
        return line + space if is_key else space + line

    styles = [_STYLES.get(entry.verdict or "", "") for entry in entries]
    return [([*map(padded, block)], style) for block, style in zip(blocks, styles, strict=True)]


def _width(*columns: Column) -> int:
    return sum(cell_len(column[0][0][0]) + GAP for column in columns) - GAP


def _columns(table: Table, most: int, is_tight: bool) -> list[Column]:
    return [_column(table, place, most, is_tight) for place in range(len(table.header))]


def _without(table: Table, heading: str) -> Table:
    kept = [place for place, name in enumerate(table.header) if place < table.keys or name != heading]
    rows = [[row[place] for place in kept] for row in table.rows]
    return replace(table, header=[table.header[place] for place in kept], rows=rows)


def _fitted(table: Table, width: int) -> list[Column] | None:
    """Until it fits, headings break, then spare columns go, and at last long names wrap."""

    def attempts(table: Table) -> Iterator[list[Column]]:
        yield _columns(table, width, is_tight=False)
        yield _columns(table, width, is_tight=True)
        for heading in SPARE_HEADINGS:
            if heading in table.header[table.keys :]:
                table = _without(table, heading)
                yield _columns(table, width, is_tight=True)
        yield _columns(table, width // 3, is_tight=True)

    return next((columns for columns in attempts(table) if _width(*columns) <= width), None)


def fits(table: Table, width: int) -> bool:
    return _fitted(table, width) is not None


def _parts(table: Table, width: int) -> list[list[Column]]:
    """The columns in runs that fit the width, each starting with those that name the rows."""
    if columns := _fitted(table, width):
        return [columns]
    most = width // 3
    while most > _NARROWEST_KEY and _width(*_columns(table, most, True)[: table.keys]) > _KEY_SHARE * width:
        most -= GAP
    keys = _columns(table, most, is_tight=True)[: table.keys]
    columns = keys + _columns(table, width // 3, is_tight=False)[table.keys :]
    parts = [columns[: table.keys]]
    for column in columns[table.keys :]:
        if len(parts[-1]) > table.keys and _width(*parts[-1], column) > width:
            parts.append(columns[: table.keys])
        parts[-1].append(column)
    return parts


def _lines(columns: list[Column]) -> Iterator[Text]:
    blanks = [" " * _width(column) for column in columns]
    for place, row in enumerate(zip(*columns, strict=True)):
        blocks = [lines for lines, _ in row]
        if place == 0:  # headings stand on the rule
            depth = max(map(len, blocks))
            blocks = [[""] * (depth - len(lines)) + lines for lines in blocks]
        for texts in zip_longest(*blocks):
            pieces = zip(texts, blanks, row, strict=True)
            line = Text(" " * GAP).join(Text(text or blank, style) for text, blank, (_, style) in pieces)
            line.rstrip()
            yield line
        if place == 0:
            yield Text("─" * _width(*columns), "dim")


def table_lines(table: Table, width: int) -> Iterator[Text]:
    yield from (Text(line, "bold") for line in wrapped(table.title, width))
    for part in _parts(table, width):
        yield from _lines(part)
        yield Text()
