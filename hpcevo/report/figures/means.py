"""Means with their intervals: as bars, along a swept parameter, and as the seeds accumulate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.summary import mean_intervals
from hpcevo.report import numbers
from hpcevo.report.figures.style import (
    LINE,
    MARKERS,
    VERDICT_COLOURS,
    line_style,
    literal,
    panel_grid,
    plottable,
    scale,
    text_width,
)
from hpcevo.report.groups import Sheet
from hpcevo.report.names import arrangement_name, value_text
from hpcevo.report.tables import measure_title

MOST_RUNNING = 4
# In brackets, or a minus would pass for part of the interval.
_MARKS = {verdict: f"({mark})" for verdict, mark in numbers.MARKS.items()}


def _estimates(results: Sequence[CellResult]) -> np.ndarray:
    """The means, lower bounds and upper bounds."""
    return plottable([result.summary.mean for result in results]).T


def draw_marks(axes: Axes, results: Sequence[CellResult], ends: np.ndarray, places: list[int]) -> None:
    """Each cell's verdict, and whether it is capped, after the end of its row."""
    for result, x, y in zip(results, ends, places, strict=True):
        mark = numbers.at_least(_MARKS.get(result.verdict or "", ""), result.summary.capped)
        if mark and np.isfinite(x):
            axes.text(x, y, f"\N{NO-BREAK SPACE}{mark}", va="center", size=6.5)


def _draw_bars(axes: Axes, results: list[CellResult], places: list[int], timed: bool) -> None:
    mean, low, high = _estimates(results)
    colours = [VERDICT_COLOURS[result.verdict or "baseline"] for result in results]
    if len(baselines := mean[[result.is_baseline for result in results]]) == 1:
        axes.axvline(baselines[0], color="#555555", linewidth=0.5, linestyle=":", zorder=0)
    axes.hlines(places, low, high, color="black", linewidth=0.7, zorder=2)
    axes.plot([*low, *high], places * 2, "|", color="black", markersize=3.5, markeredgewidth=0.7)
    if timed:
        corners = [
            [(0, y - 0.36), (x, y - 0.36), (x, y + 0.36), (0, y + 0.36)]
            for x, y in zip(mean, places, strict=True)
        ]
        axes.add_collection(PolyCollection(corners, facecolors=colours, edgecolors="#555555", linewidths=0.4))
    else:  # fitness has no zero for a bar to start from
        axes.scatter(mean, places, 20, colours, edgecolors="black", linewidths=0.5, zorder=3)
    draw_marks(axes, results, np.fmax(mean, high), places)


def cell_rows(sheet: Sheet, label: str) -> tuple[Figure, list[Axes]]:
    """Panels with a row for each of the sheet's labels, and a key to the verdicts' colours."""
    names = sheet.labels
    ticks = [
        literal(name, 44 if len(sheet.panels) == 1 else 18, 3 if len(sheet.panels) == 1 else 1)
        for name in names
    ]
    shown = {result.verdict for result in sheet.cells if result.comparison or result.is_baseline}
    legend = [
        Patch(facecolor=colour, edgecolor="#555555", lw=0.4, label=f"{verdict} {_MARKS.get(verdict, '')}")
        for verdict, colour in VERDICT_COLOURS.items()
        if verdict in shown and len(shown) > 1
    ]
    row = LINE * max(tick.count("\n") + 1 for tick in ticks) + 0.02
    figure, panels = panel_grid(
        sheet.title, list(sheet.panels), (label, ""), legend, row * len(names) + 0.1, text_width(ticks) + 0.15
    )
    panels[0].set_yticks(range(len(names)), ticks)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
        axes.yaxis.set_visible(axes.yaxis.get_tick_params()["labelleft"])  # unseen ticks are slow to draw
        axes.margins(x=0.15)
    return figure, panels


def bars(sheet: Sheet, analysis: Analysis) -> Figure:
    """Each panel's cells, one below another."""
    figure, panels = cell_rows(sheet, f"mean {measure_title(analysis, sheet.cells)}, with 95% interval")
    names, extent = sheet.labels, _estimates(sheet.cells)
    scale(panels[0], "x", [] if analysis.timed else extent, bins=3 if len(panels) > 2 else 5)
    for axes, cells in zip(panels, sheet.panels.values(), strict=True):
        _draw_bars(axes, list(cells.values()), [names.index(name) for name in cells], analysis.timed)
    if analysis.timed:
        panels[0].set_xlim(0, 1.25 * np.nanmax([1, *extent.flat]))
    return figure


def _axis_positions(axes: Axes, results: Sequence[CellResult], values: list[Any]) -> dict[CellResult, float]:
    if all(type(value) in (int, float) for value in values):
        scale(axes, "x", values, span=20)
        if len(set(values)) <= 5:
            axes.set_xticks(sorted(set(values)))
        return dict(zip(results, values, strict=True))
    names = list(dict.fromkeys(map(value_text, values)))
    room = int(axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi / len(names) / 0.06)
    axes.set_xticks(range(len(names)), [literal(name, max(4, room)) for name in names])
    axes.set_xlim(-0.5, len(names) - 0.5)
    return {result: names.index(value_text(value)) for result, value in zip(results, values, strict=True)}


def along_axis(
    title: str, axis: str, lines: Mapping[str, Mapping[str, list[CellResult]]], analysis: Analysis
) -> Figure:
    """`lines` has each panel's lines by label, and each line its cells at the values of the axis."""
    names = list(dict.fromkeys(name for panel in lines.values() for name in panel))
    styles: dict[str, dict] = {
        name: line_style(i) | {"marker": MARKERS[i % len(MARKERS)]} for i, name in enumerate(names)
    }
    results = [result for panel in lines.values() for line in panel.values() for result in line]
    legend = [Line2D([], [], label=literal(name, 100), **styles[name]) for name in names if len(names) > 1]
    if any(result.summary.capped for result in results):
        legend.append(
            Line2D([], [], label="capped mean", ls="", marker="o", ms=8, mfc="none", c="black", mew=0.5)
        )
    figure, panels = panel_grid(title, list(lines), (axis, f"mean {numbers.measure_name(analysis)}"), legend)
    scale(panels[0], "y", _estimates(results)[0], bins=5)
    positions = _axis_positions(
        panels[0], results, [analysis.manifest.parameter(r.cell, axis) for r in results]
    )
    for axes, panel in zip(panels, lines.values(), strict=True):
        for name, unordered in panel.items():
            line = sorted(unordered, key=positions.__getitem__)
            x, (mean, low, high) = np.array([positions[result] for result in line]), _estimates(line)
            axes.plot(x, mean, **styles[name])
            axes.vlines(x, low, high, color=styles[name]["color"], linewidth=0.7)
            capped = [result.summary.capped for result in line]
            axes.plot(x[capped], mean[capped], "o", ms=8, mfc="none", c=styles[name]["color"], mew=0.5)
    return figure


def _draw_running(axes: Axes, result: CellResult, index: int) -> np.ndarray:
    count = len(result.sample)
    seeds = np.unique(np.geomspace(min(20, max(2, count // 4)), count, 30).round().astype(int))
    mean, low, high = plottable([mean_intervals([result.sample], size)[0] for size in seeds]).T
    axes.fill_between(seeds, low, high, color=line_style(index)["color"], alpha=0.15, linewidth=0)
    axes.plot(seeds, mean, **line_style(index))
    return np.array([seeds, mean])


def running_means(sheet: Sheet, analysis: Analysis) -> Figure | None:
    """The cells that are furthest from a verdict, each beside its baseline; or else the best ones."""

    def doubt(result: CellResult) -> tuple[bool, float]:
        if test := result.comparison:
            return test.verdict != "undecided", -min(test.p_adjusted, test.p_equivalence_adjusted or 1)
        return True, (result.summary.mean.value or 0) * (-1 if result.maximize else 1)

    results = [result for result in sheet.cells if len(result.sample) > 2]
    chosen = sorted([result for result in results if result.baseline] or results, key=doubt)[:MOST_RUNNING]
    if not chosen:
        return None
    compared = chosen[0].baseline is not None
    names = {result: name for panel in sheet.panels.values() for name, result in panel.items()}
    titles = [arrangement_name(r.cell, analysis.manifest) if compared else names[r] for r in chosen]
    keys = ["baseline", "the panel's cell"] if compared else []
    legend = [Line2D([], [], label=key, **line_style(index)) for index, key in enumerate(keys)]
    figure, panels = panel_grid(
        sheet.title, titles, ("seeds", f"mean {numbers.measure_name(analysis)}"), legend, 1.8
    )
    seeds, means = np.hstack(
        [
            _draw_running(axes, each, int(each is result and compared))
            for axes, result in zip(panels, chosen, strict=True)
            for each in (result.baseline, result)
            if each and len(each.sample) > 2
        ]
    )
    scale(panels[0], "x", seeds, span=20, bins=3)
    scale(panels[0], "y", means, bins=5)
    return figure
