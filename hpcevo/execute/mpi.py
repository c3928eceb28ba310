"""The ranks of an MPI launch. MPI's blocking calls spin, so this one polls and lets the caller sleep."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from hpcevo.core.errors import InputError
from hpcevo.execute.cores import allowed_cores, own_affinity
from hpcevo.execute.ending import CRASH_STATUS
from hpcevo.execute.mpi_start import start_mpi
from hpcevo.execute.parcel import Parcel, SharedMemory, explaining_shortage
from hpcevo.execute.ranks import Ranks, describe_host

TICK_SECONDS = 1.0
_SILENCE_TICKS = 20
_BEAT_TICKS = 4
_MESSAGE, _BEAT, _FAREWELL = range(3)
_MOST_AT_ONCE = 200
_MANY_RANKS, _BUSY_SECONDS = 8, 0.0005
"""The master of more ranks does not pause if it had a message this lately, since the next is about due."""
_SENDING_PAUSE, _SHORTEST_PAUSE, _LONGEST_MASTER_PAUSE, _LONGEST_PAUSE = 0.001, 0.002, 0.01, 0.025
_PIECE_BYTES = 4 << 20
_BAD_SET_UP_STATUS = 2


def _survives_dead_ranks() -> bool:
    """mpiexec ends the job when a rank dies. By default, srun leaves the others waiting."""
    return "SLURM_STEP_NUM_TASKS" in os.environ and os.environ.get("SLURM_KILL_BAD_EXIT", "0") == "0"


class MpiRanks(Ranks):
    def __init__(self, launched: int | None) -> None:
        mpi, self.library = start_mpi(launched)
        self.rank, self.size = mpi.COMM_WORLD.rank, mpi.COMM_WORLD.size
        self._comm = mpi.COMM_WORLD.Dup()  # apart from any messages of a user's script
        self._node = self._comm.Split_type(mpi.COMM_TYPE_SHARED)
        self.cores = allowed_cores(self._node.allgather(own_affinity()))[self._node.rank]
        self.hosts = self._comm.gather(describe_host(self.cores))
        self._abort = mpi.COMM_WORLD.Abort  # on any other communicator, MPICH waits for the dead rank
        self._status = mpi.Status()
        self._sending: deque[Any] = deque()
        self._inbox: list[Any] = []
        self._active = self._ticked = time.monotonic()
        peers = [0] if self.rank else range(1, self.size)
        self._silence = dict.fromkeys(peers, 0)
        """For each rank that has not said farewell, the ticks since its last message."""
        self._unaddressed = set(peers)
        self._ticks = 0
        self._watching = _survives_dead_ranks()
        self._aside = ThreadPoolExecutor(1)

    def _post(self, rank: int, message: Any, tag: int) -> None:
        self._sending.append(self._comm.isend(message, rank, tag))

    def send(self, rank: int, message: Any) -> None:
        self._post(rank, message, _MESSAGE)
        self._active = time.monotonic()

    def _watch(self) -> None:
        """Counts ticks, not seconds, so that a job that was suspended does not wake to find everyone dead."""
        self._ticked = time.monotonic()
        self._ticks += 1
        for rank in self._unaddressed:
            if (self._ticks + rank) % _BEAT_TICKS == 0:
                self._post(rank, None, _BEAT)
        for rank in self._silence:
            self._silence[rank] += 1
            if self._silence[rank] > _SILENCE_TICKS:
                self.abort(
                    CRASH_STATUS,
                    f"rank {rank} has been silent for {_SILENCE_TICKS * TICK_SECONDS:g} s, and seems dead",
                )

    def _progress(self) -> None:
        probe, status = self._comm.improbe, self._status
        for _ in range(_MOST_AT_ONCE):
            # A first probe may only fetch the message that a second one finds.
            if not (arrived := probe(status=status) or probe(status=status)):
                break
            message = arrived.recv()
            self._silence[status.source] = 0
            if status.tag == _MESSAGE:
                self._inbox.append(message)
                self._active = time.monotonic()
            elif status.tag == _FAREWELL:
                del self._silence[status.source]
        while self._sending and self._sending[0].Test():
            self._sending.popleft()
        if self._watching and time.monotonic() > self._ticked + TICK_SECONDS:
            self._watch()

    def receive(self) -> list[Any]:
        self._progress()
        messages, self._inbox = self._inbox, []
        return messages

    def pause(self) -> float:
        """The longer nothing has happened, the longer the pause."""
        quiet = time.monotonic() - self._active
        if self.rank == 0 and self.size > _MANY_RANKS and quiet < _BUSY_SECONDS:
            return 0
        if self._sending:
            return _SENDING_PAUSE
        longest = _LONGEST_PAUSE if self.rank else _LONGEST_MASTER_PAUSE
        return min(max(quiet / 2, _SHORTEST_PAUSE), longest)

    def broadcast(self, value: Any) -> Any:
        from mpi4py.util import pkl5  # for more than 2 GB

        copy = pkl5.Intracomm(self._comm).bcast(value)
        return copy if self.rank else value

    def _copy_memory(self, memory: SharedMemory, size: int, is_owner: bool) -> None:
        """From rank 0 to the other owners of a memory. Pieces keep MPI's own buffers small."""
        owners = self._comm.Split(int(is_owner))
        if is_owner and owners.size > 1:
            for start in range(0, size, _PIECE_BYTES):
                length = min(_PIECE_BYTES, size - start)
                if self.rank == 0:
                    owners.Bcast(memory.read(start, length))
                else:
                    owners.Bcast(piece := bytearray(length))
                    memory.write(start, piece)
        owners.Free()
        self._node.Barrier()  # so that no rank starts its workers on a memory that is still being filled

    def _find_memory(self, parcel: Parcel) -> tuple[SharedMemory, bool]:
        """That of the node's first rank if possible, and whether it is this rank's own."""
        if self._node.rank == 0:
            memory = SharedMemory.create(parcel.shared_bytes) if self.rank else parcel.memory
            assert memory is not None
            self._node.bcast(memory.address())
            return memory, True
        if found := SharedMemory.find(self._node.bcast(None)):
            return found, False
        return SharedMemory.create(parcel.shared_bytes), True

    def share(self, parcel: Parcel) -> None:
        if not parcel.shared_bytes:
            return
        try:
            with explaining_shortage(parcel.shared_bytes):
                parcel.memory, is_owner = self._find_memory(parcel)
                self._copy_memory(parcel.memory, parcel.shared_bytes, is_owner)
        except InputError as error:  # the other ranks are waiting for this one
            self.abort(_BAD_SET_UP_STATUS, f"rank {self.rank} {error}")

    def meanwhile[T](self, task: Callable[[], T]) -> T:
        if not self._watching:
            return task()
        future = self._aside.submit(task)
        while not wait([future], 0.05).done:
            self._progress()
        return future.result()

    def close(self) -> None:
        while self._unaddressed:
            self._post(self._unaddressed.pop(), None, _FAREWELL)
        self._active = time.monotonic()
        while self._silence or self._sending:
            time.sleep(self.pause())
            self._progress()
        self._node.Free()
        self._comm.Free()
        self._aside.shutdown()

    def abort(self, status: int, reason: str) -> None:
        print(f"hpcevo: {reason}. The same command resumes the sweep.", file=sys.stderr, flush=True)
        time.sleep(0.1)  # for the launcher to pass that on
        self._abort(status)
