"""Records by column: what workers send, the store keeps and readers get. Needs NumPy alone."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from hpcevo.core.record import STATUSES, Column

FAILED = STATUSES.index("failed")
_CODES = {status: code for code, status in enumerate(STATUSES)}


def _offsets(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@dataclass(frozen=True, eq=False)
class Ragged:
    """An array for each run, end to end: run i has `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: np.ndarray) -> Ragged:
        lengths = np.diff(self.offsets)[rows]
        offsets = _offsets(lengths)
        shifts = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Ragged(self.values[np.arange(offsets[-1]) + shifts], offsets)


def _joined(pieces: Sequence[Any]) -> Any:
    if not isinstance(pieces[0], Ragged):
        return np.concatenate(pieces)
    lengths = np.concatenate([np.diff(piece.offsets) for piece in pieces])
    return Ragged(np.concatenate([piece.values for piece in pieces]), _offsets(lengths))


def _utf8(texts: list[Any]) -> bytes:
    return "\0".join(texts).encode() if texts and isinstance(texts[0], str) else b"\0".join(texts)


def _decoded(column: Any) -> Any:
    if isinstance(column, Ragged):
        return Ragged(_decoded(column.values), column.offsets)
    if column.dtype != object:
        return column
    return np.fromiter(map(bytes.decode, column.tolist()), object, len(column))


def _column(values: list[Any], column: Column) -> Any:
    dtype = object if column.dtype == "str" else column.dtype
    if column.ragged:
        return Ragged(np.concatenate([np.empty(0, dtype), *values]), _offsets([len(v) for v in values]))
    return np.array(values, dtype)


@dataclass(frozen=True, eq=False)
class Block:
    """Any number of runs, as a NumPy array or a `Ragged` for each column.

    `cell` is an index into a manifest's cells, `status` an index into STATUSES, and text is an array of str.
    """

    columns: dict[str, Any]

    @classmethod
    def from_records(
        cls,
        columns: Mapping[str, Column],
        cell: int | Sequence[int],
        seeds: Iterable[int],
        records: Sequence[Mapping[str, Any]],
    ) -> Block:
        """The block of what `record.perform` returned for these seeds, in one cell or in a cell each."""
        block = {
            "cell": np.full(len(records), cell, np.int32),
            "seed": np.fromiter(seeds, np.int64, len(records)),
            "status": np.array([_CODES[record["status"]] for record in records], np.uint8),
        }
        for name, column in columns.items():
            if name != "status":
                block[name] = _column([record[name] for record in records], column)
        return cls(block)

    @classmethod
    def join(cls, blocks: Sequence[Block]) -> Block:
        """The runs of one or more blocks, one after another."""
        if len(blocks) == 1:
            return blocks[0]
        return cls({name: _joined([block.columns[name] for block in blocks]) for name in blocks[0].columns})

    def __len__(self) -> int:
        return len(self.columns["seed"])

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def take(self, rows: np.ndarray) -> Block:
        """The runs at these row numbers."""
        return Block({name: values.take(rows) for name, values in self.columns.items()})

    def record(self, row: int) -> dict[str, Any]:
        """One run, as `record.perform` returned it, with its `cell` and `seed`."""
        record = {name: v[row] if isinstance(v, Ragged) else v.item(row) for name, v in self.columns.items()}
        return record | {"status": STATUSES[record["status"]]}

    def settled(self) -> Block:
        """One record a run, by cell and then seed. A result beats a failure; else the later one wins."""
        order = np.lexsort((self["status"] != FAILED, self["seed"], self["cell"]))
        last = np.ones(len(order), bool)
        last[:-1] = (np.diff(self["cell"][order]) != 0) | (np.diff(self["seed"][order]) != 0)
        return self.take(order[last])

    def decoded(self) -> Block:
        """With str in place of the UTF-8 that files give."""
        return Block({name: _decoded(column) for name, column in self.columns.items()})

    def counts(self) -> np.ndarray:
        """How many runs have each status."""
        return np.bincount(self["status"], minlength=len(STATUSES))

    def checksum(self, start: int, stop: int) -> int:
        """A CRC-32 of these rows."""
        total = 0
        for name in sorted(self.columns):
            if isinstance(column := self[name], Ragged):
                offsets = column.offsets[start : stop + 1]
                total = zlib.crc32(np.diff(offsets).data, total)
                values = column.values[offsets[0] : offsets[-1]]
            else:
                values = column[start:stop]
            total = zlib.crc32(_utf8(values.tolist()) if values.dtype == object else values.data, total)
        return total

    def renumbered(self, places: np.ndarray) -> Block:
        """The same runs for another manifest, in which cell i is cell `places[i]`."""
        return Block(self.columns | {"cell": places[self["cell"]]})
