"""Notices that a worker's memory keeps growing from run to run."""

import mmap
import os

ALLOWED_BYTES = 256 << 20
_CHECK_SECONDS = 0.005


class LeakWatch:
    """The first run may take what it needs. So may a later one, since cells differ, but not several."""

    def __init__(self) -> None:
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        self._checked = 0.0
        self._first: list[int] = []
        self._growth = self._largest_step = 0

    def is_leaking(self, now: float) -> bool:
        """Ask between runs."""
        if now < self._checked + _CHECK_SECONDS:
            return False
        self._checked = now
        # Address space and resident memory: a cluster may limit either.
        sizes = [int(pages) * mmap.PAGESIZE for pages in os.pread(self._statm, 100, 0).split()[:2]]
        self._first = self._first or sizes
        growth = max(size - first for size, first in zip(sizes, self._first, strict=True))
        self._largest_step = max(self._largest_step, growth - self._growth)
        self._growth = growth
        return growth > ALLOWED_BYTES + 2 * self._largest_step
