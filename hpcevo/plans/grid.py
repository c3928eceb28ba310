"""The plan that crosses all factors, and gives every cell the same seeds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hpcevo.core.factors import Arrangement, Row
from hpcevo.plans import Plan, Wanted


class Levels(NamedTuple):
    """What one algorithm is tried with."""

    settings: Sequence[Mapping[str, Any]]
    arrangements: Sequence[Arrangement]


class Grid(Plan):
    def __init__(self, algorithms: Mapping[str, Levels], problems: Sequence[str], seeds: range) -> None:
        self._unasked = [
            Wanted(Row(algorithm, problem, setting, arrangement), seeds)
            for algorithm, levels in algorithms.items()
            for problem in problems
            for setting in levels.settings
            for arrangement in levels.arrangements
        ]

    def ask(self) -> list[Wanted]:
        wanted, self._unasked = self._unasked, []
        return wanted
