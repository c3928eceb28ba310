"""The master, which is rank 0: from reading the job to gathering the store."""

import ctypes
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hpcevo.core.errors import InputError
from hpcevo.core.plural import count
from hpcevo.execute.cores import binding_notes, divide_cores
from hpcevo.execute.dispatcher import Dispatcher
from hpcevo.execute.ending import Ending
from hpcevo.execute.messages import Begin, SetUp
from hpcevo.execute.planner import Planner
from hpcevo.execute.progress import say, start_progress
from hpcevo.execute.ranks import Ranks
from hpcevo.execute.request import Request
from hpcevo.execute.set_up import Division, make_set_up
from hpcevo.execute.stopping import Interrupted, StopRequest
from hpcevo.execute.watch import Watch
from hpcevo.execute.watch.notes import describe_slow_runs
from hpcevo.execute.workers.pool import Pool
from hpcevo.job.study import Study
from hpcevo.store.launch import Launch
from hpcevo.store.writer import Writer

_MOST_ROUNDS = 3


def _prepare(request: Request, stop: StopRequest) -> tuple[Study, SetUp]:
    with stop.interrupting():
        study = Study.load(request.job, request.overrides)
        return study, make_set_up(study)


def _launch(ranks: Ranks) -> Launch:
    return Launch(
        hosts=sorted({host.name for host in ranks.hosts}),
        instruction_sets=sorted({host.instruction_set for host in ranks.hosts}),
        ranks=ranks.size,
        versions={"mpi": ranks.library} if ranks.library else {},
    )


def _describe(study: Study, launch: Launch, runs: int, stored: int) -> str:
    grid = f"{count(len(study.manifest.cells), 'cell')} × {count(study.job.seeds, 'seed')}"
    to_do = f"{count(runs, 'run')} to do" + (f" ({stored:,} already stored)" if stored else "")
    workers_text = count(launch.workers, "worker")
    workers_text += f" of {launch.threads} threads" if launch.threads > 1 else ""
    workers_text += f" on {launch.ranks:,} ranks" if launch.ranks > 1 else ""
    return "\n".join(
        [*study.notes, *binding_notes(), f"{study.manifest.name}: {grid}, {to_do}, {workers_text}"]
    )


def _return_free_memory() -> None:
    """A large gather leaves over 100 MB of free heap, which glibc would keep while the results are read."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@dataclass
class Master:
    request: Request
    ranks: Ranks
    pool: Pool
    stop: StopRequest

    def _start_workers(self, study: Study, set_up: SetUp, most_runs: int) -> list[tuple[int, int]]:
        """Returns each rank's workers, and the threads of each."""
        ranks, request = self.ranks, self.request
        threaded = any(algorithm.cls.threaded for algorithm in study.algorithms.values())
        cores = [host.cores for host in ranks.hosts]
        by_rank = divide_cores(cores, most_runs, threaded, request.workers, request.threads)
        for rank in range(1, ranks.size):
            ranks.send(rank, Begin())
        ranks.broadcast(Division(by_rank, set_up)).start_workers(ranks, self.pool)
        return by_rank

    def _complete(self, study: Study, set_up: SetUp, writer: Writer, dispatcher: Dispatcher) -> bool:
        """Run and gather, and return whether that was finished. A gather may find runs lost to damage."""
        for _ in range(_MOST_ROUNDS):
            if runs := sum(len(gap) for gaps in writer.missing for gap in gaps):
                most_runs = sys.maxsize if dispatcher.planner.may_ask_more else runs
                workers, threads = zip(*self._start_workers(study, set_up, most_runs), strict=True)
                writer.launch.workers, writer.launch.threads = sum(workers), max(threads)
                stored = writer.finished + dispatcher.finished
                say(_describe(study, writer.launch, runs, stored))
                with closing(start_progress(stored, stored + runs)) as progress:
                    dispatcher.run(workers, progress)
            self.pool.resize(0)
            if dispatcher.scheduler.left:
                return False
            if self.ranks.meanwhile(lambda: writer.gather(self.stop.overdue)):
                return True
            if self.stop.made:
                return False
        raise InputError(f"files in {writer.layout.directory} keep being damaged or deleted; check the disk")

    def run(self) -> Ending:
        ranks, stop = self.ranks, self.stop
        try:
            study, set_up = ranks.meanwhile(lambda: _prepare(self.request, stop))
            directory = Path(self.request.output or study.default_output).expanduser()
            writer = ranks.meanwhile(
                lambda: Writer(directory, study.manifest, _launch(ranks), waiting=stop.check)
            )
        except Interrupted:
            return Ending(None, stopped=True, signal=stop.signal)
        with writer:
            planner = ranks.meanwhile(lambda: Planner(study, writer))
            ranks.meanwhile(planner.advance)  # through the stored results, which adds to `writer.missing`
            watch = Watch(study.manifest, directory, has_result=writer.finished > 0)
            dispatcher = Dispatcher(ranks, self.pool, writer, stop, planner, watch)
            stopped = not self._complete(study, set_up, writer, dispatcher)
            watch.save(unfinished=stopped)
        _return_free_memory()
        counts = (dispatcher.finished, dispatcher.failed, dispatcher.failure, dispatcher.scheduler.left)
        gave_up = stopped and watch.failure.found
        slow = describe_slow_runs(watch.slow_runs()) if stopped and watch.slow.seconds else ""
        return Ending(
            directory, stopped, stop.signal, *counts, time.monotonic() - stop.started, gave_up, slow
        )
