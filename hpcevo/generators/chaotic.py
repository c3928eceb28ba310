"""Chaotic systems as generators: their ranges, and seeded starts on their attractors."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from hpcevo.generators.family import Bank, Family, hashed_words
from hpcevo.kernels.streams.chaos import ChaosBank, settle

_DISCARDED_STEPS = 1000
_MOST_STARTS = 64

Range = tuple[float, float]


@dataclass(frozen=True)
class ChaosOptions:
    stride: Annotated[int, Interval(ge=1, le=10_000)] = 1
    zoom: Annotated[int, Interval(ge=0, le=12)] = 0


@dataclass
class Chaotic(Family):
    summary: str
    system: str
    span: Range
    """The range of the coordinate that is drawn."""
    box: tuple[Range, Range, Range]
    """Where starts are drawn from."""
    axis: int = 0

    Options = ChaosOptions
    has_natives = False
    lockstep = True

    def _candidates(self, key: str, lanes: int) -> np.ndarray:
        low, high = np.array(self.box).T
        points = low + (high - low) * ((hashed_words(key, lanes, 3) >> 11) / 2**53)
        if self.system == "sine":
            # A point of the unit disc has a uniform angle, and needs no sine of the platform's.
            radius = np.sqrt(points[:, :1] ** 2 + points[:, 1:2] ** 2)
            points /= np.where(radius < 1, radius, np.nan)
        settle(self.system, points, _DISCARDED_STEPS)
        return points

    def _starts(self, key: str, lanes: int) -> np.ndarray:
        """Points that the discarded steps have left on the attractor."""
        low, high = self.span
        points = np.full((lanes, 3), np.nan)
        for attempt in range(_MOST_STARTS):
            lost = ~(abs(points[:, self.axis] - (low + high) / 2) < 0.6 * (high - low))
            if not lost.any():
                return points
            points[lost] = self._candidates(f"{key} {attempt}", lanes)[lost]
        raise RuntimeError(f"no start stayed on the attractor of {self.system}")

    def open(self, key: str, lanes: int, reserve: int, **options: Any) -> Bank:
        return ChaosBank(self._starts(key, lanes), reserve, self.system, self.axis, *self.span, **options)


def _lorenz(axis: int, span: Range) -> Chaotic:
    return Chaotic(
        f"{'xyz'[axis]} of the Lorenz system", "lorenz", span, ((-10, 10), (-10, 10), (30, 50)), axis
    )


def _map(summary: str, system: str, span: Range, x: Range, y: Range) -> dict[str, Family]:
    return {system: Chaotic(summary, system, span, (x, y, (0, 0)))}


FAMILIES: dict[str, Family] = {
    "lorenz-x": _lorenz(0, (-33, 33)),
    "lorenz-y": _lorenz(1, (-46, 46)),
    "lorenz-z": _lorenz(2, (2, 81)),
    **_map("the logistic map", "logistic", (0, 1), (0, 1), (0, 1)),
    **_map("the Lozi map", "lozi", (-1.283, 1.343), (-0.1, 0.1), (-0.1, 0.1)),
    **_map("Burgers' map", "burgers", (-2.546, 0), (-0.2, -0.05), (0.05, 0.2)),
    **_map("the Tinkerbell map", "tinkerbell", (-1.207, 0.420), (-0.1, -0.01), (0, 0.1)),
    **_map("the delayed logistic map", "delayed-logistic", (0.001, 0.999), (0.2, 0.4), (0.2, 0.4)),
    **_map("sin(k + phase), which is not chaotic at all", "sine", (-1, 1), (-1, 1), (-1, 1)),
}
