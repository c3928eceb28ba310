"""One writer at a time, on any shared file system, with nothing to clear up after a crash.

File locks may be local to a node, or absent, on Lustre and NFS. A lease is a small file that names its owner,
who rewrites it every second.
"""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcevo.store.layout import Layout, StoreError, place

HEARTBEAT_SECONDS = 1.0
STALE_SECONDS = 15.0
"""How long another host's lease must be seen to stand still."""
ABANDONED_SECONDS = 600.0
"""An age that no difference between clocks explains, so that there is no need to watch."""
_log = logging.getLogger("hpcevo")


def _process_table() -> str:
    """Equal for two processes only if each can look the other up: same boot, same container."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()} {os.getuid()}"


def _birth(pid: int) -> str | None:
    """When a living process started, which tells it from a later one with its number."""
    with suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] in "ZX" else fields[19]
    return None


@dataclass(frozen=True)
class Claim:
    """A lease as it was at one moment."""

    path: Path
    owner: dict[str, Any]
    age: float

    def alive(self) -> bool | None:
        """Whether its owner still writes here, or None if only watching can tell."""
        if self.owner.get("table") == _process_table():
            copied = self.owner["directory"] != self.path.parent.stat().st_ino
            return not copied and _birth(self.owner["pid"]) == self.owner["birth"]
        return False if self.age > ABANDONED_SECONDS else None

    def __str__(self) -> str:
        job = f" (Slurm job {self.owner['slurm_job']})" if self.owner.get("slurm_job") else ""
        return f"process {self.owner.get('pid', '?')} on {self.owner.get('host', 'another host')}{job}"


def _claim(path: Path) -> Claim | None:
    # Opening the file makes NFS ask the server, where stat alone would answer from a cache.
    with suppress(FileNotFoundError), path.open("rb") as file:
        owner = {}
        with suppress(ValueError):  # a power cut can leave it empty
            owner = json.load(file)
        return Claim(path, owner, time.time() - os.fstat(file.fileno()).st_mtime)
    return None


def _claims(layout: Layout) -> list[Claim]:
    return [claim for path in layout.leases().values() if (claim := _claim(path))]


def current_writer(layout: Layout) -> Claim | None:
    """Who seems to be writing, judged at a glance."""
    for claim in _claims(layout):
        alive = claim.alive()
        if alive or (alive is None and claim.age < STALE_SECONDS):
            return claim
    return None


def _busy(layout: Layout, who: object) -> StoreError:
    return StoreError(
        f"{layout.directory} is being written by {who}; wait for it, stop it, or choose another directory"
    )


def _beats(claim: Claim, waiting: Callable[[], None]) -> bool:
    _log.warning("hpcevo: watching for up to %.0f s whether %s still writes here.", STALE_SECONDS, claim)
    deadline = time.monotonic() + STALE_SECONDS
    while time.monotonic() < deadline:
        waiting()
        time.sleep(HEARTBEAT_SECONDS / 10)
        now = _claim(claim.path)
        if now is None or now.owner != claim.owner:
            return now is not None
    return False


def dead_claims(layout: Layout, waiting: Callable[[], None] = lambda: None) -> list[Claim]:
    """The leases that crashes left behind. Raises StoreError if one has a living owner."""
    claims = _claims(layout)
    for claim in claims:
        alive = claim.alive()
        if alive or (alive is None and _beats(claim, waiting)):
            raise _busy(layout, claim)
    return claims


class Lease:
    """The right to write to an existing directory, taken over from the `dead` claims."""

    def __init__(self, layout: Layout, dead: list[Claim]) -> None:
        self._layout = layout
        self._owner = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "slurm_job": os.environ.get("SLURM_JOB_ID", ""),
            "birth": _birth(os.getpid()),
            "table": _process_table(),
            "directory": layout.directory.stat().st_ino,
            "token": os.urandom(8).hex(),
        }
        self._take(dead)
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="lease", daemon=True)
        self._heart.start()

    def _text(self) -> bytes:
        # Always of one length, so that it can be overwritten in place, even on a full disk.
        return json.dumps(self._owner | {"beat": os.urandom(8).hex()}).encode()

    def _take(self, dead: list[Claim]) -> None:
        # Rivals who saw the same dead leases reach for the same next name, and only one gets it.
        self._path = self._layout.lease(1 + max((int(claim.path.suffix[1:]) for claim in dead), default=0))
        with self._layout.aside() as aside:
            aside.write_bytes(self._text())
            try:
                place(aside, self._path)
            except FileExistsError, FileNotFoundError:  # the winner also clears away unfinished files
                raise _busy(self._layout, _claim(self._path) or "another process") from None
        others = [claim for claim in _claims(self._layout) if claim.path != self._path]
        for claim in others:
            if claim.owner not in [known.owner for known in dead]:
                self._path.unlink(missing_ok=True)
                raise _busy(self._layout, claim)
        for claim in others:
            claim.path.unlink(missing_ok=True)

    def _held(self) -> bool:
        claim = _claim(self._path)
        return claim is not None and claim.owner.get("token") == self._owner["token"]

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # the next commit reports a disk's trouble
                if self._held():
                    with self._path.open("r+b") as file:
                        file.write(self._text())

    def confirm(self) -> None:
        """Raise StoreError if another writer took over, as it may while this one is suspended."""
        if not self._held():
            raise StoreError(
                f"{self._layout.directory} was taken over by another writer, or removed; stopping"
            )

    def release(self) -> None:
        self._released.set()
        self._heart.join()
        with suppress(OSError):
            if self._held():
                self._path.unlink()
