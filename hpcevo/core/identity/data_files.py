"""The data files that a user's code reads: which they are, and whether they have changed."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hpcevo.core.identity.modules import is_installed

_NOT_DATA = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/")
_FILE_CLOCK = 5
"""CLOCK_REALTIME_COARSE, by which Linux stamps files."""
_listeners: list[list[str]] = []


class WatchedFile:
    """A file as it was when the job was read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._read_stamp()
        self.digest = self._read_digest()

    def _read_stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size

    def _read_digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check(self) -> None:
        """Raise if it was edited. It is read again only if its time or size has changed."""
        if self.path.is_file() and (stamp := self._read_stamp()) != self._stamp:
            if self._read_digest() != self.digest:
                raise RuntimeError(f"{self.path} was edited after the sweep began")
            self._stamp = stamp


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _listeners and not isinstance(arguments[0], int):
        _listeners[-1].append(os.fsdecode(arguments[0]))


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _is_data(path: Path, since: float) -> bool:
    if path.suffix in (".py", ".pyc") or is_installed(path) or str(path).startswith(_NOT_DATA):
        return False
    return path.is_file() and path.stat().st_mtime < since


@contextmanager
def noting_reads(found: set[Path]) -> Iterator[None]:
    """Add to `found` the files that Python opens meanwhile, and that nothing writes to."""
    _listen()
    since = time.clock_gettime(_FILE_CLOCK)
    _listeners.append([])
    try:
        yield
    finally:
        paths = {Path(name).absolute() for name in _listeners.pop()}
    found.update(path for path in paths if _is_data(path, since))
