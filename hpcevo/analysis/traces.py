"""Summarises stored traces: the best fitness so far against evaluations."""

from typing import NamedTuple

import numpy as np

from hpcevo.analysis.answers import Analysis, CellResult
from hpcevo.analysis.runs import losses
from hpcevo.store import Reader

MOST_RUNS = 200
"""Of each cell. More would not visibly move a median."""
_STEPS = 60


class Convergence(NamedTuple):
    evaluations: np.ndarray
    quartiles: np.ndarray
    """The lower quartile, the median and the upper quartile of the best fitness, at each of them."""


def convergence(
    evaluations: list[np.ndarray], best: list[np.ndarray], end: int, maximize: bool
) -> Convergence | None:
    """From each run's improvements. A run is worst before its first, and keeps its last after it ends."""
    starts = [int(each[0]) for each in evaluations if len(each)]
    if not starts:
        return None
    first, last = max(1, min(starts)), max(2, end)
    steps = np.unique(np.r_[np.geomspace(first, last, _STEPS), np.linspace(first, last, _STEPS)].round())
    reached = [
        np.r_[np.inf, losses(values, maximize)][np.searchsorted(counts, steps, side="right")]
        for counts, values in zip(evaluations, best, strict=True)
    ]
    quartiles = np.quantile(reached, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
    return Convergence(steps, -quartiles[::-1] if maximize else quartiles)


def _of_cell(reader: Reader, analysis: Analysis, result: CellResult) -> Convergence | None:
    block = reader.read_cell(result.index, ["trace_evaluations", "trace_best", "evaluations"])
    block = block.take(np.searchsorted(block["seed"], result.sample.prefix[:MOST_RUNS]))
    maximize = analysis.manifest.problems[result.cell.problem].maximize
    end = int(block["evaluations"].max(initial=0))
    return convergence(list(block["trace_evaluations"]), list(block["trace_best"]), end, maximize)


def read_convergence(reader: Reader, analysis: Analysis, results: list[CellResult]) -> dict[int, Convergence]:
    """By cell, for those of these cells that have traces. A failed run is worst at every budget."""
    return {result.index: curve for result in results if (curve := _of_cell(reader, analysis, result))}
