"""A function of a point in a box, to minimise or maximise. It serves `ga`, `deps` and users' optimisers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcevo.problems.base import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective(Problem):
    """Call it on a point for its value, or on an array with a point in each row for all of theirs."""

    kind = "objective"
    lower: np.ndarray
    upper: np.ndarray
    constrained: bool = False
    penalty: float | None = None
    """The score of an infeasible point, if it is not the worst possible."""
    binary: bool = False
    """Whether each variable is a bit. A coordinate of 0.5 or more then counts as 1."""
    bits: int = 10
    """The bits of a variable in a bit string, unless the algorithm is told otherwise."""
    centred: bool = False
    """Whether a bit string's grid holds the centre of the box in place of the upper bound."""

    @property
    def dimensions(self) -> int:
        return len(self.lower)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """Each variable's least and greatest value."""
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))

    @property
    def constraints(self) -> list[Any]:
        """The constraints as SciPy's optimisers take them; empty if there are none."""
        if not self.constrained:
            return []
        from scipy.optimize import NonlinearConstraint

        return [NonlinearConstraint(self.violation, -np.inf, 0.0)]

    @property
    def infeasible_score(self) -> float:
        """The best fitness of a run that finds no feasible point."""
        worst = -math.inf if self.maximize else math.inf
        return worst if self.penalty is None else self.penalty

    def __call__(self, point: ArrayLike) -> Any:
        """The objective's value, whether or not the point is feasible."""
        return self._values(self._points(point))

    def cost(self, point: ArrayLike) -> Any:
        """The value as a minimiser wants it: negated if the problem is to maximise."""
        return -self(point) if self.maximize else self(point)

    def violation(self, point: ArrayLike) -> Any:
        """By how much the point breaks the constraints in all; 0 if it is feasible."""
        return self._violations(self._points(point))

    def solved(self, value: float, tolerance: float = 1e-8) -> bool:
        """Whether a value is within `tolerance` of the known optimum, or beyond it."""
        if self.optimum is None:
            return False
        return bool((self.optimum - value if self.maximize else value - self.optimum) <= tolerance)

    def content(self) -> Sequence[Any]:
        return [self.lower, self.upper, [self.optimum, self.penalty, self.binary, self.bits, self.centred]]

    def evaluator(self) -> Any:
        """A new `hpcevo.kernels.objectives.objective.Evaluator`, through which kernels evaluate points."""
        raise NotImplementedError

    def _values(self, points: np.ndarray) -> Any:
        raise NotImplementedError

    def _violations(self, points: np.ndarray) -> Any:
        raise NotImplementedError

    def _points(self, point: ArrayLike) -> np.ndarray:
        points = np.ascontiguousarray(point, np.float64)
        if points.ndim > 2 or points.shape[-1] != len(self.lower):
            raise ValueError(
                f"{self.label} takes {self.dimensions} coordinates, or rows of as many, "
                f"not an array of shape {points.shape}"
            )
        return points


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledObjective(Objective):
    """One of the kernels' own functions."""

    formula: str
    data: Sequence[Any] = field(default=())
    """Further arguments of its evaluator, as arrays and JSON values."""

    def content(self) -> Sequence[Any]:
        return [*super().content(), self.formula, *self.data]

    def evaluator(self) -> Any:
        if self.formula == "perceptron":
            from hpcevo.kernels.objectives.perceptron import Perceptron

            return Perceptron(self.dimensions, *self.data)
        from hpcevo.kernels.objectives.objective import Formula

        return Formula(self.dimensions, self.formula)

    @cached_property
    def _evaluator(self) -> Any:
        return self.evaluator()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_evaluator"}

    def _values(self, points: np.ndarray) -> Any:
        return self._evaluator(points)[0]

    def _violations(self, points: np.ndarray) -> Any:
        return self._evaluator(points)[1]
