"""Sets of runs as sorted, disjoint rows of (cell, first seed, last seed + 1).

Seeds finish nearly in order, so a few rows a cell describe millions of runs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from hpcevo.core.manifest import Cell

NONE = np.empty((0, 3), np.int64)


def of_runs(cells: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The set of these runs, which are distinct and in order."""
    if not len(seeds):
        return NONE
    breaks = np.flatnonzero((np.diff(cells) != 0) | (np.diff(seeds) != 1))
    first, last = np.append(0, breaks + 1), np.append(breaks, -1)
    return np.column_stack([cells[first], seeds[first], seeds[last] + 1])


def asked_for(cells: Sequence[Cell], places: Iterable[int] | None = None) -> np.ndarray:
    """The runs that these cells ask for, if they have these places in the manifest."""
    numbered = enumerate(cells) if places is None else zip(places, cells, strict=True)
    rows = [(place, *pair) for place, cell in numbered for pair in cell.seeds]
    return union(np.array(rows, np.int64).reshape(-1, 3))


def _combine(a: np.ndarray, b: np.ndarray, keep: Callable[..., np.ndarray]) -> np.ndarray:
    """Walk along the edges of both sets' rows, which may overlap, and keep what `keep` picks."""
    both = np.concatenate([a, b])
    if not len(both):
        return NONE
    cells, seeds = both[:, 0].repeat(2), both[:, 1:].ravel()
    order = np.lexsort((seeds, cells))
    cells, seeds, steps, from_a = cells[order], seeds[order], 1 - 2 * (order % 2), order < 2 * len(a)
    inside = keep(np.cumsum(steps * from_a) > 0, np.cumsum(steps * ~from_a) > 0)
    last = np.flatnonzero(np.append((np.diff(cells) != 0) | (np.diff(seeds) != 0), True))
    edges = last[np.diff(inside[last], prepend=False)]
    return np.column_stack([cells[edges[::2]], seeds[edges[::2]], seeds[edges[1::2]]])


def union(*sets: np.ndarray) -> np.ndarray:
    return _combine(np.concatenate([NONE, *sets]), NONE, np.logical_or)


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _combine(a, b, np.greater)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _combine(a, b, np.logical_and)


def count(runs: np.ndarray) -> int:
    return int((runs[:, 2] - runs[:, 1]).sum())


def of_cell(runs: np.ndarray, cell: int) -> np.ndarray:
    return runs[bisect_left(runs[:, 0], cell) : bisect_right(runs[:, 0], cell)]


def renumbered(runs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The same runs for another manifest, in which cell i is cell `places[i]`."""
    return union(np.column_stack([places[runs[:, 0]], runs[:, 1:]]))


def contains(runs: np.ndarray, cells: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Whether each of these is among the runs."""
    inside = np.zeros(len(seeds), bool)
    for cell in np.unique(cells):
        rows = cells == cell
        edges = of_cell(runs, cell)[:, 1:].ravel()
        inside[rows] = np.searchsorted(edges, seeds[rows], side="right") % 2 == 1
    return inside


def by_cell(runs: np.ndarray, cells: int) -> list[list[range]]:
    """Each cell's seeds."""
    seeds: list[list[range]] = [[] for _ in range(cells)]
    for cell, start, stop in runs.tolist():
        seeds[cell].append(range(start, stop))
    return seeds


def joined(pairs: Iterable[Sequence[int]]) -> list[list[int]]:
    """The same seeds of one cell as the fewest ascending [start, stop) pairs."""
    rows = np.array([(0, *pair) for pair in pairs], np.int64).reshape(-1, 3)
    return union(rows)[:, 1:].tolist()


def with_seeds(cell: Cell, more: Cell) -> Cell:
    """The cell, asking also for the seeds of `more`."""
    return replace(cell, seeds=joined([*cell.seeds, *more.seeds]))
