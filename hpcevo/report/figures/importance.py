"""Each factor's share of the variation, as bars."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hpcevo.report.figures.style import COLOURS, WIDTH, literal, text_width

_ROW = 0.2
_LOOKS = {"main": COLOURS[1], "pair": COLOURS[6], "other": "#D0D0D0", "seed": COLOURS[7]}


class Bar(NamedTuple):
    name: str
    kind: str
    share: float

    @property
    def text(self) -> str:
        return f"{self.share:.1%}"


def share_bars(title: str, bars: Sequence[Bar]) -> Figure:
    labels = [literal(bar.name, 50) for bar in bars]
    top, bottom = 0.32, 0.5
    total = top + _ROW * len(bars) + bottom
    figure = Figure((WIDTH, total))
    left = (text_width(labels) + 0.25) / WIDTH
    axes = figure.add_axes((left, bottom / total, 0.93 - left, 1 - (top + bottom) / total))
    drawn = axes.barh(
        range(len(bars)), [bar.share for bar in bars], 0.7, color=[_LOOKS[bar.kind] for bar in bars]
    )
    axes.bar_label(drawn, [bar.text for bar in bars], padding=3, fontsize=7)
    axes.set_yticks(range(len(bars)), labels, fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, 1), ylim=(len(bars) - 0.4, -0.6), xlabel="share of the variance of ranks")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.text(0.01, 1 - 0.06 / total, literal(title, 92), va="top", weight="bold")
    return figure
