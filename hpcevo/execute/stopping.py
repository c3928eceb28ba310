"""The reasons to end a sweep early: signals and the time limit."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP)
_forking = threading.local()


class Interrupted(BaseException):
    """Raised by a signal, where there is nothing to save."""


class StopRequest:
    def __init__(self, max_time: float | None = None) -> None:
        self.started = time.monotonic()
        self.signal: int | None = None
        self._since = self.started + (max_time or math.inf)
        self._raising = False

    @property
    def made(self) -> bool:
        return time.monotonic() >= self._since

    def overdue(self) -> bool:
        """Whether even work that would complete the sweep must be given up."""
        return time.monotonic() >= self._since + 2

    def note(self, number: int | None, _frame: object = None) -> None:
        self.signal = self.signal or number
        self._since = min(self._since, time.monotonic())
        if self._raising:
            self._raising = False
            raise Interrupted

    def check(self) -> None:
        if self.made:
            raise Interrupted

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Let a signal cut short something that never looks at the flag."""
        if self.signal:
            raise Interrupted
        self._raising = threading.current_thread() is threading.main_thread()
        try:
            yield
        finally:
            self._raising = False


def _block_signals() -> None:
    """Or a signal that comes right after a fork would meet the parent's handler."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)


def _unblock_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _restore_defaults() -> None:
    for number in SIGNALS:
        if isinstance(getattr(signal.getsignal(number), "__self__", None), StopRequest):
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    _unblock_signals()


@cache
def _watch_forks() -> None:
    os.register_at_fork(
        before=_block_signals, after_in_parent=_unblock_signals, after_in_child=_restore_defaults
    )


def note_signals(numbers: Iterable[signal.Signals], request: StopRequest) -> dict[signal.Signals, Any]:
    """Returns the former handlers. A process that is forked from this one gets the default ones."""
    _watch_forks()
    return {number: signal.signal(number, request.note) for number in numbers}


@contextmanager
def catch_stops(max_time: float | None) -> Iterator[StopRequest]:
    """Turn signals into a flag meanwhile. Python lets only the main thread do that."""
    request = StopRequest(max_time)
    numbers = set(SIGNALS) if threading.current_thread() is threading.main_thread() else set()
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # as nohup leaves it
        numbers.discard(signal.SIGHUP)
    before = note_signals(numbers, request)
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
