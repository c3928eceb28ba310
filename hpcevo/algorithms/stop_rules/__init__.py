"""Rules that end a run early. The observer asks one, and nothing else knows which kind it is."""

from typing import Protocol

from hpcevo.algorithms.observer import Judge


class StopRule(Protocol):
    def judge(self, problem_label: str) -> Judge | None:
        """What an Observer asks whether a run may go on, or None if no run of the problem is stopped."""
