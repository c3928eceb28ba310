"""Decides which worker does which seeds next. It has no clock and no I/O, so it can be simulated."""

import heapq
from bisect import bisect, insort
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from hpcevo.execute.held import Held
from hpcevo.execute.messages import Batch

SHORTEST_TARGET = 0.1
"""The seconds that a batch should take, at least: this makes its handling a thousandth of its work."""
BATCHES_A_SECOND = 500
"""With many workers, batches grow so that the master sees about this many."""
FINAL_BATCHES_A_SECOND = 2500
LARGEST_BATCH = 4096
LONG_RUN = 2.0
"""Nothing is queued behind runs longer than this, as waiting for the master costs them little."""


@dataclass(slots=True)
class _Cell:
    gaps: deque[range]
    unassigned: int
    timed_runs: int = 0
    timed_seconds: float = 0.0
    cost: float = 0.0


class Scheduler:
    """Always serves the cell whose next seed is lowest, so that a partial sweep is a small complete one."""

    def __init__(self, gaps: Iterable[Iterable[range]], workers: int) -> None:
        """`gaps` has each cell's seeds still to do, in ranges that are not empty."""
        self._cells: list[_Cell] = []
        self._queue: list[tuple[int, int]] = []
        self._workers = workers
        self.held = [Held() for _ in range(workers)]
        self.unassigned = 0
        """The runs that wait for a worker, apart from postponed ones."""
        self._unassigned_seconds = 0.0
        self._postponed: deque[Batch] = deque()
        self._longest = max(SHORTEST_TARGET, workers / BATCHES_A_SECOND)
        self._shortest = workers / FINAL_BATCHES_A_SECOND
        self.left = 0
        """The runs not yet reported."""
        for index, seeds in enumerate(gaps):
            self.add(index, seeds)

    def _enqueue(self, index: int, seeds: range) -> None:
        cell = self._cells[index]
        insort(cell.gaps, seeds, key=lambda gap: gap.start)
        self._count_unassigned(cell, len(seeds))
        if len(cell.gaps) == 1:
            heapq.heappush(self._queue, (seeds.start, index))
        elif cell.gaps[0] is seeds:
            self._sort_cells()

    def add(self, index: int, gaps: Iterable[range]) -> None:
        """Take further seeds to do, of a new cell or a known one."""
        while len(self._cells) <= index:
            self._cells.append(_Cell(deque(), 0))
        for seeds in gaps:
            self._enqueue(index, seeds)
            self.left += len(seeds)

    def _sort_cells(self) -> None:
        self._queue = sorted((cell.gaps[0].start, i) for i, cell in enumerate(self._cells) if cell.gaps)

    def _count_unassigned(self, cell: _Cell, runs: int) -> None:
        cell.unassigned += runs
        self.unassigned += runs
        self._unassigned_seconds += runs * cell.cost

    def _size(self, cell: _Cell) -> int:
        if not cell.cost:
            return 1
        # Each worker holds two batches, and both must be small beside its share of what remains.
        seconds = min(self._longest, max(self._shortest, self._unassigned_seconds / (4 * self._workers)))
        # A cost from few runs may be far out, and a young sweep's cells should stay level.
        return max(1, min(int(seconds / cell.cost), cell.timed_runs // 2, LARGEST_BATCH))

    def _take(self) -> Batch:
        index = self._queue[0][1]
        cell = self._cells[index]
        gap = cell.gaps.popleft()
        size = min(self._size(cell), len(gap))
        if size < len(gap):
            cell.gaps.appendleft(gap[size:])
        if cell.gaps:
            heapq.heapreplace(self._queue, (cell.gaps[0].start, index))
        else:
            heapq.heappop(self._queue)
        self._count_unassigned(cell, -size)
        return Batch(index, gap.start, gap.start + size)

    def _wants_more(self, held: Held) -> bool:
        if not held:
            return self.unassigned > 0
        cell = self._cells[held[0].cell]
        return len(held) == 1 and self.unassigned >= self._workers and 0 < cell.cost < LONG_RUN

    def feed(self, worker: int) -> list[Batch]:
        """What the worker should be given now: a batch to do, and usually one to queue behind it."""
        held = self.held[worker]
        before = len(held)
        while self._wants_more(held):
            held.append(self._take())
        if not held and self._postponed:
            held.append(self._postponed.popleft())
        return held[before:]

    def report(self, worker: int, batch: Batch, seconds: float) -> None:
        """Note that the worker did these runs."""
        self.held[worker].strike(batch)
        self.left -= batch.runs
        cell = self._cells[batch.cell]
        cell.timed_runs += batch.runs
        cell.timed_seconds += seconds
        cost = max(cell.timed_seconds / cell.timed_runs, 1e-9)
        self._unassigned_seconds += (cost - cell.cost) * cell.unassigned
        cell.cost = cost

    def take_back(self, worker: int, batches: Iterable[Batch]) -> None:
        """Note that the worker will not do these. They get their places in the order again."""
        for batch in batches:
            self.held[worker].strike(batch)
            self._enqueue(batch.cell, range(batch.start, batch.stop))

    def postpone(self, runs: Iterable[tuple[int, int]]) -> None:
        """Do these cells and seeds after all others, if they are waiting."""
        for index, seed in runs:
            cell = self._cells[index]
            place = bisect(cell.gaps, seed, key=lambda gap: gap.start) - 1
            if place >= 0 and seed in (gap := cell.gaps[place]):
                del cell.gaps[place]
                for part in filter(None, (range(seed + 1, gap.stop), range(gap.start, seed))):
                    cell.gaps.insert(place, part)
                self._count_unassigned(cell, -1)
                self._postponed.append(Batch(index, seed, seed + 1))
        self._sort_cells()
