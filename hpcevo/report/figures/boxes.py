"""The runs of each cell, as box plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.report.figures.means import cell_rows, draw_marks
from hpcevo.report.figures.style import VERDICT_COLOURS, plottable, scale
from hpcevo.report.groups import Sheet
from hpcevo.report.tables import measure_title

_HALF_HEIGHT = 0.32
_NEGLIGIBLE = 1e-100
"""Smaller values are drawn as 0, since the margin of a logarithmic axis would underflow."""
_WIDE = 20
"""Values that span this factor get a logarithmic axis."""


def _five_numbers(values: np.ndarray) -> np.ndarray:
    """The least, the quartiles and the greatest of the finite values."""
    values = plottable(values)
    values = np.where(np.abs(values) < _NEGLIGIBLE, 0, values)[np.isfinite(values)]
    return np.percentile(values, [0, 25, 50, 75, 100]) if len(values) else np.full(5, np.nan)


def _runs(sheet: Sheet, analysis: Analysis) -> tuple[str, dict[CellResult, np.ndarray]]:
    """What is drawn, and each cell's values. Under dominance, mostly unsolved runs show their fitness."""
    cells = sheet.cells
    is_solved = 2 * sum(r.summary.solved for r in cells) > sum(r.summary.runs for r in cells)
    if analysis.measure.is_dominance and analysis.timed and not is_solved:
        return "best fitness", {result: analysis.runs.best_fitness[result.sample.rows] for result in cells}
    label = measure_title(analysis, cells)
    if any(result.summary.capped for result in cells):
        label += ", with unsolved runs at the limit"
    return label, {result: result.sample.values for result in cells}


def _draw(axes: Axes, results: Sequence[CellResult], places: list[int], marks: np.ndarray) -> None:
    least, lower, median, upper, most = marks.T
    below, above = np.array(places) - _HALF_HEIGHT, np.array(places) + _HALF_HEIGHT
    corners = np.array([(lower, below), (upper, below), (upper, above), (lower, above)]).transpose(2, 0, 1)
    colours = [VERDICT_COLOURS[result.verdict or "baseline"] for result in results]
    axes.hlines(places, least, most, color="black", linewidth=0.6, zorder=1)
    axes.add_collection(PolyCollection([*corners], facecolors=colours, edgecolors="black", lw=0.5, zorder=2))
    axes.vlines(median, below, above, color="black", linewidth=1.3, zorder=3)
    draw_marks(axes, results, most, places)


def boxes(sheet: Sheet, analysis: Analysis) -> Figure | None:
    """A box spans the quartiles, and its whiskers all the runs."""
    label, values = _runs(sheet, analysis)
    marks = {result: _five_numbers(own) for result, own in values.items()}
    extent = np.array(list(marks.values()))
    if np.isnan(extent).all():
        return None
    figure, panels = cell_rows(sheet, f"{label}: median, quartiles and range")
    # An error that reaches exactly 0 runs off the end of a logarithmic axis, but a median must not.
    spanned = extent[extent != 0] if extent[:, 2].all() else extent
    scale(panels[0], "x", spanned, span=_WIDE, bins=3 if len(panels) > 2 else 5)
    names = sheet.labels
    for axes, cells in zip(panels, sheet.panels.values(), strict=True):
        results = list(cells.values())
        _draw(axes, results, [names.index(name) for name in cells], np.array([marks[r] for r in results]))
    return figure
