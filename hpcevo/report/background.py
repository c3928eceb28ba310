"""Does a part of the report in a second process, since drawing takes most of a report's time."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

_tasks: list[Callable[[], Any]] = []
"""In the second process. A task gets there by the fork, so only its result is pickled."""


def _do_task() -> Any:
    return _tasks.pop()()


def _can_fork() -> bool:
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return alone and (os.process_cpu_count() or 1) > 1


@contextmanager
def in_background[T](task: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that returns the task's result. With one core or other threads, that does the task."""
    if not _can_fork():
        yield task
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, context, initializer=_tasks.append, initargs=(task,)) as pool:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about BLAS's threads
            future = pool.submit(_do_task)
        yield future.result
