"""A replayed run's trace by generation, as a table and a plot."""

import re
from pathlib import Path
from textwrap import fill

import numpy as np
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hpcevo.export.destination import new_file
from hpcevo.replay import Replay


def _columns(replay: Replay) -> dict[str, np.ndarray]:
    """Without the values that the algorithm does not report."""
    evaluations, *observed = zip(*replay.history, strict=False)
    columns = {
        "generation": np.arange(1, len(evaluations) + 1),
        "evaluations": np.array(evaluations, np.int64),
    }
    for name, values in zip(replay.names[1:], observed, strict=False):
        if name == "best" or not np.isnan(values).all():
            columns[name] = np.array(values, np.float64)
    return columns


def print_trace(replay: Replay) -> None:
    columns = [
        [name, *(f"{value:.8g}" if isinstance(value, float) else str(value) for value in values.tolist())]
        for name, values in _columns(replay).items()
    ]
    widths = [max(map(len, column)) for column in columns]
    print(
        "\n".join("  ".join(map(str.rjust, row, widths, strict=True)) for row in zip(*columns, strict=True))
    )


def _figure(replay: Replay, columns: dict[str, np.ndarray]) -> Figure:
    """A panel for each value, since a population's mean may be many decades from its best."""
    _, _, *names = columns
    figure = Figure(figsize=(7, 1 + 1.7 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        values = np.where(np.abs(columns[name]) < 1e200, columns[name], np.nan)  # axes overflow beyond
        panel.plot(columns["generation"], values, color="#0072B2", marker="." if len(values) <= 100 else "")
        panel.set_ylabel(
            {"best": "best fitness", "mean": "mean fitness", "size": "mean size"}.get(name, name)
        )
        panel.grid(alpha=0.3)
        positive = values[values > 0]
        if len(positive) and not (values < 0).any() and positive.max() > 1000 * positive.min():
            panel.set_yscale("log")
    panels[-1].set_xlabel("generation")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.suptitle(fill(f"{replay.cell}, seed {replay.seed}", 80), fontsize=10, parse_math=False)
    return figure


def save_trace(replay: Replay, directory: Path) -> tuple[Path, Path]:
    """Write the table at full precision and the plot, and return their paths."""
    name = re.sub(r"[^\w.+]+", "-", replay.cell).encode()[:200].decode(errors="ignore")
    table, plot = (directory / f"{name}-seed-{replay.seed}.{ending}" for ending in ("csv", "svg"))
    columns = _columns(replay)
    with new_file(table) as file:
        pyarrow.csv.write_csv(pa.table(columns), file)
    with new_file(plot) as file:
        _figure(replay, columns).savefig(file, format="svg")
    return table, plot
