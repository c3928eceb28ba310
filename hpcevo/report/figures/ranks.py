"""Mean ranks as a critical-difference diagram (Demšar 2006), whose bar follows the report's verdicts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hpcevo.report.figures.style import VERDICT_COLOURS, WIDTH, literal, text_width

_ROW, _TOP, _FOOT = 0.18, 0.7, 0.3
_BAR = 0.7
"""How far below the axis the bar is, in rows."""
_NAME_LETTERS = 20


class Ranked(NamedTuple):
    name: str
    mean_rank: float
    verdict: str
    """Against the reference, which itself has `reference`."""

    @property
    def differs(self) -> bool:
        return self.verdict in ("better", "worse")


def _label(level: Ranked) -> str:
    remark = f", {level.verdict}" if level.differs or level.verdict == "reference" else ""
    return f"{literal(level.name, _NAME_LETTERS)} ({level.mean_rank:.2f}{remark})"


def rank_diagram(title: str, levels: Sequence[Ranked]) -> Figure:
    """The better half is named on the left, and the worse half on the right."""
    levels = sorted(levels, key=lambda level: level.mean_rank)
    half = math.ceil(len(levels) / 2)
    rows = half + 1
    height = _TOP + _ROW * rows + _FOOT
    side = max(1.3, text_width(map(_label, levels)) + 0.2)
    figure = Figure((WIDTH, height))
    axes = figure.add_axes((side / WIDTH, _FOOT / height, 1 - 2 * side / WIDTH, _ROW * rows / height))
    first, last = math.floor(levels[0].mean_rank), math.ceil(levels[-1].mean_rank)
    if first == last:
        first, last = 1, len(levels)
    axes.set(xlim=(first, last), ylim=(rows, 0), yticks=[])
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.set_title("mean rank (lower is better)", pad=17, size=7.5)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    lines, colours, overhang = [], [], 0.02 * (last - first)
    for place, level in enumerate(levels):
        if place < half:
            row, end, text_at, align = place, first - overhang, first - 2 * overhang, "right"
        else:
            row, end, text_at, align = len(levels) - 1 - place, last + overhang, last + 2 * overhang, "left"
        lines.append([(level.mean_rank, 0), (level.mean_rank, row + 1.5), (end, row + 1.5)])
        colours.append(VERDICT_COLOURS[level.verdict] if level.differs else "black")
        weight = "bold" if level.differs else "normal"
        axes.text(text_at, row + 1.5, _label(level), ha=align, va="center", size=7, weight=weight)
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, clip_on=False), autolim=False)
    joined = [level.mean_rank for level in levels if not level.differs]
    key = "Every level is shown to differ from the reference."
    if len(joined) > 1:
        axes.plot(joined, [_BAR] * len(joined), "o-", color="black", linewidth=2, markersize=4, clip_on=False)
        key = "The bar's dots join the reference to the levels not shown to differ from it over all problems."
    figure.text(0.01, 1 - 0.06 / height, literal(title, 92), va="top", weight="bold")
    figure.text(0.5, 0.08 / height, key, ha="center", size=7)
    return figure
