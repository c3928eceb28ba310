"""The master, which is rank 0: from reading the job to gathering the store."""

import ctypes
import pickle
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
from hpcevo.execute.parcel import pack
from hpcevo.execute.progress import say, start_progress
from hpcevo.execute.ranks import Ranks
from hpcevo.execute.relay import Equipment
from hpcevo.execute.request import Request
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
        try:
            code = pickle.dumps(study.files.code) if study.files.has_loaded else b""
            work = pack(study.work(), study.problems.values())
            return study, SetUp(sys.path, sys.argv, work, code, study.job.timeout_seconds())
        except Exception as error:  # pickling runs the user's code too
            raise InputError(f"the algorithm or a problem cannot be sent to the workers: {error}") from None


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

    def _do_missing(self, study: Study, set_up: SetUp, writer: Writer, dispatcher: Dispatcher) -> None:
        ranks, request, launch = self.ranks, self.request, writer.launch
        runs = sum(len(gap) for gaps in writer.missing for gap in gaps)
        total = len(study.manifest.cells) * study.job.seeds
        cores = [host.cores for host in ranks.hosts]
        threaded = any(algorithm.cls.threaded for algorithm in study.algorithms.values())
        division = divide_cores(cores, runs, threaded, request.workers, request.threads)
        workers, threads = zip(*division, strict=True)
        launch.workers, launch.threads = sum(workers), max(threads)
        for rank in range(1, ranks.size):
            ranks.send(rank, Begin())
        ranks.broadcast(Equipment(division, set_up, study.manifest.columns)).equip(ranks, self.pool)
        say(_describe(study, launch, runs, total - runs))
        with closing(start_progress(total - runs, total)) as progress:
            dispatcher.run(workers, progress)

    def _complete(self, study: Study, set_up: SetUp, writer: Writer, dispatcher: Dispatcher) -> bool:
        """Run and gather, and return whether that was finished. A gather may find runs lost to damage."""
        for _ in range(_MOST_ROUNDS):
            if any(writer.missing):
                self._do_missing(study, set_up, writer, dispatcher)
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
            watch = Watch(study.manifest, directory, has_result=writer.finished > 0)
            dispatcher = Dispatcher(ranks, self.pool, writer, stop, watch)
            stopped = not self._complete(study, set_up, writer, dispatcher)
            watch.save(unfinished=stopped)
        _return_free_memory()
        counts = (dispatcher.finished, dispatcher.failed, dispatcher.failure, dispatcher.scheduler.left)
        gave_up = stopped and watch.failure.found
        slow = describe_slow_runs(watch.slow_runs()) if stopped and watch.slow.seconds else ""
        return Ending(
            directory, stopped, stop.signal, *counts, time.monotonic() - stop.started, gave_up, slow
        )
