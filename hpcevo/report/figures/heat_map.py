"""Slots by generators, coloured by how far each cell lies from its baseline."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.report import numbers
from hpcevo.report.figures.style import LETTER, LINE, WIDTH, literal, plottable, text_width
from hpcevo.report.groups import Group
from hpcevo.report.tables import measure_title

_SHADES = LinearSegmentedColormap.from_list("loss", ["#0072B2", "#F7F7F7", "#D55E00"], N=15)
_ROW = 0.36
_DOMINANCE_REACH = 0.5


def _loss(result: CellResult | None, analysis: Analysis) -> float:
    """How much worse than its baseline a cell is: ½ − A, log₂ of a ratio of costs, or else a difference."""
    if not (result and result.baseline):
        return 0.0 if result and result.summary.runs else math.nan
    if analysis.measure.is_dominance:
        share = result.comparison.effect.value if result.comparison else None
        return math.nan if share is None else 0.5 - share
    mean, baseline = result.summary.mean.value, result.baseline.summary.mean.value
    if mean is None or baseline is None:
        return math.nan
    if analysis.timed:
        return math.log2(mean / baseline) if mean > 0 < baseline else math.nan
    return baseline - mean if result.maximize else mean - baseline


def _reach(group: Group, losses: np.ndarray, analysis: Analysis) -> float:
    """The loss of the deepest shade. It is well above the noise, so that noise stays pale."""
    if analysis.measure.is_dominance:
        return _DOMINANCE_REACH
    if analysis.timed:
        return 2.0
    errors = plottable([result.summary.standard_error for result in group.cells])
    return float(np.nanmax([1e-300, *np.abs(losses).flat, *(8 * errors)]))


def _label(result: CellResult) -> str:
    estimate = result.summary.mean
    digits = min(7, numbers.interval_digits(estimate))
    mean = numbers.number(estimate.value, digits, estimate.low == estimate.high)
    mean = numbers.at_least(mean, result.summary.capped)
    if not result.comparison:
        return "\n".join([mean, *numbers.verdict_note(result)])
    effect = numbers.effect_text(result.comparison, bounds=False).split()[0]
    return f"{mean}\n{effect} ({numbers.MARKS.get(result.comparison.verdict, '?')})"


def _colour_key(axes: Axes, reach: float, analysis: Analysis) -> None:
    edges = np.linspace(-1, 1, _SHADES.N + 1)
    axes.pcolormesh(edges, [0, 1], [(edges[1:] + edges[:-1]) / 2], cmap=_SHADES, vmin=-1, vmax=1)
    if analysis.measure.is_dominance:
        axes.set_xticks([-1, -0.5, 0, 0.5, 1], ["A = 1, better", "0.75", "0.5", "0.25", "A = 0, worse"])
    elif analysis.timed:
        axes.set_xticks([-1, -0.5, 0, 0.5, 1], ["≤ ¼×, better", "½×", "1×", "2×", "≥ 4×, worse"])
    else:
        size = numbers.number(reach, 2) if reach > 1e-300 else "0"
        axes.set_xticks([-1, 0, 1], [f"better by {size}", "baseline", f"worse by {size}"])
    axes.set(yticks=[], frame_on=False)


def heat_map(group: Group, analysis: Analysis) -> Figure:
    generators = group.generators
    slots = [literal(slot, 24, 2) for slot in group.rows]
    cells = [[row.get(label) for label in generators] for row in group.rows.values()]
    left = text_width(slots) + 0.15
    column = min(1.3, max(0.75 if analysis.timed else 0.95, (WIDTH - left - 0.1) / len(generators)))
    heads = [literal(label, int(column / LETTER * 1.12), 3) for label in generators]
    top, bottom = 0.35 + LINE * max(head.count("\n") + 1 for head in heads), 0.5
    width, height = max(WIDTH, left + column * len(heads) + 0.1), top + _ROW * len(slots) + bottom
    figure = Figure((width, height))
    title = f"{group.title}: mean {measure_title(analysis, group.cells)}"
    figure.text(0.01, 1 - 0.06 / height, literal(title, 92), va="top", weight="bold")
    axes = figure.add_axes(
        (left / width, bottom / height, column * len(heads) / width, _ROW * len(slots) / height)
    )
    losses = plottable([[_loss(result, analysis) for result in row] for row in cells])
    reach = _reach(group, losses, analysis)
    axes.pcolormesh(losses / reach, cmap=_SHADES, vmin=-1, vmax=1, edgecolors="white", linewidth=1)
    for (y, x), loss in np.ndenumerate(losses):
        if result := cells[y][x]:
            weight = "bold" if result.verdict in ("better", "worse") else "normal"
            colour = "white" if abs(loss) > 0.8 * reach else "black"
            axes.text(
                x + 0.5, y + 0.5, _label(result), ha="center", va="center", size=7, weight=weight, c=colour
            )
    axes.set(ylim=(len(slots), 0), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xticks(np.arange(len(heads)) + 0.5, heads)
    axes.set_yticks(np.arange(len(slots)) + 0.5, slots)
    key = (max(0.7, left + column * len(heads) / 2 - 1.6) / width, 0.26 / height, 3.2 / width, 0.09 / height)
    _colour_key(figure.add_axes(key), reach, analysis)
    return figure
