"""Pieces, the units in which runs are checked, read and lost; and any number of them as one table."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hpcevo.core import spans
from hpcevo.core.record import Column
from hpcevo.store import text
from hpcevo.store.block import FAILED, KEYS, Block, Key
from hpcevo.store.frames import Frame
from hpcevo.store.journal import Description

BLOCK_BYTES = 4 << 20
"""About how much of the files is read or written at a time."""
KEY_PATHS = {"cell": "index/cell", "seed": "runs/seed", "status": "index/status"}
END = (1 << 30, 0)
"""A key after every run."""
_AGE = "place of the piece"  # a name that no column can have
Columns = Mapping[str, Column]


@dataclass
class Piece:
    """Some runs of one file, by cell and then seed."""

    stored: np.ndarray
    failed: np.ndarray
    counts: np.ndarray
    """Runs by status."""
    size: int
    read_own: Callable[[Columns], Block]
    """Reads the keys, and those of the columns that it has. Text may be encoded."""

    @cached_property
    def first(self) -> Key:
        return int(self.stored[0, 0]), int(self.stored[0, 1])

    @cached_property
    def end(self) -> Key:
        return int(self.stored[-1, 0]), int(self.stored[-1, 2])


@dataclass
class DataFile:
    """What is sound of a shard or of results.h5."""

    path: Path
    number: int
    origin: str
    """Its writer's token."""
    runs: int
    """How many it was written with."""
    pieces: list[Piece]
    sound: bool
    description: Description | None = None
    launch: Frame | None = None
    """How far its writer's launch had come."""


def summary(block: Block) -> Frame:
    """A piece's `stored`, `failed` and `counts`."""
    cells, seeds, failed = block["cell"], block["seed"], block["status"] == FAILED
    return {
        "stored": spans.of_runs(cells, seeds),
        "failed": spans.of_runs(cells[failed], seeds[failed]),
        "counts": block.counts(),
    }


def stored_runs(pieces: Iterable[Piece]) -> np.ndarray:
    return spans.union(*(piece.stored for piece in pieces))


def _completed(block: Block, columns: Columns) -> Block:
    return text.encoded(block.completed(columns), columns)


def no_runs(columns: Columns) -> Block:
    return _completed(Block({name: np.empty(0, dtype) for name, dtype in KEYS.items()}), columns)


def overlapping(pieces: Iterable[Piece], first: Key, end: Key) -> list[Piece]:
    return [piece for piece in pieces if piece.first < end and first < piece.end]


def merged(pieces: Iterable[Piece], columns: Columns, first: Key = (0, 0), end: Key = END) -> Iterator[Block]:
    """Each run from `first` up to `end` once, by cell and then seed. The pieces come oldest first.

    Each piece is read once, when its first run is due, and its later runs wait in memory for their turn.
    """
    queue = deque(sorted(enumerate(overlapping(pieces, first, end)), key=lambda item: item[1].first))
    waiting: list[Block] = []
    while queue:
        # The more is waiting, the more is read at a time, or sorting would take quadratic time.
        room, size = max(BLOCK_BYTES, sum(block.nbytes for block in waiting) // 4), 0
        while queue and size < room:
            age, piece = queue.popleft()
            block = _completed(piece.read_own(columns), columns)
            if piece.first < first or end < piece.end:
                block = block.slice(block.count_before(first), block.count_before(end))
            waiting.append(Block(block.columns | {_AGE: np.full(len(block), age, np.int32)}))
            size += piece.size
        block, waiting = Block.join(waiting), []
        block = block.settled(block[_AGE])
        due = block.count_before(queue[0][1].first) if queue else len(block)
        if due < len(block):
            waiting.append(block.slice(due, len(block)))
        block = block.slice(0, due)
        del block.columns[_AGE]
        yield from block.split(math.ceil(block.nbytes / BLOCK_BYTES))
