"""Records by column: what workers send, the store keeps and readers get. Needs NumPy alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from hpcevo.core.record import STATUSES, Column

FAILED = STATUSES.index("failed")
KEYS = {"cell": "int32", "seed": "int64", "status": "uint8"}
"""The columns that every block has, with their types."""
Key = tuple[int, int]
"""A cell and a seed."""
_LONG_STRETCH = 256
"""From this many neighbouring rows on, copying them together is quicker than picking each."""
_BLANK = {"int64": 0, "float64": math.nan, "str": ""}
_CODES = {status: code for code, status in enumerate(STATUSES)}


def offsets_of(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@dataclass(frozen=True, eq=False)
class Ragged:
    """An array for each run, end to end: run i has `values[offsets[i]:offsets[i + 1]]`."""

    values: Any
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.offsets.nbytes

    def take(self, rows: np.ndarray) -> Self:
        lengths = np.diff(self.offsets)[rows]
        offsets = offsets_of(lengths)
        shifts = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return type(self)(self.values.take(np.arange(offsets[-1]) + shifts), offsets)


def sliced(column: Any, start: int, stop: int) -> Any:
    if not isinstance(column, Ragged):
        return column[start:stop]
    offsets = column.offsets[start : stop + 1]
    return type(column)(sliced(column.values, offsets[0], offsets[-1]), offsets - offsets[0])


def _joined(columns: Sequence[Any]) -> Any:
    if not isinstance(columns[0], Ragged):
        return np.concatenate(columns)
    starts = offsets_of([len(column.values) for column in columns])[:-1]
    ends = [column.offsets[1:] for column in columns]
    offsets = np.append(0, np.concatenate(ends) + starts.repeat(list(map(len, ends))))
    return type(columns[0])(_joined([column.values for column in columns]), offsets)


def blank(column: Column, rows: int) -> Any:
    """The column for runs that do not have it."""
    dtype = object if column.dtype == "str" else column.dtype
    if column.ragged:
        return Ragged(np.empty(0, dtype), np.zeros(rows + 1, np.int64))
    return np.array([_BLANK[column.dtype]], dtype).repeat(rows)


def _column(values: list[Any], column: Column) -> Any:
    dtype = object if column.dtype == "str" else column.dtype
    if column.ragged:
        return Ragged(np.concatenate([np.empty(0, dtype), *values]), offsets_of([len(v) for v in values]))
    return np.array(values, dtype)


def _unstacked(stacks: list[tuple[list[str], np.ndarray]], others: dict[str, Any]) -> Block:
    return Block(
        {name: row for names, rows in stacks for name, row in zip(names, rows, strict=True)} | others
    )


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

    @classmethod
    def collect(cls, empty: Block, blocks: Iterable[Block], most: int) -> Block:
        """Join up to `most` runs with the columns of `empty`, without ever holding the blocks all at once."""
        ragged = {name: [column] for name, column in empty.columns.items() if isinstance(column, Ragged)}
        flat = {name: np.empty(most, empty[name].dtype) for name in empty.columns if name not in ragged}
        rows = 0
        for block in blocks:
            for name, column in flat.items():
                column[rows : rows + len(block)] = block[name]
            for name, parts in ragged.items():
                parts.append(block[name])
            rows += len(block)
        joined = {name: _joined(parts) for name, parts in ragged.items()}
        return cls({name: joined[name] if name in joined else flat[name][:rows] for name in empty.columns})

    def __reduce__(self) -> tuple[Any, ...]:
        """Columns of one type travel as one array, because the master pays for each that it unpickles."""
        by_type: dict[np.dtype, list[str]] = defaultdict(list)
        others = {name: column for name, column in self.columns.items() if isinstance(column, Ragged)}
        for name in self.columns.keys() - others.keys():
            by_type[self[name].dtype].append(name)
        stacks = [(names, np.array([self[name] for name in names])) for names in by_type.values()]
        return _unstacked, (stacks, others)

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

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def slice(self, start: int, stop: int) -> Block:
        return Block({name: sliced(column, start, stop) for name, column in self.columns.items()})

    def split(self, parts: int) -> list[Block]:
        """Blocks of about equal length, and no empty ones."""
        edges = np.unique(np.linspace(0, len(self), parts + 1).round().astype(int))
        return [self.slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def count_before(self, key: Key) -> int:
        """How many of its runs, which are in order, come before this one."""
        start, stop = np.searchsorted(self["cell"], np.array([key[0], key[0] + 1], np.int32))
        return int(start + np.searchsorted(self["seed"][start:stop], key[1]))

    def completed(self, columns: Mapping[str, Column]) -> Block:
        """With blanks in those of the columns that it lacks."""
        lacking = columns.keys() - self.columns.keys()
        if not lacking:
            return self
        return Block(self.columns | {n: blank(c, len(self)) for n, c in columns.items() if n in lacking})

    def settled(self, *ranks: np.ndarray) -> Block:
        """One record a run, by cell and then seed. A result wins, or else the higher rank, or the later."""
        cells, seeds = np.diff(self["cell"]), np.diff(self["seed"])
        if np.all((cells > 0) | ((cells == 0) & (seeds > 0))):
            return self
        order = np.lexsort((*ranks, self["status"] != FAILED, self["seed"], self["cell"]))
        last = np.ones(len(order), bool)
        last[:-1] = (np.diff(self["cell"][order]) != 0) | (np.diff(self["seed"][order]) != 0)
        rows = order[last]
        edges = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist(), len(rows)]
        if len(edges) * _LONG_STRETCH > len(rows):
            return self.take(rows)
        return Block.join([self.slice(rows[start], rows[stop - 1] + 1) for start, stop in pairwise(edges)])

    def counts(self) -> np.ndarray:
        """How many runs have each status."""
        return np.bincount(self["status"], minlength=len(STATUSES))

    def renumbered(self, places: np.ndarray) -> Block:
        """The same runs for another manifest, in which cell i is cell `places[i]`."""
        return Block(self.columns | {"cell": places[self["cell"]]})
