"""A table as a LaTeX tabular, in which all text stays text."""

import re
import textwrap
from collections.abc import Sequence

from hpcevo.report.tables import Entry, Table

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "*": "{*}"}  # bare, they would be read as part of the line break before them
    | {"±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "−": "$-$", "–": "--", "…": r"\dots{}"}
    | {"∞": r"$\infty$"}
)
_MINUS = re.compile(r"(?<![^\s(=≥])-(?=\d)")
_SHORTEST_HEADING = 14
"""A heading breaks at the width of its column, but at no fewer letters than this."""
# It shrinks a table to the line if the document has graphicx, and does nothing otherwise.
_FIT = r"{\providecommand{\resizebox}[3]{#3}\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{"


def _text(text: str) -> str:
    return _MINUS.sub("−", text).translate(_ESCAPES)


def _stacked(lines: Sequence[str], side: str, anchor: str) -> str:
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _entry(entry: Entry, side: str) -> str:
    text = _text(entry.text)
    if entry.verdict in ("better", "worse"):
        text = rf"\textbf{{{text}}}"
    mark = f"$^{{{entry.mark.replace('−', '-')}}}$" if entry.mark else ""
    return _stacked([text + mark, *(rf"{{\footnotesize {_text(note)}}}" for note in entry.notes)], side, "t")


def _heading(table: Table, place: int, side: str) -> str:
    width = max([_SHORTEST_HEADING, *(len(row[place].text) for row in table.rows)])
    lines = textwrap.wrap(table.header[place], width, break_long_words=False, break_on_hyphens=False)
    return _stacked([*map(_text, lines or [""])], side, "b")


def to_latex(table: Table) -> str:
    """It needs the package booktabs."""
    sides = "l" * table.keys + "r" * (len(table.header) - table.keys)
    header = [_heading(table, place, side) for place, side in enumerate(sides)]
    body = [[_entry(*each) for each in zip(row, sides, strict=True)] for row in table.rows]
    first, *rows = (" & ".join(row) + r" \\" for row in [header, *body])
    lines = [f"{_FIT}% {table.title}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule", first, r"\midrule"]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}}}", ""])
