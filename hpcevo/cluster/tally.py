"""What a launch achieved, judged from the store before and after it.

srun's status cannot tell: it is 1 for failed runs, but also after a lost node or an out-of-memory kill.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hpcevo.core.plural import count
from hpcevo.store import Layout, Reader
from hpcevo.store.contents import Contents
from hpcevo.store.status import read_status

FAILED_STATUS = 1
BAD_INPUT_STATUS = 2


@dataclass(frozen=True)
class Tally:
    launches: int = 0
    finished: int = 0
    """The runs that have a result."""
    failed: int = 0
    settled: bool = False
    """Whether the latest launch tried all its runs, and gathered them into results.h5."""

    @classmethod
    def read(cls, directory: Path) -> Self:
        with Contents(Layout(directory), verify=False) as contents:
            if contents.manifest is None:  # there is no sweep yet, or all of it must be redone
                return cls()
        with Reader(directory, verify=False) as reader:
            status = read_status(reader)
            failed = status.counts["failed"]
            finished = sum(status.counts.values()) - failed
            return cls(len(reader.launches), finished, failed, status.gathered and not status.left)


def conclusion(status: int, before: Tally, after: Tally) -> tuple[int, str] | None:
    """The job's exit status and outcome, if another launch would end as this one did with `status`."""
    if status == BAD_INPUT_STATUS:
        return status, "bad input or set-up; see the log"
    # A launch that has nothing to do leaves no trace in the store, and nor does one that cannot start.
    traced = after.launches > before.launches
    if status == 0 and (after.settled or (after.launches and not traced)):
        return 0, "complete"
    if traced and after.settled:
        if after.failed:
            return FAILED_STATUS, f"{count(after.failed, 'run')} failed; see the log"
        return 0, "complete"
    if status == FAILED_STATUS and not made_progress(status, before, after):
        return status, "not requeued, because this launch failed and finished no run; see the log"
    return None


def made_progress(status: int, before: Tally, after: Tally) -> bool:
    """Whether the launch earned another. Each that does adds to the store, so requeueing comes to an end."""
    if after.finished > before.finished:
        return True
    # Runs that newly failed, as by a timeout, count too, unless the sweep may have given up because of them.
    return status != FAILED_STATUS and after.finished + after.failed > before.finished + before.failed
