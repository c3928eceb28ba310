"""Does a cell's run for a seed in this process. Workers, pilots and replays all use it."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from hpcevo.algorithms.observer import Observer, observed_names
from hpcevo.algorithms.recording import perform, record_columns
from hpcevo.core.processes import end_if_forked
from hpcevo.core.record import Column, describe_failure, failed_record
from hpcevo.generators.streams import Streams
from hpcevo.kernels.arithmetic import keep_tiny_numbers

if TYPE_CHECKING:
    from hpcevo.algorithms.base import Algorithm
    from hpcevo.algorithms.stop_rules import StopRule
    from hpcevo.core.programs import Programs
    from hpcevo.generators import Generator
    from hpcevo.problems.base import Problem


class CellWork(NamedTuple):
    algorithm: str
    problem: str
    parameters: Any
    generators: tuple[str, ...]
    """A label for each slot."""
    seeded: tuple[str, ...]


@dataclass(frozen=True)
class Work:
    """All that runs depend on. Each worker is sent it once."""

    algorithms: dict[str, type[Algorithm]]
    problems: dict[str, Problem]
    generators: dict[str, Generator]
    cells: dict[int, CellWork]
    """By number. Those that a plan adds later are sent with their first batch."""
    trace: bool
    stop_rule: StopRule | None


class Runner:
    """Keeps the algorithm's instance for as long as the problem and the parameters stay the same."""

    def __init__(self, work: Work, threads: int = 1, programs: Programs | None = None) -> None:
        self.programs = programs
        """Given in a worker that runs a user's code."""
        self.work = work
        self.columns: dict[str, Column] = {}
        self.observer: Observer | None = None
        """These two are those of the latest run."""
        self._threads = threads
        self._columns_of = {label: record_columns(cls, work.trace) for label, cls in work.algorithms.items()}
        self._cell = -1
        self._instance: Algorithm | None = None

    def _can_reuse_instance(self, cell: CellWork) -> bool:
        before = self.work.cells.get(self._cell)
        if before is None or before.parameters is not cell.parameters:
            return False
        return (before.algorithm, before.problem) == (cell.algorithm, cell.problem)

    def _enter(self, index: int) -> None:
        work, cell = self.work, self.work.cells[index]
        algorithm, self._problem = work.algorithms[cell.algorithm], work.problems[cell.problem]
        self.columns = self._columns_of[cell.algorithm]
        if not self._can_reuse_instance(cell):
            self._cell, self._instance = -1, None  # free its memory first
            self._instance = algorithm(
                self._problem, cell.parameters, self._threads if algorithm.threaded else 1
            )
            if self.programs:
                self.programs.keep()
        labels = zip(algorithm.slots, cell.generators, strict=True)
        self._generators = {slot: work.generators[label] for slot, label in labels}
        self._seeded, self._names = cell.seeded, observed_names(algorithm.observed)
        self._judge = work.stop_rule.judge(cell.problem) if work.stop_rule else None
        self._cell = index

    def run(
        self,
        cell: int,
        seed: int,
        keep_history: bool = False,
        make_observer: Callable[..., Observer] = Observer,
    ) -> dict[str, Any]:
        """The record of one run. If the algorithm raises, its status is `failed`.

        The process must run nothing else meanwhile, for `cpu_seconds`.
        """
        process, started = os.getpid(), time.process_time()
        try:
            if cell != self._cell:
                self._enter(cell)
            assert self._instance is not None
            keep_tiny_numbers()  # a user's module may have loaded a library that flushes them
            self.observer = make_observer(self._names, self._problem.maximize, self._judge, keep_history)
            streams = Streams(self._generators, seed, self._seeded)
            record = perform(self._instance, streams, self.observer, self.work.trace)
            self._problem.check_files()
        except (Exception, SystemExit) as error:  # one run's fault must not end the sweep
            end_if_forked(process, error)
            record = failed_record(self.columns, describe_failure(error))
        end_if_forked(process)
        record["cpu_seconds"] = time.process_time() - started
        if self.programs:
            record["cpu_seconds"] += self.programs.finish_run()
        return record
