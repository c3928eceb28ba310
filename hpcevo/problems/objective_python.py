"""An objective that a user wrote in Python."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcevo.core.identity.data_files import WatchedFile
from hpcevo.problems.objective import Objective

Function = Callable[[np.ndarray], Any]


def _not_numbers(function: Function, answers: list[Any]) -> str:
    name = getattr(function, "__name__", "the function")
    if any(answer is None for answer in answers):
        return f"expected numbers, and {name} returned None; does every path through it end in `return`?"
    others = [answer for answer in answers if not isinstance(answer, float | np.number)]
    return f"expected numbers, and got {(others or answers)[0]!r:.60}"


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonObjective(Objective):
    """`function` gives a number. Each of `conditions` gives one or several, at most 0 where it is met."""

    function: Function
    conditions: Sequence[Function] = ()
    vectorized: bool = False
    """Whether they all take an array with a point in each row, and answer for each row."""
    data: Sequence[WatchedFile] = ()
    """The files that they read."""
    evidence: Sequence[Any] = ()
    """What tells them from an edited version, as JSON values."""

    def content(self) -> Sequence[Any]:
        return [*super().content(), self.vectorized, *self.evidence]

    def check_files(self) -> None:
        for file in self.data:
            file.check()

    def evaluator(self) -> Any:
        from hpcevo.kernels.objectives.objective import Callback

        return Callback(self.dimensions, lambda points: (self._values(points), self._violations(points)))

    def _values(self, points: np.ndarray) -> Any:
        rows = np.atleast_2d(points)
        values = self._answers(self.function, rows)
        if values.shape[1] != 1:
            raise TypeError(f"the objective gave {values.shape[1]} numbers for a point, not one")
        return values[:, 0] if points.ndim == 2 else float(values[0, 0])

    def _violations(self, points: np.ndarray) -> Any:
        rows = np.atleast_2d(points)
        total = np.zeros(len(rows))
        for condition in self.conditions:
            total += np.maximum(self._answers(condition, rows), 0).sum(axis=1)
        total[np.isnan(total)] = math.inf
        return total if points.ndim == 2 else float(total[0])

    def _answers(self, function: Function, rows: np.ndarray) -> np.ndarray:
        """A row of numbers for each point. The function gets a copy, which it may change or keep."""
        rows = rows.copy()
        given = function(rows) if self.vectorized else list(map(function, rows))
        try:
            answers = np.asarray(given)
        except ValueError:  # some answers are lists, and others are not
            answers = np.array(given, object)
        if answers.dtype.kind not in "fiu":
            raise TypeError(_not_numbers(function, np.array(given, object).ravel().tolist()))
        if answers.shape[:1] != rows.shape[:1]:
            raise TypeError(f"expected an answer for each of {len(rows)} rows, and got shape {answers.shape}")
        return answers.astype(np.float64).reshape(len(rows), -1)
