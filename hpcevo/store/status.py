"""How far a sweep is, from its files' indexes alone."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hpcevo.core import spans
from hpcevo.core.record import STATUSES
from hpcevo.store.lease import current_writer
from hpcevo.store.reader import Reader

_EXAMPLES = 3


@dataclass(frozen=True)
class Status:
    state: str
    """`running`, `complete`, `finished with failures`, `stopped`, or `incomplete` for want of other runs."""
    writer: str | None
    asked: int
    """The runs that all the jobs in this directory have asked for."""
    counts: dict[str, int]
    """The stored runs by status."""
    left: int
    """The runs that the latest launch has not done."""
    rate: float | None
    """Runs a second in the latest launch that finished any."""
    seconds_left: float | None
    seconds_since_commit: float
    failures: list[str]
    """A few of the failed runs, each with its message."""
    damaged: list[str]
    gathered: bool
    """Whether results.h5 alone holds all that is stored, and is sound to its last byte."""


def _by_status(counts: Iterable[np.ndarray]) -> dict[str, int]:
    return dict(zip(STATUSES, sum(counts, np.zeros(len(STATUSES), int)).tolist(), strict=True))


def _counts(reader: Reader) -> dict[str, int]:
    contents = reader.contents
    counts = _by_status(piece.counts for piece in contents.pieces)
    finished = spans.count(contents.finished)
    if sum(counts.values()) - counts["failed"] != finished:  # a file and its replacement are both there
        return _by_status(block.counts() for block in reader.blocks([]))
    return counts | {"failed": spans.count(contents.stored) - finished}


def _failures(reader: Reader) -> list[str]:
    failed = spans.difference(reader.stored, reader.finished)
    examples: dict[str, str] = {}
    for cell, seed, _ in failed[:: len(failed) // 10 + 1].tolist():
        message = reader.between(["message"], (cell, seed), (cell, seed + 1))["message"][0]
        examples.setdefault(message, f"{reader.describe(cell)}, seed {seed}: {message:.300}")
    return list(examples.values())[:_EXAMPLES]


def _final_state(gathered: bool, absent: int, left: int, failed: int) -> str:
    if not gathered or (absent and left):
        return "stopped"
    if absent:
        return "incomplete"
    return "finished with failures" if failed else "complete"


def read_status(reader: Reader) -> Status:
    counts, launch = _counts(reader), reader.launches[-1]
    writer = current_writer(reader.layout)
    asked = spans.count(spans.asked_for(reader.manifest.cells))
    absent = asked - sum(counts.values())
    left = min(max(launch.planned - launch.runs, absent if reader.damaged else 0), absent + counts["failed"])
    rates = [one.runs / (one.updated - one.started) for one in reader.launches if one.updated > one.started]
    rate = next(filter(None, reversed(rates)), None)
    gathered = reader.contents.gathered
    return Status(
        state="running" if writer else _final_state(gathered, absent, left, counts["failed"]),
        writer=str(writer) if writer else None,
        asked=asked,
        counts=counts,
        left=left,
        rate=rate,
        seconds_left=left / rate if rate and left else None,
        seconds_since_commit=max(time.time() - launch.updated, 0),
        failures=_failures(reader),
        damaged=list(map(str, reader.damaged)),
        gathered=gathered,
    )
