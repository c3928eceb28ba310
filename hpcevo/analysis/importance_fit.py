"""Least squares with an effect for each level of some groupings, which may have thousands of levels."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

_TOLERANCE = 1e-5
"""Sums of squares are off by about its square."""
_NEGLIGIBLE = 1e-9
"""Of ranks between 0 and 1. It keeps the solver from fitting rounding errors."""


def _indicators(groupings: Sequence[np.ndarray]) -> csr_array:
    """A column of unit length for each level, so that a full cross takes only a step or two to solve."""
    firsts = np.cumsum([0, *(levels.max() + 1 for levels in groupings)])
    columns = (np.column_stack(groupings) + firsts[:-1]).ravel()
    entries = np.bincount(columns)[columns] ** -0.5
    return csr_array((entries, columns, np.arange(0, len(columns) + 1, len(groupings))))


def residuals(groupings: Sequence[np.ndarray], values: np.ndarray) -> np.ndarray:
    """What the best additive model leaves of each column. A grouping numbers each row's level from 0."""
    design, columns = _indicators(groupings), values.shape[1]
    totals = (design.T @ values).ravel()

    def normal(effects: np.ndarray) -> np.ndarray:
        return (design.T @ (design @ effects.reshape(-1, columns))).ravel()

    equations = LinearOperator((len(totals), len(totals)), normal, dtype=float)
    effects, _ = cg(equations, totals, rtol=_TOLERANCE, atol=_NEGLIGIBLE)
    return values - design @ effects.reshape(-1, columns)
