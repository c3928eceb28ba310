"""The targets and the budget of each problem, which all of its cells share."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hpcevo.analysis.prefixes import counted_runs
from hpcevo.analysis.runs import FAILED, SOLVED, losses
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest, ProblemInfo
from hpcevo.store import Block, Reader

PRECISIONS = np.array([10.0 ** (fifths / 5) for fifths in range(10, -41, -1)])
"""COCO's targets, as distances from the optimum: five in each decade from 1e2 to 1e-8."""
TARGETS = len(PRECISIONS)
SAMPLED_RUNS = 20_000
"""Targets that come from a sweep's data come from about this many runs: the first seeds of each cell."""


class Targets(NamedTuple):
    """What the runs of one problem are measured against."""

    maximize: bool
    optimum: float | None
    """None if the targets come from the sweep's data."""
    gaps: np.ndarray
    """Each target as `gap` gives it, from the easiest to the hardest."""
    budget: int
    """The evaluations of the longest run."""

    def gap(self, fitness: np.ndarray) -> np.ndarray:
        """The distance from the optimum, or without one the fitness, turned so that less is better."""
        return losses(fitness - (self.optimum or 0.0), self.maximize)

    def reached(self, fitness: np.ndarray) -> np.ndarray:
        """How many of the targets each value reaches."""
        return np.searchsorted(-self.gaps, -self.gap(fitness), side="right")

    @property
    def fitness(self) -> np.ndarray:
        """Each target in the problem's own units."""
        return (self.optimum or 0.0) + (-self.gaps if self.maximize else self.gaps)


class Points(NamedTuple):
    """Each run's improvements and then its result, run after run. Algorithms need not report the former."""

    run: np.ndarray
    """The run's row in its block."""
    evaluations: np.ndarray
    fitness: np.ndarray
    """NaN for a failed run."""


def has_traces(manifest: Manifest) -> bool:
    return "trace_best" in manifest.columns


def traced_blocks(reader: Reader) -> Iterator[tuple[slice, Block]]:
    """Every run with its trace. Each block comes with its place among the reader's runs."""
    start = 0
    for block in reader.blocks(["evaluations", "best_fitness", "trace_evaluations", "trace_best"]):
        yield slice(start, start + len(block)), block
        start += len(block)


def points_of(block: Block) -> Points:
    offsets = block["trace_best"].offsets
    run = np.arange(len(block)).repeat(np.diff(offsets) + 1)
    evaluations = np.insert(block["trace_evaluations"].values, offsets[1:], block["evaluations"])
    fitness = np.insert(block["trace_best"].values, offsets[1:], block["best_fitness"])
    fitness[(block["status"] == FAILED)[run]] = np.nan
    return Points(run, np.maximum(evaluations, 1), fitness)


def problem_numbers(manifest: Manifest) -> np.ndarray:
    """For each cell, the place of its problem among the manifest's."""
    places = {label: place for place, label in enumerate(manifest.problems)}
    return np.array([places[cell.problem] for cell in manifest.cells], int)


def stretches(keys: np.ndarray) -> Iterator[tuple[int, slice]]:
    """Each stretch of equal keys, after its key."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(keys)]):
        yield int(keys[start]), slice(start, stop)


def _sampled_fitness(reader: Reader, sampled: np.ndarray) -> dict[int, list[np.ndarray]]:
    """By problem, the points of the runs that `sampled` marks."""
    problems, found = problem_numbers(reader.manifest), defaultdict(list)
    if sampled.any():
        for rows, block in traced_blocks(reader):
            chosen = block.take(np.flatnonzero(sampled[rows]))
            points = points_of(chosen)
            for problem, own in stretches(problems[chosen["cell"]][points.run]):
                found[problem].append(points.fitness[own])
    return found


def _first_of_each_cell(cells: np.ndarray, chosen: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    early = np.arange(len(rows)) - np.searchsorted(cells[rows], cells[rows]) < count
    marks = np.zeros(len(cells), bool)
    marks[rows[early]] = True
    return marks


def _coco_targets(info: ProblemInfo, fitness: np.ndarray, budget: int) -> Targets | None:
    """None without an optimum, or if no run gets within 1e2 of it, which would make all runs tie."""
    if info.optimum is None:
        return None
    targets = Targets(info.maximize, info.optimum, PRECISIONS, budget)
    return targets if targets.reached(fitness).any() else None


def _quantile_targets(maximize: bool, seen: np.ndarray, solutions: np.ndarray, budget: int) -> Targets:
    """Even quantiles of the values that runs passed through, which need no scale.

    None is harder than the worst solution, since it is luck by how much a run overshoots as it stops.
    """
    passed, solved = losses(seen, maximize), losses(solutions, maximize)
    passed, solved = passed[np.isfinite(passed)], solved[np.isfinite(solved)]
    if not len(passed):
        return Targets(maximize, None, np.full(TARGETS, -math.inf), budget)
    gaps = np.quantile(passed, np.linspace(1, 0, TARGETS), method="inverted_cdf")
    return Targets(maximize, None, np.maximum(gaps, solved.max(initial=-math.inf)), budget)


def read_targets(reader: Reader) -> tuple[list[Targets], np.ndarray]:
    """The targets of each of the manifest's problems, and which stored runs precede a gap in their seeds.

    Only those runs have a say, so the order in which runs finish changes nothing.
    """
    manifest = reader.manifest
    if not has_traces(manifest):
        raise InputError(
            "anytime performance needs each run's improvements, and this sweep stores none; "
            "run its job with `trace = true`, in a new directory"
        )
    runs = reader.read(["evaluations", "best_fitness"])
    counted = counted_runs(manifest, runs["cell"], runs["seed"])
    usable = counted & (runs["status"] != FAILED)
    problems, infos = problem_numbers(manifest)[runs["cell"]], list(manifest.problems.values())
    in_order = np.flatnonzero(usable)[np.argsort(problems[usable], kind="stable")]
    rows = np.split(in_order, np.searchsorted(problems[in_order], np.arange(1, len(infos))))
    budgets = [int(runs["evaluations"][own].max(initial=1)) for own in rows]
    known = [
        _coco_targets(info, runs["best_fitness"][own], budget)
        for info, own, budget in zip(infos, rows, budgets, strict=True)
    ]
    unknown = np.array([targets is None for targets in known], bool)
    each = max(1, SAMPLED_RUNS // max(1, len(manifest.cells)))
    seen = _sampled_fitness(reader, _first_of_each_cell(runs["cell"], usable & unknown[problems], each))

    def from_data(place: int) -> Targets:
        solutions = runs["best_fitness"][rows[place]][runs["status"][rows[place]] == SOLVED]
        passed = np.concatenate([np.empty(0), *seen[place]])
        return _quantile_targets(infos[place].maximize, passed, solutions, budgets[place])

    return [targets or from_data(place) for place, targets in enumerate(known)], counted
