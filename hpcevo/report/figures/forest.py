"""Effects with their intervals, one below another: a forest plot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from hpcevo.analysis.answers import Analysis
from hpcevo.analysis.comparison import Comparison
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.suites import NO_EFFECT
from hpcevo.report import numbers
from hpcevo.report.figures.style import VERDICT_COLOURS, WIDTH, literal, plottable, scale, text_width

_ROW, _FOOT, _TOP = 0.17, 0.55, 0.3
_NAME_LETTERS = 38
_VERDICT_WIDTH = 0.7
_NARROWEST = 1.8
_WIDE_RATIOS = 4
"""Ratios that span this factor get a logarithmic axis."""


class Effect(NamedTuple):
    heading: str
    """Effects with the same one are listed under it."""
    name: str
    test: Comparison
    is_pool: bool
    problem: str | None


def _scale_of(effect: Effect) -> tuple[str, str | None]:
    """Effects share an axis if this is the same. A difference has its problem's units."""
    return effect.test.basis, effect.problem if effect.test.basis == "difference" else None


def _axis_label(effect: Effect, analysis: Analysis) -> str:
    unit = numbers.unit_name(analysis)
    return {
        "dominance": "A, the chance of beating the reference (higher is better)",
        "ratio": f"{unit} as a multiple of the reference's (lower is better)",
        "difference": f"difference in mean {unit} on {effect.problem}",
        "success": "difference in the share solved (higher is better)",
        "wins": "paired runs won less those lost (higher is better)",
    }[effect.test.basis]


def _band(basis: str, analysis: Analysis) -> list[float]:
    """The ends of the margin of equivalence, if it is on this scale."""
    margin = analysis.margin
    own = ["dominance"] if analysis.measure.is_dominance else ["ratio", "difference"]
    if not margin or basis not in own:
        return []
    return [NO_EFFECT[basis] - margin, NO_EFFECT[basis] + margin]


def _set_scale(axes: Axes, basis: str, values: np.ndarray) -> None:
    values = values[np.isfinite(values)]
    if basis == "ratio":
        values = values[values > 0]
    scale(axes, "x", values if basis == "ratio" else [], span=_WIDE_RATIOS, bins=5)
    axes.xaxis.set_minor_locator(NullLocator())
    if basis == "ratio":
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    elif basis in ("success", "wins"):
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    low, high = values.min(), values.max()
    if axes.get_xscale() == "log":
        axes.set_xlim(low / 1.1, high * 1.1)
    else:
        room = 0.05 * (high - low or 1)
        axes.set_xlim(low - room, high + room)


def _draw(axes: Axes, effects: Sequence[Effect], places: list[int], analysis: Analysis) -> None:
    basis, rows = effects[0].test.basis, np.array(places)
    value, low, high = plottable([effect.test.effect for effect in effects]).T
    band = _band(basis, analysis)
    _set_scale(axes, basis, np.array([*value, *low, *high, NO_EFFECT[basis], *band]))
    if band:
        axes.axvspan(*band, color="#EEEEEE", linewidth=0, zorder=0)
    axes.axvline(NO_EFFECT[basis], color="#555555", linewidth=0.6, zorder=1)
    axes.hlines(rows, low, high, color="black", linewidth=0.8, zorder=2)
    for marker, area, is_pool in (("o", 16, False), ("D", 26, True)):
        own = [place for place, effect in enumerate(effects) if effect.is_pool == is_pool]
        colours = [VERDICT_COLOURS[effects[place].test.verdict] for place in own]
        axes.scatter(value[own], rows[own], area, colours, marker=marker, ec="black", lw=0.5, zorder=3)
    axes.set_xlabel(literal(_axis_label(effects[0], analysis), 70), size=7.5)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _lines(effects: Sequence[Effect]) -> list[str | Effect]:
    lines: list[str | Effect] = []
    for heading, own in grouped(effects, lambda effect: effect.heading).items():
        lines += [heading, *own] if heading else own
    return lines


def forest(title: str, effects: Sequence[Effect], analysis: Analysis) -> Figure:
    """Each effect's name, its mark and interval, the same in figures, and its verdict."""
    panels = [_lines(own) for own in grouped(effects, _scale_of).values()]
    height = _TOP + sum(_ROW * len(lines) + _FOOT for lines in panels)
    figure = Figure((WIDTH, height))
    figure.text(0.01, 1 - 0.06 / height, literal(title, 92), va="top", weight="bold")
    names = [literal(text, _NAME_LETTERS) for effect in effects for text in (effect.heading, effect.name)]
    left = max(1.1, 0.3 + text_width(names))
    sizes = text_width(numbers.effect_text(effect.test) for effect in effects)
    width = max(_NARROWEST, WIDTH - left - sizes - _VERDICT_WIDTH - 0.15)
    top = height - _TOP

    def write(x: float, place: int, text: str, is_bold: bool = False, align: str = "left") -> None:
        y, weight = top - _ROW * (place + 0.5), "bold" if is_bold else "normal"
        figure.text(x / WIDTH, y / height, text, va="center", size=7, weight=weight, ha=align)

    for lines in panels:
        own = {place: line for place, line in enumerate(lines) if isinstance(line, Effect)}
        depth = _ROW * len(lines)
        axes = figure.add_axes((left / WIDTH, (top - depth) / height, width / WIDTH, depth / height))
        _draw(axes, list(own.values()), list(own), analysis)
        axes.set_ylim(len(lines) - 0.5, -0.5)
        for place, line in enumerate(lines):
            if isinstance(line, str):
                write(0.07, place, literal(line, _NAME_LETTERS), is_bold=True)
            else:
                write(0.18, place, literal(line.name, _NAME_LETTERS))
                write(WIDTH - _VERDICT_WIDTH - 0.1, place, numbers.effect_text(line.test), align="right")
                write(WIDTH - _VERDICT_WIDTH, place, line.test.verdict, line.test.differs)
        top -= depth + _FOOT
    return figure
