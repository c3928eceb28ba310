"""Run-time distributions: the share of targets that runs have reached, against evaluations."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hpcevo.report.figures.style import line_style, literal, panel_grid, scale

Curves = Mapping[int, np.ndarray]
"""Each line's shares, by its place among the labels. A line may end before the last step."""


def distributions(
    title: str, steps: np.ndarray, labels: Sequence[str], panels: Mapping[str, Curves]
) -> Figure:
    legend = [Line2D([], [], label=literal(name, 100), **line_style(at)) for at, name in enumerate(labels)]
    names = ("evaluations", "share of targets reached")
    figure, grid = panel_grid(title, list(panels), names, legend if len(legend) > 1 else ())
    drawn = [shares for curves in panels.values() for shares in curves.values()]
    for axes, curves in zip(grid, panels.values(), strict=True):
        for place, shares in curves.items():
            axes.plot(steps[: len(shares)], shares, drawstyle="steps-post", **line_style(place))
    # The axis starts just before anything is reached, which is seldom before a whole generation.
    first = min((int(np.argmax(shares > 0)) for shares in drawn if shares.any()), default=0)
    limits = steps[max(0, first - 3)], max(steps[len(shares) - 1] for shares in drawn)
    scale(grid[0], "x", limits, span=3, bins=3 if len(grid) > 2 else 6)
    grid[0].set(xlim=(limits[0], 1.5 * limits[1]), ylim=(0, 1.03), yticks=[0, 0.25, 0.5, 0.75, 1])
    grid[0].yaxis.set_major_formatter(PercentFormatter(1))
    return figure
