"""What comes first, and what a sweep that is too large to read whole shows at all."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hpcevo.analysis.answers import Analysis, CellResult, Judged
from hpcevo.analysis.grouping import grouped
from hpcevo.core.manifest import Manifest

MOST_POINTS = 60
"""On one line of a figure."""
MOST_CELLS = 1000
MOST_PROBLEMS = 100
"""A sweep with more of either gets a short page."""


class Limits(NamedTuple):
    """The most that a page shows."""

    figures: int
    """Of one kind."""
    axes: int
    """Swept parameters that have figures."""
    panels: int
    rows: int
    """In a table of levels."""
    rankings: int
    """Of a factor's levels over all problems."""


FULL = Limits(figures=24, axes=24, panels=16, rows=1000, rankings=8)
SHORT = Limits(figures=1, axes=3, panels=4, rows=50, rankings=5)
_SHORT_CELLS, _SHORT_PROBLEMS, _SHORT_ARRANGEMENTS = 100, 8, 12


def is_large(analysis: Analysis) -> bool:
    return len(analysis.cells) > MOST_CELLS or len(analysis.manifest.problems) > MOST_PROBLEMS


def _doubt(result: Judged) -> tuple[bool, float, float]:
    if not (test := result.comparison):
        return True, math.inf, 0
    size = test.effect.value or 0
    if test.basis == "ratio" and size:
        size = math.log(size)
    elif test.basis == "dominance":
        size -= 0.5
    return not test.differs, test.p, -abs(size)


def clearest_first[T: Judged](results: Iterable[T]) -> list[T]:
    return sorted(results, key=_doubt)


def shown_cells(analysis: Analysis) -> list[CellResult]:
    """All of them; or of a large sweep, those with the clearest differences and what they are set against."""
    if not is_large(analysis):
        return analysis.cells
    shown: set[CellResult] = set()
    problems: set[str] = set()
    arrangements: set[tuple[str, str]] = set()
    for result in clearest_first(sorted(analysis.cells, key=lambda result: not result.sample)):
        problem, arrangement = result.cell.problem, (result.cell.slot, result.cell.generator)
        if (
            len(problems | {problem}) > _SHORT_PROBLEMS
            or len(arrangements | {arrangement}) > _SHORT_ARRANGEMENTS
        ):
            continue
        problems.add(problem)
        arrangements.add(arrangement)
        shown.update(each for each in (result, result.baseline, *(result.singles or ())) if each)
        if len(shown) >= _SHORT_CELLS:
            break
    return sorted(shown, key=lambda result: result.index)


def thinned[T](points: Sequence[T]) -> Sequence[T]:
    """At most MOST_POINTS of them, evenly spaced, with both ends."""
    if len(points) <= MOST_POINTS:
        return points
    return [points[place] for place in np.linspace(0, len(points) - 1, MOST_POINTS).round().astype(int)]


def along(results: Iterable[CellResult], axis: str, manifest: Manifest, most: int) -> list[CellResult]:
    """The cells at the first `most` settings of the other factors, with no more values than a line shows."""
    others = [other for other in manifest.axes if other != axis]
    by_rest = grouped(results, lambda r: repr([r.cell.algorithm, *map(r.cell.parameters.get, others)]))
    kept = []
    for own in list(by_rest.values())[:most]:
        for setting in thinned(list(grouped(own, lambda result: result.setting).values())):
            kept += setting
    return kept
