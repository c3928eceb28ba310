"""Notices a sweep whose first runs all fail, as a mistake in the user's code makes them."""

import math

from hpcevo.execute.messages import Report

FIRST_RUNS = 20
FIRST_SEEDS = 3


class EarlyFailure:
    """It waits for the first seeds of every cell, since a failure may come back sooner than a result."""

    def __init__(self, first_seed: int, cells: int, failed_before: int) -> None:
        """`failed_before` is the `seeds` of the last launch, so that each resume tries further ones."""
        self.seeds = failed_before + max(FIRST_SEEDS, math.ceil(FIRST_RUNS / cells))
        self._stop_seed = first_seed + self.seeds
        self._awaited = self.seeds * cells
        self.has_result = False

    def note(self, report: Report) -> None:
        batch = report.batch
        self.has_result = self.has_result or report.failed < batch.runs
        self._awaited -= max(0, min(batch.stop, self._stop_seed) - batch.start)

    @property
    def found(self) -> bool:
        return not self.has_result and self._awaited <= 0
