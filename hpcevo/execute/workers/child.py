"""A worker process, as its parent sees it."""

import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from hpcevo.core.environment import worker_environment
from hpcevo.execute.held import Held
from hpcevo.execute.messages import SetUp
from hpcevo.execute.stopping import SIGNALS
from hpcevo.execute.workers.channel import Channel
from hpcevo.execute.workers.worker import POSITION_BYTES

_BOOT = "import sys; sys.path[:] = sys.argv[5:]; from hpcevo.execute.workers.worker import main; main()"
_POSITION = struct.Struct("3q")


class Position(NamedTuple):
    cell: int
    seed: int
    has_finished_a_run: int


class Child:
    def __init__(self, index: int, positions: int, path: list[str]) -> None:
        """Start it. `positions` is the descriptor of the memory in which workers say where they are."""
        self.index = index
        self.held = Held()
        self.ready = self.retiring = False
        self.failed_starts = 0
        self.run: tuple[int, int] | None = None
        """The cell and seed that it was last seen on."""
        self.run_seconds = 0.0
        self._positions = positions
        os.pwrite(positions, _POSITION.pack(-1, -1, 0).ljust(POSITION_BYTES, b"\0"), index * POSITION_BYTES)
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        lifeline, self._lifeline = os.pipe()
        descriptors = (theirs.fileno(), positions, lifeline)
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # inherited, until it has its handlers
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *map(str, (*descriptors, index)), *path],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=descriptors,
                env=worker_environment(),
                start_new_session=True,  # so that Ctrl-C reaches no program that a run has started
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            theirs.close()
            os.close(lifeline)

    def send(self, message: Any) -> None:
        memory = message.work.memory if isinstance(message, SetUp) else None
        with suppress(ConnectionError):  # it has died, which the pool will see
            self.channel.send(message, memory.descriptor if memory else None)

    def position(self) -> Position:
        return Position(
            *_POSITION.unpack(os.pread(self._positions, _POSITION.size, self.index * POSITION_BYTES))
        )

    def run_in_hand(self) -> tuple[int, int] | None:
        cell, seed, _ = self.position()
        return (cell, seed) if self.held.holds(cell, seed) else None

    def kill(self) -> None:
        """With the programs of its process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.process.wait()
        self.channel.socket.close()
        os.close(self._lifeline)

    def cause_of_death(self) -> str:
        status = self.process.returncode
        if status >= 0:
            return f"the worker exited with status {status}"
        hint = "; was it out of memory?" if status == -signal.SIGKILL else ""
        return f"the worker died of signal {-status} ({signal.strsignal(-status)}){hint}"
