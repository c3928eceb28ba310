"""One process's workers: starts them, talks to them, replaces those that crash or hang, and ends them."""

import math
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hpcevo.core.durations import format_duration
from hpcevo.core.errors import InputError
from hpcevo.core.processes import descendants, kill
from hpcevo.execute.messages import (
    LAGGING_SECONDS,
    Assignment,
    Batch,
    Broken,
    HandBack,
    Lagging,
    NewCell,
    Order,
    Ready,
    Report,
    Retiring,
    Returned,
    SetUp,
    Stop,
)
from hpcevo.execute.workers.child import Child

GRACE_SECONDS = 1.5
"""How long a worker that is told to stop may take, before it is killed."""
_MOST_FAILED_STARTS = 3
_LOOK_SECONDS = 0.1
_LONGEST_STEP = 2.0
"""A longer gap between two looks means that the job was suspended, which is no run's fault."""


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot start a worker: {error.strerror}") from None


class Pool:
    def __init__(self) -> None:
        self._children: dict[int, Child] = {}
        self._selector = selectors.DefaultSelector()
        with _explaining():
            self._positions = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._path = list(map(str, sys.path))
        self._set_up: SetUp | None = None
        self._new_cells: dict[int, NewCell] = {}
        self._first = 0
        self._outbox: list[Any] = []
        self._kill_at = math.inf
        self._looked = time.monotonic()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)
        self._selector.close()
        self._positions.close()

    def __len__(self) -> int:
        return len(self._children)

    def _start(self, index: int) -> Child:
        with _explaining():
            child = self._children[index] = Child(index, self._positions.fileno(), self._path)
        self._selector.register(child.channel.socket, selectors.EVENT_READ, child)
        return child

    def _end(self, children: list[Child]) -> None:
        programs = []
        if children and self._set_up and self._set_up.code:  # some may have left the worker's process group
            programs = descendants(
                child.process.pid for child in children if child.process.returncode is None
            )
        for child in children:
            child.kill()
        if programs:
            kill(programs)
        for child in children:
            self._selector.unregister(child.channel.socket)
            child.close()
            del self._children[child.index]

    def resize(self, workers: int) -> None:
        """Start or end idle workers. They import what they can while they wait for their set-up."""
        self._end([child for child in self._children.values() if child.index >= workers])
        for index in range(len(self), workers):
            self._start(index)

    def set_up(self, numbers: range, set_up: SetUp) -> None:
        """Become the workers with these numbers in the sweep."""
        if self._set_up:
            self.resize(0)  # a worker is set up only once
        self.resize(len(numbers))
        self._first, self._set_up = numbers.start, set_up
        for child in self._children.values():
            child.send(set_up)

    def _give(self, child: Child, batch: Batch) -> None:
        child.held.append(batch)
        if batch.cell in self._new_cells:
            child.send(self._new_cells[batch.cell])
        child.send(batch)

    def obey(self, order: Order) -> None:
        child = self._children.get(order.worker - self._first)
        if child is None:
            return
        if isinstance(order, Assignment):
            if order.cell:
                self._new_cells[order.cell.number] = order.cell
            self._give(child, order.batch)
        elif isinstance(order, HandBack):
            if child.ready:
                child.send(order)
        elif child.run_in_hand() == (order.cell, order.seed):
            self._end([child])
            self._pass_on(child, Returned(-1, list(child.held)))
            self._restart(child)

    def runs_in_hand(self) -> list[tuple[int, float]]:
        """The cell of each run that is under way, and the seconds that it has taken so far."""
        return [(child.run[0], child.run_seconds) for child in self._children.values() if child.run]

    def stop(self) -> None:
        """Have the workers hand in their finished runs and end. Then `poll` until none is left."""
        self._kill_at = min(self._kill_at, time.monotonic() + GRACE_SECONDS)
        self._end([child for child in self._children.values() if not child.held])
        for child in self._children.values():
            child.send(Stop())

    def _pass_on(self, child: Child, message: Report | Returned) -> None:
        for batch in [message.batch] if isinstance(message, Report) else message.batches:
            child.held.strike(batch)
        self._outbox.append(message._replace(worker=self._first + child.index))

    def _fail(self, child: Child, run: tuple[int, int], reason: str, timed_out: bool = False) -> None:
        from hpcevo.execute.workers.reports import report_failure

        report = report_failure(*run, reason, child.run_seconds)
        self._pass_on(child, report._replace(timed_out=timed_out))

    def _restart(self, child: Child) -> None:
        """Have a new process do what an ended one held."""
        if self._kill_at == math.inf:
            successor = self._start(child.index)
            successor.failed_starts = 0 if child.ready else child.failed_starts + 1
            if self._set_up:
                successor.send(self._set_up)
            for batch in child.held:
                self._give(successor, batch)

    def _blame(self, child: Child) -> None:
        """Every crash must use up a run or a try, or crashes could go on for ever."""
        cell, seed = child.run_in_hand() or child.held[0][:2]
        if child.process.returncode == -signal.SIGKILL and child.position().has_finished_a_run:
            # Earlier runs may have leaked the memory, so this one gets a try in a new process.
            child.held.strike(Batch(cell, seed, seed + 1))
            child.held.insert(0, Batch(cell, seed, seed + 1))
        else:
            self._fail(child, (cell, seed), child.cause_of_death())

    def _replace(self, child: Child) -> None:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(GRACE_SECONDS)  # its socket closes a moment before its status is known
        self._end([child])
        if self._kill_at < math.inf:
            return
        if not child.ready and child.failed_starts + 1 == _MOST_FAILED_STARTS:
            self._outbox.append(Broken(child.cause_of_death()))
            return
        if child.ready and child.held and not child.retiring:
            self._blame(child)
        self._restart(child)

    def _read(self, child: Child) -> None:
        try:
            messages = child.channel.receive()
        except EOFError:
            return self._replace(child)
        for message in messages:
            if isinstance(message, Ready):
                child.ready = True
            elif isinstance(message, Retiring):
                child.retiring = True
            elif isinstance(message, Report | Returned):
                self._pass_on(child, message)
            else:
                self._outbox.append(message)

    def _look_at(self, child: Child, step: float) -> None:
        """Time the run in hand, which costs the worker nothing."""
        if child.process.poll() is not None:  # a process that it forked may hold its socket open
            return child.channel.socket.shutdown(socket.SHUT_RD)
        run = child.run_in_hand()
        if run is None or run != child.run:
            child.run, child.run_seconds = run, 0.0
            return
        child.run_seconds += step
        timeout = self._set_up and self._set_up.timeout
        if timeout and child.run_seconds >= timeout:
            self._end([child])
            self._fail(child, run, f"the run was ended at the timeout of {format_duration(timeout)}", True)
            self._restart(child)
        elif child.run_seconds - step < LAGGING_SECONDS <= child.run_seconds:
            self._outbox.append(Lagging(self._first + child.index, *run))

    def poll(self, timeout: float) -> list[Report | Returned | Lagging | Broken]:
        """Wait at most `timeout` seconds for the workers to say something."""
        for key, _ in self._selector.select(0 if self._outbox else timeout):
            self._read(key.data)
        now = time.monotonic()
        if now > self._kill_at and not self._outbox:
            self._end(list(self._children.values()))
        if now >= self._looked + _LOOK_SECONDS:
            step, self._looked = min(now - self._looked, _LONGEST_STEP), now
            for child in list(self._children.values()):
                self._look_at(child, step)
        messages, self._outbox = self._outbox, []
        return messages
