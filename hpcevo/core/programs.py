"""Ends the programs that a run leaves behind, and counts the CPU time of all that it starts."""

import os
import resource
from contextlib import suppress
from typing import Any

import psutil

from hpcevo.core.processes import descendants, kill


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _is_running(process: Any) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Programs:
    """For a worker, which adopts every orphan among its descendants."""

    def __init__(self) -> None:
        self.cut_short = False
        """Whether a running program was ended. The user's code may count on it, so the worker must go too."""
        self._kept: list[Any] = []
        self.keep()
        self._seconds = self._cpu_seconds()

    def keep(self) -> None:
        """Spare the programs that run now. An import or a constructor started them, to serve many runs."""
        self._kept = psutil.Process().children() if _has_children() else []

    def _kept_trees(self) -> list[Any]:
        return [*self._kept, *descendants(process.pid for process in self._kept)] if self._kept else []

    def _cpu_seconds(self) -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = usage.ru_utime + usage.ru_stime
        for process in self._kept_trees():
            with suppress(psutil.Error):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    def _end_leftovers(self) -> None:
        # The children of each one that is ended become this process's own.
        while leftovers := [child for child in psutil.Process().children() if child not in self._kept]:
            self.cut_short = self.cut_short or any(map(_is_running, leftovers))
            kill(leftovers)
            for process in leftovers:
                with suppress(ChildProcessError):
                    os.waitpid(process.pid, 0)

    def finish_run(self) -> float:
        """End what the run left behind, and return the CPU seconds of programs since the last call."""
        if _has_children():
            self._end_leftovers()
        before, self._seconds = self._seconds, self._cpu_seconds()
        return max(0.0, self._seconds - before)
