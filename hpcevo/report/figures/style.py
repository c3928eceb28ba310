"""What all figures share. Margins are set by hand, because Matplotlib's own layout draws a figure twice."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from hpcevo.report.names import printable

WIDTH = 7.0
"""In inches, like all lengths here."""
LETTER = 0.066
LINE = 0.15
# Okabe and Ito's colours, with a dark grey in the place of their faint yellow.
COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
_DASHES = (
    (),
    (5, 1.5),
    (1, 1),
    (5, 1, 1, 1),
    (2.5, 1),
    (8, 1.5, 1, 1.5, 1, 1.5),
    (2.5, 2.5),
    (8, 1),
    (1, 2.5),
)
MARKERS = "osD^vP<X>*h"
VERDICT_COLOURS = {
    "baseline": "#808080",
    "better": "#0072B2",
    "worse": "#D55E00",
    "equivalent": "#D0D0D0",
    "undecided": "#FFFFFF",
}
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
    "axes.prop_cycle": f"cycler(color={[*COLOURS[1:], COLOURS[0]]})",
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hpcevo",
    "pdf.fonttype": 42,
}


def literal(text: str, width: int = 200, lines: int = 1) -> str:
    """A user's text, kept out of mathtext, and cut to `lines` of `width` characters."""
    pieces = textwrap.wrap(printable(text), width)
    if len(pieces) > lines:
        rest = " ".join(pieces[lines - 1 :]) if lines > 1 else printable(text)
        pieces[lines - 1 :] = [
            f"{rest[: width // 2]}…{rest[width // 2 + 1 - width :]}" if len(rest) > width else rest
        ]
    return "\n".join(pieces).replace("$", r"\$")


def text_width(labels: Iterable[str]) -> float:
    return LETTER * max((len(line) for label in labels for line in label.split("\n")), default=0)


def line_style(index: int) -> dict[str, Any]:
    """A colour and a dash pattern, which no two of the first 72 lines share."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": (0, _DASHES[index % len(_DASHES)])}


def _tick(value: float, _: object = None) -> str:
    text = f"{value:,.10g}" if value == 0 or 1e-3 <= abs(value) < 1e5 else f"{value:.7e}"
    mantissa, _, exponent = text.partition("e")
    return (f"{float(mantissa):.8g}e{int(exponent)}" if exponent else text).replace("-", "−")


def scale(axes: Axes, direction: str, values: Any, span: float = 100, bins: int = 4) -> None:
    """Make an axis logarithmic if its values are positive and differ by the factor `span`."""
    axis: Axis = getattr(axes, f"{direction}axis")
    finite = np.array(values, float)
    finite = finite[np.isfinite(finite)]
    if len(finite) and 0 < finite.min() <= finite.max() / span:
        axes.set(**{f"{direction}scale": "log"})
        decades = math.log10(finite.max()) - math.log10(finite.min())
        subs = (1, 2, 5) if decades < 1.5 else (1, 3) if decades < 2 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=bins + 1 if decades >= 2 else 9))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ticker.FuncFormatter(_tick))


def plottable(values: Any) -> np.ndarray:
    """The values as floats, with NaN for those that are missing or would overflow an axis's arithmetic."""
    array = np.array(values, float)
    return np.where(np.abs(array) < 1e200, array, np.nan)


def _legend_shape(labels: Sequence[str]) -> tuple[int, int]:
    rows = math.ceil(len(labels) / max(1, int(WIDTH / (text_width(labels) + 0.6))))
    return rows, math.ceil(len(labels) / max(rows, 1))


def panel_grid(
    title: str,
    names: Sequence[str],
    labels: tuple[str, str],
    legend: Sequence[Artist] = (),
    height: float | None = None,
    left: float = 0.8,
) -> tuple[Figure, list[Axes]]:
    """A panel for each name, all on the same scales, with the axes' `labels` and a legend below."""
    rows = math.ceil(len(names) / 4)
    columns = math.ceil(len(names) / rows)
    height = height or (2.2, 2.0, 1.7, 1.7 if rows == 1 else 1.3)[columns - 1]
    keys = [str(handle.get_label()) for handle in legend]
    legend_rows, legend_columns = _legend_shape(keys)
    titles = [literal(name, int((WIDTH - left) / columns / LETTER) - 1, 3) for name in names]
    heads = LINE * max(len(title.splitlines()) for title in titles)
    top, gap, bottom = 0.32 + heads, 0.17 + heads, 0.58 + 0.17 * legend_rows if legend else 0.5
    total = top + rows * height + (rows - 1) * gap + bottom
    figure = Figure((WIDTH, total))
    margins = {"left": left / WIDTH, "right": 0.975, "top": 1 - top / total, "bottom": bottom / total}
    grid = figure.add_gridspec(rows, columns, hspace=gap / height, wspace=0.14, **margins)
    panels: list[Axes] = []
    for place, head in enumerate(titles):
        first = panels[0] if panels else None
        panels.append(figure.add_subplot(grid[place], sharex=first, sharey=first))
        panels[-1].set_title(head)
        for axis in (panels[-1].xaxis, panels[-1].yaxis):
            axis.set_label_coords(0, 0)  # or Matplotlib measures every tick to place an empty label
        panels[-1].tick_params(labelleft=place % columns == 0, labelbottom=place + columns >= len(names))
    figure.text(0.01, 1 - 0.06 / total, literal(title, 92), va="top", weight="bold")
    figure.text((left / WIDTH + 0.975) / 2, (bottom - 0.38) / total, literal(labels[0], 100), ha="center")
    middle = (margins["top"] + margins["bottom"]) / 2
    figure.text(0.01, middle, literal(labels[1]), rotation=90, va="center")
    if legend:
        figure.legend(
            legend, keys, loc="lower center", ncols=legend_columns, handlelength=2.8, borderaxespad=0.1
        )
    return figure, panels
