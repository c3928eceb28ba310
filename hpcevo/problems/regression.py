"""The problem of finding a formula that gives a table's target from its inputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hpcevo.expressions import CONSTANT
from hpcevo.kernels.trees import evaluator
from hpcevo.problems.base import Problem

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Problem):
    """Its error is the sum of squares over the rows that are not held out."""

    kind: ClassVar[str] = "regression"
    names: tuple[str, ...]
    """The variables, as a `solution` spells them."""
    inputs: np.ndarray
    """Of shape (variables, rows), in C order."""
    target: np.ndarray
    columns: tuple[str, ...] = ()
    """The variables as the user spells them, if that may differ."""
    held_out: tuple[np.ndarray, np.ndarray] | None = None
    """The inputs and target that a search never sees."""

    def content(self) -> Sequence[Any]:
        return [self.names, self.inputs, self.target, *(self.held_out or ())]

    def swap_arrays(self, twin: Callable[[np.ndarray], np.ndarray]) -> None:
        held_out = self.held_out and tuple(map(twin, self.held_out))
        vars(self).update(inputs=twin(self.inputs), target=twin(self.target), held_out=held_out)

    def symbols(self) -> Mapping[str, str]:
        return dict(zip(self.names, self.columns or self.names, strict=True))

    def error(self, tree: ArrayLike, constants: ArrayLike) -> float:
        """The tree's sum of squared errors, row by row, or infinity if that is not finite."""
        return evaluator.sum_of_squares(tree, constants, self.inputs, self.target)

    def held_out_error(self, tree: ArrayLike, constants: ArrayLike) -> float:
        """The same over the held-out rows, or NaN if there are none."""
        return evaluator.sum_of_squares(tree, constants, *self.held_out) if self.held_out else math.nan

    @cached_property
    def total_squares(self) -> float:
        """The error of the target's mean, which is what R² compares with."""
        # A running sum has one order, where NumPy's sum may change with its version and the processor.
        total = 0.0
        with np.errstate(all="ignore"):
            for start in range(0, len(self.target), _ROWS_AT_ONCE):
                deviations = self.target[start : start + _ROWS_AT_ONCE] - self.target[0]
                deviations[0] += total
                total = np.cumsum(deviations)[-1]
            mean = self.target[0] + total / len(self.target)
        return self.error([CONSTANT], [mean])

    @property
    def default_tolerance(self) -> float:
        """1e-7, or less for a target so small that nearly any formula would meet that.

        A constant target has no spread to go by, so the error of the formula 0 gives its size.
        """
        size = self.total_squares or self.error([CONSTANT], [0.0])
        return 1e-7 * min(1.0, size) if self.target.any() else 1e-7

    def tolerance(self, sum_of_squares: float, r2: float | None) -> float:
        """The error at which a run is solved, from an algorithm's `r2` or else its `tolerance`."""
        return sum_of_squares if r2 is None else (1 - r2) * self.total_squares
