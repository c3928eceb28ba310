"""Anytime performance by COCO's conventions: when each run first reaches each of its problem's targets."""

from typing import NamedTuple

import numpy as np

from hpcevo.analysis.anytime_targets import (
    TARGETS,
    Targets,
    points_of,
    problem_numbers,
    read_targets,
    stretches,
    traced_blocks,
)
from hpcevo.store import Block, Reader


class _Hits(NamedTuple):
    """The moments at which runs reach new targets: those from number `first` up to `end`."""

    run: np.ndarray
    evaluations: np.ndarray
    first: np.ndarray
    end: np.ndarray


def _hits(block: Block, problems: np.ndarray, targets: list[Targets]) -> _Hits:
    """`problems` has each run's place in `targets`."""
    points = points_of(block)
    reached = np.empty(len(points.run), int)
    for problem, own in stretches(problems[points.run]):
        reached[own] = targets[problem].reached(points.fitness[own])
    # Each run counts on from a floor above all that came before, so one running maximum serves them all.
    floor = points.run * TARGETS
    end = np.maximum.accumulate(floor + reached)
    first = np.maximum(np.append(0, end[:-1]), floor)
    new = end > first
    return _Hits(points.run[new], points.evaluations[new], (first - floor)[new], (end - floor)[new])


def run_areas(reader: Reader) -> np.ndarray:
    """For every stored run, the area under its run-time distribution over the logarithm of evaluations.

    It is 1 if the first evaluation reaches every target, and 0 if the run reaches none or fails.
    """
    targets, counted = read_targets(reader)
    of_cell = problem_numbers(reader.manifest)
    # The axis ends after the last evaluation, so that a target which is reached there still counts.
    widths = np.log1p([each.budget for each in targets])
    areas = np.zeros(len(counted))
    for rows, block in traced_blocks(reader):
        problems = of_cell[block["cell"]]
        hits = _hits(block, problems, targets)
        remaining = np.maximum(1 - np.log(hits.evaluations) / widths[problems[hits.run]], 0)
        areas[rows] = np.bincount(hits.run, (hits.end - hits.first) * remaining, len(block)) / TARGETS
    return areas
