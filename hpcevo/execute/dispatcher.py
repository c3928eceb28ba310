"""The master's loop: hands out batches, and passes their records to the store."""

import pickle
import time
from collections.abc import Iterable, Sequence
from typing import Any

from hpcevo.core.errors import InputError
from hpcevo.execute.ending import STOPPED_STATUS
from hpcevo.execute.messages import Broken, Lagging, Order, Report, Returned, Stop, Stopped
from hpcevo.execute.planner import Planner
from hpcevo.execute.progress import Progress
from hpcevo.execute.ranks import Ranks
from hpcevo.execute.scheduler import Scheduler
from hpcevo.execute.stopping import StopRequest
from hpcevo.execute.watch import Watch
from hpcevo.execute.watch.notes import describe_slow_runs
from hpcevo.execute.workers.pool import GRACE_SECONDS, Pool
from hpcevo.store.writer import Writer

_CHORE_SECONDS = 0.1
_REVIEW_SECONDS = 0.5
_SAVE_SECONDS = 30.0
_FIRST_COMMIT_SECONDS = 0.3
"""After a signal. Open MPI kills its ranks one second after it, whether or not they have answered."""
_ANSWER_SECONDS = GRACE_SECONDS + 2


class Dispatcher:
    def __init__(
        self, ranks: Ranks, pool: Pool, writer: Writer, stop: StopRequest, planner: Planner, watch: Watch
    ) -> None:
        self._ranks, self._pool, self._writer, self._stop = ranks, pool, writer, stop
        self.planner, self.watch = planner, watch
        self._rank_of: list[int] = []
        """The rank of each worker."""
        self._unanswered = 0
        self._feeding = True
        self._named: set[tuple[int, int]] = set()
        self._save_due = time.monotonic() + _SAVE_SECONDS
        self.scheduler = Scheduler([], 0)
        self.finished = self.failed = 0
        self.failure = ""

    def _send(self, order: Order) -> None:
        if rank := self._rank_of[order.worker]:
            self._ranks.send(rank, order)
        else:
            self._pool.obey(order)

    def _feed(self, workers: Iterable[int]) -> None:
        for worker in workers:
            if self._feeding and not self.watch.slow.is_held_up(worker):
                for batch in self.scheduler.feed(worker):
                    self._send(self.planner.assignment(worker, batch))

    def _take_report(self, report: Report) -> None:
        self.scheduler.report(report.worker, report.batch, report.seconds)
        self.watch.slow.note_report(report)
        self.watch.failure.note(report)
        self._feed([report.worker])
        block = pickle.loads(report.block)
        self._writer.add(block)
        self.planner.note(block)
        self.finished += report.batch.runs
        self.failed += report.failed
        self.failure = self.failure or report.failure

    def _follow_plan(self) -> None:
        if to_do := self.planner.advance():
            self.watch.note_new_cells()
            for cell, seeds in to_do:
                self.scheduler.add(cell, seeds)
            self._feed(range(len(self._rank_of)))

    def _take_back(self, message: Returned) -> None:
        self.scheduler.take_back(message.worker, message.batches)
        self.scheduler.postpone(self.watch.slow.note_returned(message.worker, message.batches))
        self._feed(range(len(self._rank_of)))

    def _handle(self, message: Any) -> None:
        if isinstance(message, Report):
            self._take_report(message)
        elif isinstance(message, Returned):
            self._take_back(message)
        elif isinstance(message, Lagging):
            self.watch.slow.note_lagging(message, time.monotonic())
        elif isinstance(message, Stop):
            self._stop.note(message.signal)
        elif isinstance(message, Stopped):
            self._unanswered -= 1
        elif isinstance(message, Broken) and self._feeding:
            raise InputError(f"a worker cannot start: {message.reason}")

    def _listen(self) -> None:
        for message in [*self._pool.poll(self._ranks.pause()), *self._ranks.receive()]:
            self._handle(message)
        self._follow_plan()

    def _drain_until(self, deadline: float) -> None:
        while (self._unanswered or len(self._pool)) and time.monotonic() < deadline:
            self._listen()
        self._ranks.meanwhile(self._writer.commit)

    def _halt(self) -> None:
        """Collect and commit what the workers have finished, without waiting for the runs in hand."""
        asked = time.monotonic()
        self._feeding = False
        self._unanswered = self._ranks.size - 1
        for rank in range(1, self._ranks.size):
            self._ranks.send(rank, Stop())
        self._pool.stop()
        self._drain_until(asked + _FIRST_COMMIT_SECONDS)
        self._drain_until(max(asked + _ANSWER_SECONDS, time.monotonic() + 1))
        if self._unanswered:
            self._writer.close()
            self._ranks.abort(
                STOPPED_STATUS, f"stopped without an answer from {self._unanswered} of the ranks"
            )

    def _mind_slow_runs(self, progress: Progress, now: float) -> None:
        slow = self.watch.slow
        for order in slow.review(self.scheduler, now):
            self._send(order)
        if slow.seconds.keys() - self._named:
            self._named.update(slow.seconds)
            progress.announce(describe_slow_runs(self.watch.slow_runs()))
            self._save_due = now
        if now >= self._save_due:
            self._save_due = now + _SAVE_SECONDS
            self._ranks.meanwhile(self.watch.save)

    def run(self, workers: Sequence[int], progress: Progress) -> None:
        """Do the store's missing runs, unless it must stop. `workers` has the number on each rank."""
        self._rank_of = [rank for rank, count in enumerate(workers) for _ in range(count)]
        self.scheduler = Scheduler(self._writer.missing, len(self._rank_of))
        slow = self.watch.slow.seconds
        self.scheduler.postpone(sorted(slow, key=slow.__getitem__))
        before = self.finished
        self._feed(range(len(self._rank_of)))
        chores_due = review_due = 0.0
        while self.scheduler.left:
            if self._stop.made or self.watch.failure.found:
                return self._halt()
            self._listen()
            now = time.monotonic()
            if now >= chores_due:
                chores_due = now + _CHORE_SECONDS
                self._ranks.meanwhile(self._writer.commit_if_due)
                progress.update(self.finished - before, self.failed, self.scheduler.left)
            if now >= review_due:
                review_due = now + _REVIEW_SECONDS
                self._mind_slow_runs(progress, now)
