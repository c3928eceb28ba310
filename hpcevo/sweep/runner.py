"""Does a cell's run for a seed in this process. Workers, pilots and replays all use it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from hpcevo.generators.streams import Streams
from hpcevo.observer import Observer, observed_names
from hpcevo.record import describe_failure, failed_record, perform, record_columns

if TYPE_CHECKING:
    from hpcevo.algorithms.base import Algorithm
    from hpcevo.culling.model import Model
    from hpcevo.generators import Generator
    from hpcevo.problems.base import Problem


class CellWork(NamedTuple):
    problem: str
    parameters: Any
    generators: tuple[str, ...]
    """A label for each slot."""
    seeded: tuple[str, ...]


@dataclass(frozen=True)
class Work:
    """All that runs depend on. Each worker is sent it once."""

    algorithm: type[Algorithm]
    problems: dict[str, Problem]
    generators: dict[str, Generator]
    cells: list[CellWork]
    trace: bool
    model: Model | None


class Runner:
    """Keeps the algorithm's instance for as long as the problem and the parameters stay the same."""

    def __init__(self, work: Work, threads: int = 1) -> None:
        self.columns = record_columns(work.algorithm, work.trace)
        self.observer: Observer | None = None
        """That of the latest run."""
        self._work = work
        self._threads = threads
        self._names = observed_names(work.algorithm.observed)
        self._cell = -1
        self._instance: Algorithm | None = None

    def _enter(self, index: int) -> None:
        work, cell = self._work, self._work.cells[index]
        problem = work.problems[cell.problem]
        before = work.cells[self._cell]
        if (
            self._instance is None
            or before.problem != cell.problem
            or before.parameters is not cell.parameters
        ):
            self._cell, self._instance = -1, None  # free its memory first
            self._instance = work.algorithm(problem, cell.parameters, self._threads)
        self._generators = {
            slot: work.generators[label]
            for slot, label in zip(work.algorithm.slots, cell.generators, strict=True)
        }
        self._seeded = cell.seeded
        self._maximize = problem.maximize
        self._judge = work.model.judge(cell.problem) if work.model else None
        self._cell = index

    def run(self, cell: int, seed: int, keep_history: bool = False) -> dict[str, Any]:
        """The record of one run. If the algorithm raises, its status is `failed`."""
        set_up = 0.0
        if cell != self._cell:
            started = time.process_time()
            try:
                self._enter(cell)
            except (Exception, SystemExit) as error:  # the constructor may be a user's
                return failed_record(self.columns, describe_failure(error))
            set_up = time.process_time() - started
        assert self._instance is not None
        self.observer = Observer(self._names, self._maximize, self._judge, keep_history)
        streams = Streams(self._generators, seed, self._seeded)
        record = perform(self._instance, streams, self.observer, self._work.trace)
        record["cpu_seconds"] += set_up
        return record
