"""A worker process. Its main thread does runs, and a second thread listens to the parent.

Only the standard library is imported up here, so that the second thread listens from the start.
"""

import mmap
import os
import pickle
import queue
import selectors
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from hpcevo.core.processes import importing_again
from hpcevo.execute.messages import Batch, Broken, HandBack, NewCell, Ready, Retiring, Returned, Stop
from hpcevo.execute.parcel import Parcel, SharedMemory
from hpcevo.execute.stopping import StopRequest
from hpcevo.execute.workers.channel import Channel
from hpcevo.execute.workers.detach import detach
from hpcevo.execute.workers.leaks import LeakWatch

FLUSH_SECONDS = 4.0
"""With the store's time between commits, this must stay well under the 10 s that a kill may cost."""
POSITION_BYTES = 128
"""Each worker has this much of the shared memory, so that no two write to one cache line."""


def _exit_after(task: Callable[[], None]) -> NoReturn:
    """Whichever thread ends first ends the process, even in the middle of a run."""
    status = 0
    try:
        task()
    except EOFError, ConnectionError:  # the parent is gone
        os.killpg(0, signal.SIGKILL)
    except BaseException:
        status = 1
        traceback.print_exc()
    finally:
        os._exit(status)


def _load_users_code(code: bytes, work: Parcel) -> Any:
    import multiprocessing

    importing_again.set()
    pickle.loads(code).install()
    loaded = work.open()
    importing_again.clear()
    if multiprocessing.get_start_method(allow_none=True) is None:
        multiprocessing.set_start_method("fork")  # the other methods would import the files as they are now
    return loaded


class Worker:
    def __init__(self, channel: Channel, position: memoryview, signals: StopRequest) -> None:
        self._channel = channel
        self._position = position
        """The cell and seed in hand, and whether a run is finished. The parent can read it at any time."""
        self._signals = signals
        self._leaks = LeakWatch()
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._records: list[dict[str, Any]] = []
        self._cell = self._first_seed = 0
        self._seeds: Iterator[int] = iter(())
        """Those of the batch in hand that are not yet begun."""
        self._since = self._longest = 0.0
        self._runner: Any = None
        self._new_cells: dict[int, bytes] = {}

    def _flush(self) -> None:
        """Send the finished records. The caller holds the lock; the main thread may still append."""
        if count := len(self._records):
            from hpcevo.execute.workers.reports import make_report

            now = time.perf_counter()
            records = self._records[:count]
            del self._records[:count]
            batch = Batch(self._cell, self._first_seed, self._first_seed + count)
            self._channel.send(
                make_report(self._runner.columns, batch, records, now - self._since, self._longest)
            )
            self._first_seed += count
            self._since = now

    def _hand_back(self) -> None:
        """The caller holds the lock."""
        seeds = list(self._seeds)
        batches = [Batch(self._cell, seeds[0], seeds[-1] + 1)] if seeds else []
        with suppress(queue.Empty):
            while True:
                batches.append(self._inbox.get_nowait())
        self._flush()
        self._channel.send(Returned(-1, batches))

    def listen(self) -> None:
        """Queue what the parent sends, and flush when records have waited long enough."""
        selector = selectors.PollSelector()
        selector.register(self._channel.socket, selectors.EVENT_READ)
        parent = os.getppid()
        while True:
            if os.getppid() != parent:  # a process that it forked may hold its socket open
                raise EOFError
            for message in self._channel.receive() if selector.select(FLUSH_SECONDS / 8) else ():
                if isinstance(message, Stop):
                    self._lock.acquire()  # for good, so that the exit cuts no message short
                    return self._flush()
                if isinstance(message, HandBack):
                    with self._lock:
                        self._hand_back()
                elif isinstance(message, NewCell):
                    self._new_cells[message.number] = message.work
                else:
                    self._inbox.put(message)
            if time.perf_counter() - self._since > FLUSH_SECONDS:
                with self._lock:
                    self._flush()

    def _load(self) -> None:
        import hpcevo.execute.workers.reports  # noqa: F401 (while the master is still reading the job)
        from hpcevo.algorithms.runner import Runner

        set_up = self._inbox.get()
        sys.path[:], sys.argv[:] = set_up.path, set_up.argv
        if set_up.work.shared_bytes:
            set_up.work.memory = SharedMemory(self._channel.descriptors.pop())
            os.set_inheritable(set_up.work.memory.descriptor, False)
        if set_up.code:
            from hpcevo.core.programs import Programs

            self._runner = Runner(_load_users_code(set_up.code, set_up.work), set_up.threads, Programs())
        else:
            self._runner = Runner(set_up.work.open(), set_up.threads)

    def _run(self, cell: int, seed: int) -> dict[str, Any]:
        record = self._runner.run(cell, seed)
        if self._signals.signal and self._runner.programs:
            # Slurm signals every process of a job, so a program of this run may have died of it.
            self._signals.signal = None
            record = self._runner.run(cell, seed)
        return record

    def _do(self, batch: Batch) -> bool:
        """Returns whether this process is fit to go on."""
        position, programs = self._position, self._runner.programs
        if batch.cell not in self._runner.work.cells:
            self._runner.work.cells[batch.cell] = pickle.loads(self._new_cells[batch.cell])
        started = time.perf_counter()
        with self._lock:
            self._cell, self._first_seed, self._since, self._longest = batch.cell, batch.start, started, 0.0
            self._seeds = iter(range(batch.start, batch.stop))
        position[0] = batch.cell
        for seed in self._seeds:
            position[1] = seed
            record = self._run(batch.cell, seed)
            if position[2] and record["message"].startswith("MemoryError"):
                return False  # earlier runs may have leaked it, so a new process gets a try
            position[2] = 1
            now = time.perf_counter()
            self._longest, started = max(self._longest, now - started), now
            self._records.append(record)
            if self._leaks.is_leaking(now) or (programs and programs.cut_short):
                return False
        with self._lock:
            self._flush()
        return True

    def work(self) -> None:
        try:
            self._load()
        except Exception as error:  # loading imports the user's modules
            return self._channel.send(Broken(f"{type(error).__name__}: {error}"))
        self._channel.send(Ready())
        while self._do(self._inbox.get()):
            pass
        self._lock.acquire()
        self._flush()
        self._channel.send(Retiring())


def main() -> NoReturn:
    socket_fd, positions_fd, lifeline_fd, index = map(int, sys.argv[1:5])
    signals = detach(lifeline_fd)
    sys.stdout = sys.stderr  # standard output is for results, and an exit flushes no buffer
    os.set_inheritable(socket_fd, False)
    position = memoryview(mmap.mmap(positions_fd, 0))[index * POSITION_BYTES :].cast("q")
    os.close(positions_fd)
    worker = Worker(Channel(socket.socket(fileno=socket_fd)), position, signals)
    threading.Thread(target=_exit_after, args=[worker.listen], daemon=True).start()
    _exit_after(worker.work)
