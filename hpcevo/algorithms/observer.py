"""What an algorithm reports after each generation, kept for traces, replays and culling."""

import math
from collections.abc import Callable, Mapping, Sequence

EARLY_GENERATION = 10
"""A run's early changes are those from its first generation to this one."""

Judge = Callable[[Mapping[str, float]], bool]
"""Says from a run's early changes whether it should go on."""


def observed_names(extra: Sequence[str]) -> tuple[str, ...]:
    """The names of all the values that an algorithm reports, given its further ones."""
    return ("best", "mean", "size", *extra)


class Observer:
    """Watches one run. The first call is generation 1."""

    def __init__(
        self, names: Sequence[str], maximize: bool, judge: Judge | None = None, keep_history: bool = False
    ) -> None:
        self.generation = 0
        self.culled = False
        self.early = dict.fromkeys(names, math.nan)
        self.improvements: list[tuple[int, int, float]] = []
        """Generation, evaluations and best fitness, whenever the best so far improved."""
        self.history: list[tuple[float, ...]] | None = [] if keep_history else None
        """Evaluations and the observed values, for every generation."""
        self._sign = 1.0 if maximize else -1.0
        self._record = -math.inf
        self._judge = judge
        self._first: tuple[float, ...] = ()

    def __call__(
        self, evaluations: int, best: float, mean: float = math.nan, size: float = math.nan, *extra: float
    ) -> bool:
        """Take a generation's best and mean fitness and mean size, and say whether the run may go on."""
        self.generation += 1
        if self._sign * best > self._record:
            self._record = self._sign * best
            self.improvements.append((self.generation, evaluations, best))
        if self.history is not None:
            self.history.append((evaluations, best, mean, size, *extra))
        if self.generation == 1:
            self._first = (best, mean, size, *extra)
        elif self.generation == EARLY_GENERATION:
            for name, first, now in zip(self.early, self._first, (best, mean, size, *extra), strict=True):
                self.early[name] = now - first
            self.culled = self._judge is not None and not self._judge(self.early)
        return not self.culled
