"""What the master, the ranks and the workers tell each other."""

from typing import NamedTuple

from hpcevo.execute.parcel import Parcel

LAGGING_SECONDS = 3.0
"""The master hears of a run that has taken this long. No shorter run counts as slow."""


class SetUp(NamedTuple):
    """To a worker, once."""

    path: list[str]
    argv: list[str]
    """The master's, from `sys`, so that the user's modules import as they did there."""
    work: Parcel
    """The `Work`, which only workers open."""
    code: bytes = b""
    """A pickled `PinnedCode`, if the job has code of the user's."""
    timeout: float | None = None
    threads: int = 1


class Batch(NamedTuple):
    """To a worker: do these seeds of a cell."""

    cell: int
    start: int
    stop: int

    @property
    def runs(self) -> int:
        return self.stop - self.start

    def holds(self, cell: int, seed: int) -> bool:
        return cell == self.cell and self.start <= seed < self.stop


class Begin(NamedTuple):
    """To a rank: the master is about to broadcast the work."""


class NewCell(NamedTuple):
    """To a worker: a cell that is not in its set-up."""

    number: int
    work: bytes
    """A pickled `CellWork`."""


class Assignment(NamedTuple):
    """To a rank: a batch for one of its workers."""

    worker: int
    batch: Batch
    cell: NewCell | None = None


class HandBack(NamedTuple):
    """To a rank, and on to its worker: return all but the run in hand."""

    worker: int


class Abandon(NamedTuple):
    """To a rank: end the worker if it is still on this run, and return all that it holds."""

    worker: int
    cell: int
    seed: int


type Order = Assignment | HandBack | Abandon


class Stop(NamedTuple):
    """To a worker or a rank: hand in what is finished and end. From a rank: it got this signal."""

    signal: int | None = None


class Ready(NamedTuple):
    """From a worker: it has loaded the work."""


class Retiring(NamedTuple):
    """From a worker: it has reported what it finished, and a new process should do the rest."""


class Lagging(NamedTuple):
    """From a rank: a worker has been on one run for LAGGING_SECONDS."""

    worker: int
    cell: int
    seed: int


class Returned(NamedTuple):
    """From a worker or its rank: it will not do these."""

    worker: int
    batches: list[Batch]


class Broken(NamedTuple):
    """From a worker or a rank: it cannot do any run."""

    reason: str


class Report(NamedTuple):
    """From a worker: the records of some runs."""

    worker: int
    """Its number among all the workers of the sweep."""
    batch: Batch
    seconds: float
    longest: float
    """The seconds of the longest run."""
    failed: int
    failure: str
    """The message of a failed run, if any."""
    block: bytes
    """A pickled `Block`, which only the master opens."""
    timed_out: bool = False


class Stopped(NamedTuple):
    """From a rank: its workers have ended, and it has sent all their reports."""
