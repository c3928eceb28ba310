"""Tables as LaTeX."""

import shutil
import subprocess

import pytest

from hpcevo.report.latex import to_latex
from hpcevo.report.tables import Entry, Table

NAME = r"[x] *$\frac$ & 5%_#{~^<|`"
WIDE = Table(
    "wide",
    "A title with χ² and a }",
    [NAME, *["effect (95% interval)"] * 6, ""],
    [[Entry(NAME), *[Entry("-0.5 (-1e-9 to ≥2×)", "worse", ["[3] failed", "*"])] * 6, Entry("")]] * 2,
)


def test_signs_are_minuses_and_exponents_and_names_keep_their_hyphens():
    table = Table("t", "t", ["name", "value"], [[Entry("bbob-10"), Entry("-0.5 (-1e-9 to 2)")]])
    assert r"bbob-10 & $-$0.5 ($-$1e-9 to 2) \\" in to_latex(table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(("packages", "overflows"), [("booktabs", True), ("booktabs,graphicx", False)])
def test_a_table_compiles_and_shrinks_to_the_line_where_it_can(tmp_path, packages, overflows):
    (tmp_path / "table.tex").write_text(to_latex(WIDE))
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}"
    (tmp_path / "paper.tex").write_text(start + r"\begin{document}\noindent\input{table}\end{document}")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, text=True)
    assert ("Overfull" in log) == overflows
