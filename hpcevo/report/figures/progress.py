"""How runs advance: the share that is solved, and the best fitness so far."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.traces import Convergence
from hpcevo.report import numbers
from hpcevo.report.figures.style import line_style, literal, panel_grid, plottable, scale
from hpcevo.report.groups import Sheet

MOST_BANDS = 3
"""More of them in one panel would hide each other."""
_STEPS = 100
_LEAD_IN = 0.8
"""Curves start at this share of the least cost, so that the first step shows."""


def _frame(
    sheet: Sheet, labels: tuple[str, str]
) -> tuple[Figure, list[Axes], list[tuple[Axes, CellResult, dict]]]:
    """A figure, its panels, and the panel and style of each line."""
    styles = {name: line_style(index) for index, name in enumerate(sheet.labels)}
    legend = [Line2D([], [], label=literal(name, 100), **style) for name, style in styles.items()]
    figure, panels = panel_grid(sheet.title, list(sheet.panels), labels, legend if len(legend) > 1 else ())
    lines = [
        (axes, result, styles[name])
        for axes, cells in zip(panels, sheet.panels.values(), strict=True)
        for name, result in cells.items()
        if result.sample
    ]
    return figure, panels, lines


def _cost_name(analysis: Analysis) -> str:
    """The column that the share solved is drawn against."""
    measure = analysis.measure
    if measure.timed:
        return measure.shown
    return "evaluations" if measure.is_dominance else "generations"


def _costs(analysis: Analysis, result: CellResult) -> np.ndarray:
    column = analysis.measure.values if analysis.timed else getattr(analysis.runs, _cost_name(analysis))
    return column[result.sample.rows]


def has_solved_shares(sheet: Sheet, analysis: Analysis) -> bool:
    """Not if no run is solved, nor if an algorithm always runs to its end and judges only then."""
    lengths = np.concatenate([_costs(analysis, result) for result in sheet.cells])
    return any(result.summary.solved for result in sheet.cells) and (analysis.timed or np.ptp(lengths) > 0)


def solved_shares(sheet: Sheet, analysis: Analysis) -> Figure:
    """Each line ends with its cell's longest run."""
    unit = numbers.unit_name(analysis) if analysis.timed else _cost_name(analysis)
    figure, panels, lines = _frame(sheet, (unit, "share of runs solved"))
    spent = np.concatenate([_costs(analysis, result) for result in sheet.cells])
    spent = spent[spent > 0] if spent.any() else np.ones(1)
    start = _LEAD_IN * spent.min()
    for axes, result, style in lines:
        costs = _costs(analysis, result)
        steps = np.geomspace(start, max(spent.min(), costs.max()), _STEPS)
        solved = np.searchsorted(np.sort(costs[result.sample.solved]), steps, side="right")
        axes.plot(steps, solved / len(costs), drawstyle="steps-post", **style)
    scale(panels[0], "x", [start, spent.max()], span=15, bins=3 if len(panels) > 2 else 5)
    panels[0].set(ylim=(0, 1.03), yticks=[0, 0.5, 1])
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def convergence(sheet: Sheet, curves: Mapping[int, Convergence]) -> Figure | None:
    """`curves` has them by cell."""
    if not any(result.index in curves for result in sheet.cells):
        return None
    figure, panels, lines = _frame(sheet, ("evaluations", "median best fitness"))
    drawn = [(axes, curves[result.index], style) for axes, result, style in lines if result.index in curves]
    evaluations = np.concatenate([curve.evaluations for _, curve, _ in drawn])
    medians = plottable(np.concatenate([curve.quartiles[1] for _, curve, _ in drawn]))
    scale(panels[0], "x", evaluations, bins=3 if len(panels) > 2 else 5)
    # An error that reaches exactly 0 runs off the foot of a logarithmic axis.
    scale(panels[0], "y", medians[medians != 0], bins=5)
    for axes, curve, style in drawn:
        low, median, high = plottable(curve.quartiles)
        axes.plot(curve.evaluations, median, **style)
        if len(sheet.labels) <= MOST_BANDS:
            axes.fill_between(curve.evaluations, low, high, color=style["color"], alpha=0.15, linewidth=0)
    return figure
