"""Tsoy: how the population size of a genetic algorithm decides its best result, and the time of that."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpcevo.algorithms.base import Exhibit
from hpcevo.analysis.grouping import grouped
from hpcevo.analysis.intervals import mean_interval
from hpcevo.report.exhibits import Evidence
from hpcevo.report.figures.style import COLOURS, WIDTH, line_style, literal, plottable
from hpcevo.report.selection import thinned

MOST_PROBLEMS = 12
MOST_LINES = len(COLOURS)
"""In the figure and the findings. The table has all."""
MOST_RIVALS = 20


class Point(NamedTuple):
    """One cell's means."""

    size: int
    cell: int
    quality: float
    time: float
    fitness: np.ndarray
    """That of each run."""


@dataclass
class Curve:
    """Cells that differ in nothing but their population size."""

    problem: str
    setting: str
    """What tells it from the problem's other curves."""
    limit: str
    maximize: bool
    points: list[Point]
    """By ascending size."""
    rivals: list[int] = field(default_factory=list)
    """The other sizes that the runs cannot tell from the best."""

    @property
    def best(self) -> Point:
        """The one with the best mean. Among equals, the one that gets there in the fewest evaluations."""
        quality = (max if self.maximize else min)(point.quality for point in self.points)
        # Means of equal values may differ in the last bit.
        tied = [point for point in self.points if math.isclose(point.quality, quality, rel_tol=1e-12)]
        return min(tied, key=lambda point: point.time * point.size)


def _limit(parameters: dict[str, Any]) -> str:
    budget, generations = parameters["max_evaluations"], parameters["max_generations"]
    if budget is None:
        return f"{generations or 200:,} generations"
    return f"a budget of {budget:,} evaluations" + (
        f" and {generations:,} generations" if generations else ""
    )


def _points(evidence: Evidence) -> list[Point]:
    """Without the cells whose mean is not finite."""
    runs = evidence.runs[evidence.runs.status.isin(["solved", "limit"])]
    fitness, times = runs.best_fitness.to_numpy(), runs.best_generation.to_numpy()
    sizes = [parameters["population"] for parameters in evidence.cells.parameters]
    with np.errstate(all="ignore"):
        points = [
            Point(sizes[cell], cell, float(fitness[rows].mean()), float(times[rows].mean()), fitness[rows])
            for cell, rows in runs.groupby("cell").indices.items()
        ]
    return [point for point in points if math.isfinite(point.quality)]


def _curves(evidence: Evidence) -> list[Curve]:
    cells = evidence.cells[["problem", "slot", "generator", "parameters", "maximize"]].to_dict("records")
    settings = [cell["parameters"] | {"slot": cell["slot"], "generator": cell["generator"]} for cell in cells]
    curves = []
    for problem, points in grouped(_points(evidence), lambda point: cells[point.cell]["problem"]).items():
        own = [settings[point.cell] for point in points]
        varying = [
            key for key in own[0] if key != "population" and any(s.get(key) != own[0][key] for s in own)
        ]
        lines: dict[str, list[Point]] = {}
        for point in sorted(points, key=lambda point: point.size):
            name = ", ".join(f"{key} {settings[point.cell].get(key)}" for key in varying)
            lines.setdefault(name, []).append(point)
        for name, line in lines.items():
            if len(line) > 1:
                first = cells[line[0].cell]
                curves.append(Curve(str(problem), name, _limit(first["parameters"]), first["maximize"], line))
    return curves


def _find_rivals(evidence: Evidence, curves: list[Curve]) -> None:
    groups = []
    for curve in curves:
        best = curve.best
        groups.append([best.cell, *(point.cell for point in curve.points if point is not best)])
    sizes = {point.cell: point.size for curve in curves for point in curve.points}
    for curve, cells in zip(curves, evidence.rivals("best_fitness", groups), strict=True):
        curve.rivals = [sizes[cell] for cell in cells]


def _finding(curve: Curve) -> str:
    best = curve.best
    where = f"{curve.problem} ({curve.setting})" if curve.setting else curve.problem
    text = (
        f"{where}: for {curve.limit}, the best population size is {best.size:,}, with a mean best fitness of "
        f"{best.quality:.6g}, first reached in generation {best.time:.1f} on average."
    )
    if curve.rivals:
        text += f" These runs cannot tell its fitness from that of {_sizes(curve.rivals)}."
    return text


def _sizes(sizes: list[int]) -> str:
    more = f" and {len(sizes) - MOST_RIVALS:,} more" if len(sizes) > MOST_RIVALS else ""
    return "; ".join(f"{size:,}" for size in sizes[:MOST_RIVALS]) + more


def _figure(shown: dict[str, list[Curve]]) -> Figure:
    figure = Figure(figsize=(WIDTH, 1.9 * len(shown) + 0.2), layout="constrained")
    rows = figure.subplots(len(shown), 2, squeeze=False)
    for (problem, curves), (quality, time) in zip(shown.items(), rows, strict=True):
        for index, curve in enumerate(curves):
            style = line_style(index) | {"marker": "."}
            colour = style["color"]
            points = thinned(curve.points)
            sizes = [point.size for point in points]
            mean, low, high = plottable([mean_interval(point.fitness) for point in points]).T
            quality.plot(sizes, mean, label=literal(curve.setting, 50), **style)
            quality.fill_between(sizes, low, high, fc=colour, alpha=0.2)
            quality.plot(curve.best.size, curve.best.quality, "o", color=colour, mfc="none", ms=9)
            time.plot(sizes, [point.time for point in points], **style)
        better = "higher" if curves[0].maximize else "lower"
        for axes, label in (
            (quality, f"best fitness ({better} is better)"),
            (time, "generation of the best"),
        ):
            axes.set(xscale="log", xlabel="population size", ylabel=label, title=literal(problem, 45))
        if curves[0].setting:
            quality.legend(fontsize="small")
    return figure


def _table(curves: list[Curve]) -> pd.DataFrame:
    several = any(curve.setting for curve in curves)
    rows = [
        {
            "problem": curve.problem,
            **({"setting": curve.setting} if several else {}),
            "limit": curve.limit,
            "best population": curve.best.size,
            "mean best fitness": curve.best.quality,
            "mean generation of the best": curve.best.time,
            "not told apart from": _sizes(curve.rivals),
        }
        for curve in curves
    ]
    return pd.DataFrame(rows)


def population_exhibits(evidence: Evidence) -> list[Exhibit]:
    """Nothing unless two sizes have results."""
    curves = _curves(evidence)
    if not curves:
        return []
    _find_rivals(evidence, curves)
    problems = list(grouped(curves, lambda curve: curve.problem).items())
    shown = {problem: own[:MOST_LINES] for problem, own in problems[:MOST_PROBLEMS]}
    findings = [_finding(curve) for own in shown.values() for curve in own]
    if len(findings) < len(curves):
        findings.append(f"The figure shows {len(findings)} of {len(curves)} curves, and the table all.")
    return [Exhibit("population-size", "Population size", findings, _figure(shown), _table(curves))]
