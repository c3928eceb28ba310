"""Writes report.html, which needs no other file, no network and no script."""

import sys
import warnings
from pathlib import Path

import jinja2
import matplotlib
import scipy
from matplotlib import style

from hpcevo import __version__
from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.records import cell_records
from hpcevo.report import details, effects, findings, numbers
from hpcevo.report.advice import seed_advice
from hpcevo.report.answer import answer
from hpcevo.report.exhibits import Papers
from hpcevo.report.figures.style import STYLE
from hpcevo.report.folder import Folder
from hpcevo.report.names import printable, some
from hpcevo.report.sections import Sections
from hpcevo.store import Reader

PAGE = "report.html"
MOST_ROWS = 1000
"""Of one table on the page. Its files have all."""
OPEN_FIGURES, OPEN_TABLES = 4, 8
"""Of one section. Its others are folded."""


def _render(
    reader: Reader, analysis: Analysis, folder: Folder, trust: bool, papers: Papers
) -> tuple[str, list[str]]:
    records = cell_records(analysis)
    maker = Sections(reader, analysis, folder, trust, papers)
    sections = maker.results(records)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hpcevo.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        analysis=analysis,
        manifest=analysis.manifest,
        algorithms=some(list(analysis.manifest.algorithms)),
        findings=findings,
        numbers=numbers,
        advice=seed_advice(analysis, reader.directory),
        cells_file=folder.records("cells", records),
        sections=sections,
        answer=answer(analysis, [sentence for section in sections for sentence in section.findings]),
        effects=effects.answer_figure(analysis, folder),
        effects_legend=effects.legend(analysis),
        provenance=maker.provenance(),
        omissions=maker.omissions,
        abridgement=maker.abridgement,
        most_rows=MOST_ROWS,
        open_figures=OPEN_FIGURES,
        open_tables=OPEN_TABLES,
        job=details.job_text(analysis.manifest),
        versions=f"hpcevo {__version__}, SciPy {scipy.__version__} and Matplotlib {matplotlib.__version__}",
    )
    return page, maker.omissions


def write_report(
    reader: Reader, analysis: Analysis, directory: Path, pdf: bool, trust: bool, papers: Papers
) -> Path:
    """Write PAGE to `directory`, and its figures and tables under report/. Returns the page's path.

    Only with `trust` does it import the code that the sweep names. What it leaves out goes to standard error.
    """
    folder = Folder(directory, pdf)
    with style.context(STYLE, after_reset=True), warnings.catch_warnings():
        if not pdf:  # an SVG keeps text as text, and the browser has a font for it
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        page, omissions = _render(reader, analysis, folder, trust, papers)
    folder.write(PAGE, page.encode(errors="replace"))
    for omission in omissions:
        print(f"hpcevo: {printable(omission)}", file=sys.stderr)
    return directory / PAGE
