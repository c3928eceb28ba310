"""A table as a LaTeX tabular, in which all text stays text."""

from hpcevo.report.tables import Entry, Table

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "*": "{*}"}  # bare, they would be read as part of the line break before them
    | {"±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "−": "$-$", "–": "--", "…": r"\dots{}"}
    | {"∞": r"$\infty$"}
)


def _entry(entry: Entry) -> str:
    text = entry.text.translate(_ESCAPES)
    if entry.verdict in ("better", "worse"):
        text = rf"\textbf{{{text}}}"
    mark = f"$^{{{entry.mark.replace('−', '-')}}}$" if entry.mark else ""
    return text + mark + (f" ({', '.join(entry.notes).translate(_ESCAPES)})" if entry.notes else "")


def to_latex(table: Table) -> str:
    """It needs the package booktabs."""
    rows = [" & ".join(map(_entry, row)) + r" \\" for row in [[*map(Entry, table.header)], *table.rows]]
    alignment = "l" * table.keys + "r" * (len(table.header) - table.keys)
    lines = [f"% {table.title}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", rows[0], r"\midrule"]
    return "\n".join([*lines, *rows[1:], r"\bottomrule", r"\end{tabular}", ""])
