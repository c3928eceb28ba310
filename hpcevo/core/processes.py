"""The processes that a user's code starts."""

import atexit
import os
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

importing_again = threading.Event()
"""Set while a process that hpcevo started imports the user's modules."""


def end_if_forked(process: int, error: BaseException | None = None) -> None:
    """Call it where a user's code returns or raises. A copy forked from `process` ends, as a script would."""
    if os.getpid() == process:
        return
    status = 0
    if isinstance(error, SystemExit):
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
    elif error is not None:
        status = 1
        traceback.print_exception(error)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def descendants(parents: Iterable[int]) -> list[Any]:
    """The children of these processes, their children and so on, each a `psutil.Process`."""
    import psutil

    children = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    found = [child for parent in parents for child in children.pop(parent, ())]
    for process in found:
        found += children.pop(process.pid, ())
    return found


def kill(processes: Iterable[Any]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()


@contextmanager
def ending_leftovers_at_exit() -> Iterator[None]:
    """Programs that are started meanwhile and left running end with this process."""
    before = set(descendants([os.getpid()]))
    try:
        yield
    finally:
        if started := set(descendants([os.getpid()])) - before:
            atexit.register(kill, started)
