"""Tells which runs take far longer than their peers, and keeps them from holding up the rest.

It has no clock and no I/O. A run's peers are the finished runs with its problem and parameters.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hpcevo.execute.messages import LAGGING_SECONDS, Abandon, Batch, HandBack, Lagging, Report
from hpcevo.execute.scheduler import Scheduler

SLOW_FACTOR = 20
"""A run is slow once it has taken this many times as long as the longest of its peers."""
ANSWER_SECONDS = 2.0
"""A worker that takes longer to hand back its other runs is stuck in native code."""


@dataclass
class _InHand:
    cell: int
    seed: int
    started: float
    asked: float | None = None
    """When its worker was asked to hand back its other runs."""
    abandoned: bool = False


class SlowRuns:
    def __init__(self, groups: list[int]) -> None:
        """`groups` has a number for each cell, which its peers' cells share."""
        self.groups = groups
        self.longest: dict[int, float] = {}
        """The seconds of each group's longest finished run."""
        self.seconds: dict[tuple[int, int], float] = {}
        """For the cell and seed of each slow run without a result, how long it has gone on."""
        self._in_hand: dict[int, _InHand] = {}
        self._finished: Counter[int] = Counter()
        self._postponed: Counter[int] = Counter()

    def is_slow(self, cell: int, seconds: float) -> bool:
        longest = self.longest.get(self.groups[cell])
        return longest is not None and seconds >= max(LAGGING_SECONDS, SLOW_FACTOR * longest)

    def is_held_up(self, worker: int) -> bool:
        """Whether the worker must be given nothing more, since it is known to be on a long run."""
        return worker in self._in_hand

    def note_lagging(self, message: Lagging, now: float) -> None:
        self._in_hand[message.worker] = _InHand(message.cell, message.seed, now - LAGGING_SECONDS)

    def note_report(self, report: Report) -> None:
        batch = report.batch
        if report.failed < batch.runs:
            group = self.groups[batch.cell]
            self.longest[group] = max(self.longest.get(group, 0.0), report.longest)
            self._finished[group] += batch.runs
        run = self._in_hand.get(report.worker)
        if run and batch.holds(run.cell, run.seed):
            del self._in_hand[report.worker]
        if self.seconds:
            for seed in range(batch.start, batch.stop):
                self.seconds.pop((batch.cell, seed), None)
        if report.timed_out and self.is_slow(batch.cell, report.longest):
            self.seconds[batch.cell, batch.start] = report.longest

    def forget_the_ordinary(self) -> None:
        """Drop the runs whose peers have since taken about as long."""
        self.seconds = {
            run: seconds for run, seconds in self.seconds.items() if self.is_slow(run[0], seconds)
        }

    def note_returned(self, worker: int, batches: Sequence[Batch]) -> list[tuple[int, int]]:
        """The cell and seed of the slow run, if the worker gave that up too. It is to be done last."""
        run = self._in_hand.get(worker)
        if run is None or not any(batch.holds(run.cell, run.seed) for batch in batches):
            return []
        del self._in_hand[worker]
        self._postponed[self.groups[run.cell]] += 1
        return [(run.cell, run.seed)]

    def _may_postpone(self, run: _InHand) -> bool:
        """Not where long runs turn out to be the rule. Their time would only be spent twice."""
        group = self.groups[run.cell]
        return self._postponed[group] <= self._finished[group]

    def review(self, scheduler: Scheduler, now: float) -> Iterator[HandBack | Abandon]:
        """What workers should be told. A slow run goes on as long as half of the workers are free."""
        slow = {w: run for w, run in self._in_hand.items() if self.is_slow(run.cell, now - run.started)}
        busy = sum(not run.abandoned for run in slow.values())
        for worker, run in sorted(slow.items(), key=lambda item: -item[1].started):
            key = run.cell, run.seed
            self.seconds[key] = max(self.seconds.get(key, 0.0), now - run.started)
            if run.abandoned:
                continue
            holds_others = scheduler.held[worker].runs > 1
            crowding = scheduler.unassigned and 2 * busy > len(scheduler.held) and self._may_postpone(run)
            if crowding or (holds_others and run.asked is not None and now > run.asked + ANSWER_SECONDS):
                run.abandoned = True
                busy -= 1
                yield Abandon(worker, run.cell, run.seed)
            elif holds_others and run.asked is None:
                run.asked = now
                yield HandBack(worker)
