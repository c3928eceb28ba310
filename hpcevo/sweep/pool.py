"""One process's workers: starts them, talks to them, replaces those that crash, and ends them."""

import math
import os
import selectors
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from hpcevo.errors import InputError
from hpcevo.sweep.channel import Channel
from hpcevo.sweep.environment import worker_environment
from hpcevo.sweep.messages import Batch, Broken, Ready, Report, SetUp, Stop
from hpcevo.sweep.stopping import SIGNALS
from hpcevo.sweep.worker import POSITION_BYTES

GRACE_SECONDS = 1.5
"""How long a worker that is told to stop may take, before it is killed."""
_MOST_FAILED_STARTS = 3
_BOOT = "import sys; sys.path[:] = sys.argv[4:]; from hpcevo.sweep.worker import main; main()"


def _death(status: int) -> str:
    if status >= 0:
        return f"the worker exited with status {status}"
    hint = "; was it out of memory?" if status == -signal.SIGKILL else ""
    return f"the worker died of signal {-status} ({signal.strsignal(-status)}){hint}"


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot start a worker: {error.strerror}") from None


@dataclass
class _Child:
    index: int
    process: subprocess.Popen[bytes]
    channel: Channel
    failed_starts: int
    ready: bool = False
    held: deque[Batch] = field(default_factory=deque)
    """The seeds that it was given and has not reported."""

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # it has died, which `poll` will see
            self.channel.send(message)

    def strike(self, runs: int) -> None:
        batch = self.held.popleft()
        if batch.start + runs < batch.stop:
            self.held.appendleft(batch._replace(start=batch.start + runs))


class Pool:
    """Use it from one thread, which must outlive it: the kernel ends the workers with that thread."""

    def __init__(self) -> None:
        self._children: dict[int, _Child] = {}
        self._selector = selectors.DefaultSelector()
        with _explaining():
            self._positions = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._path = list(map(str, sys.path))
        self._set_up: SetUp | None = None
        self._columns: Mapping[str, Any] = {}
        self._first = 0
        self._kill_at = math.inf
        self._checked = time.monotonic()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)
        self._selector.close()
        self._positions.close()

    def __len__(self) -> int:
        return len(self._children)

    def _spawn(self, index: int, end: socket.socket) -> subprocess.Popen[bytes]:
        fds = (end.fileno(), self._positions.fileno())
        os.pwrite(fds[1], bytes(POSITION_BYTES), index * POSITION_BYTES)
        command = [sys.executable, "-c", _BOOT, *map(str, (*fds, index)), *self._path]
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # inherited, until it can ignore them
        try:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=fds, env=worker_environment()
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _start(self, index: int, failed_starts: int = 0) -> _Child:
        with _explaining():
            ours, theirs = socket.socketpair()
            with theirs:
                process = self._spawn(index, theirs)
        child = self._children[index] = _Child(index, process, Channel(ours), failed_starts)
        self._selector.register(ours, selectors.EVENT_READ, child)
        return child

    def _end(self, children: list[_Child]) -> None:
        for child in children:
            child.process.kill()
        for child in children:
            child.process.wait()
            self._selector.unregister(child.channel.socket)
            child.channel.socket.close()
            del self._children[child.index]

    def resize(self, workers: int) -> None:
        """Start or end idle workers. They import what they can while they wait for their set-up."""
        self._end([child for child in self._children.values() if child.index >= workers])
        for index in range(len(self), workers):
            self._start(index)

    def set_up(self, numbers: range, set_up: SetUp, columns: Mapping[str, Any]) -> None:
        """Become the workers with these numbers in the sweep."""
        if self._set_up:
            self.resize(0)  # a worker is set up only once
        self.resize(len(numbers))
        self._first, self._set_up, self._columns = numbers.start, set_up, columns
        for child in self._children.values():
            child.send(set_up)

    def give(self, worker: int, batch: Batch) -> None:
        if child := self._children.get(worker - self._first):
            child.held.append(batch)
            child.send(batch)

    def stop(self) -> None:
        """Have the workers hand in their finished runs and end. Then `poll` until none is left."""
        self._kill_at = min(self._kill_at, time.monotonic() + GRACE_SECONDS)
        self._end([child for child in self._children.values() if not child.held])
        for child in self._children.values():
            child.send(Stop())

    def _blame(self, child: _Child, reason: str) -> Report:
        """Fail the run that was in hand, and leave the rest of its batch to be done."""
        from hpcevo.record import failed_record
        from hpcevo.sweep.reports import make_report

        cell, seed = struct.unpack("2q", os.pread(self._positions.fileno(), 16, child.index * POSITION_BYTES))
        batch = child.held.popleft()
        if cell != batch.cell or not batch.start <= seed < batch.stop:
            seed = batch.start  # every crash must use up a run, or crashes could go on for ever
        rest = (batch._replace(start=seed + 1), batch._replace(stop=seed))
        child.held.extendleft(part for part in rest if part.start < part.stop)
        return make_report(self._columns, batch.cell, seed, [failed_record(self._columns, reason)], 0.0)

    def _replace(self, child: _Child) -> list[Report | Broken]:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(GRACE_SECONDS)  # its socket closes a moment before its status is known
        self._end([child])
        if self._kill_at < math.inf:
            return []
        reason = _death(child.process.returncode)
        failed_starts = 0 if child.ready else child.failed_starts + 1
        if failed_starts == _MOST_FAILED_STARTS:
            return [Broken(reason)]
        reports = [self._blame(child, reason)] if child.ready and child.held else []
        successor = self._start(child.index, failed_starts)
        successor.held = child.held
        for message in (self._set_up, *child.held) if self._set_up else ():
            successor.send(message)
        return [report._replace(worker=self._first + child.index) for report in reports]

    def _read(self, child: _Child) -> list[Report | Broken]:
        try:
            messages = child.channel.receive()
        except EOFError:
            return self._replace(child)
        passed: list[Report | Broken] = []
        for message in messages:
            if isinstance(message, Ready):
                child.ready = True
            elif isinstance(message, Report):
                child.strike(message.runs)
                passed.append(message._replace(worker=self._first + child.index))
            else:
                passed.append(message)
        return passed

    def poll(self, timeout: float) -> list[Report | Broken]:
        """Wait at most `timeout` seconds for the workers to say something."""
        messages = [message for key, _ in self._selector.select(timeout) for message in self._read(key.data)]
        now = time.monotonic()
        if now > self._kill_at and not messages:
            self._end(list(self._children.values()))
        if now > self._checked + 1:
            self._checked = now
            for child in self._children.values():
                if child.process.poll() is not None:  # a process that it forked may hold its socket open
                    child.channel.socket.shutdown(socket.SHUT_RD)
        return messages
