"""Reads one file of a store. A shard and results.h5 have the same form, and each is whole by itself."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from hpcevo.core.manifest import Manifest
from hpcevo.store import seal, spans
from hpcevo.store.block import Block, Ragged
from hpcevo.store.launch import Launch

KEY_COLUMNS = {"cell": "index/cell", "seed": "runs/seed", "status": "index/status"}
BLOCK_BYTES = 3 << 20
"""About how much of the files is in memory at a time."""
_LEAST_READ = 1 << 17
_INDEX = ("launches", "index/summary", "index/stored", "index/failed", "index/pieces")


def lineage(manifest: Manifest, cells: int) -> str:
    """A hash of all that gives meaning to runs of the first `cells` cells. Extending a sweep keeps it."""
    facts = [list(manifest.columns), manifest.cull, [cell.key for cell in manifest.cells[:cells]]]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def index_checksum(file: h5py.File) -> int:
    """Covers all that is needed to make sense of the runs. Compression checks the manifest."""
    total = 0
    for name in _INDEX:
        total = zlib.crc32(file[name][()], total)
    return total


def limit_cache(file: h5py.File) -> None:
    """HDF5 would keep up to 32 MB of each open file's text, which is read or written only once."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.initial_size = config.min_size = config.max_size = 1 << 17
    file.id.set_mdc_config(config)


Slicer = Callable[[int, int], np.ndarray]


def _slicer(dataset: h5py.Dataset, file: BinaryIO) -> Slicer:
    """A function that reads a range of its rows. Text stays UTF-8, since most of it is only copied."""
    dtype, position = dataset.dtype, dataset.id.get_offset()
    if dtype.kind == "O" and not dataset.id.get_storage_size():
        return lambda start, stop: np.array([b""], object).repeat(stop - start)
    if dtype.kind == "O" or position is None:
        return lambda start, stop: dataset[start:stop]

    # Merging many files takes many small reads, for which HDF5's own cost is ten times the system's.
    def read(start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start, dtype)
        rest, offset = values.view(np.uint8).data, position + start * dtype.itemsize
        while rest:
            if not (count := os.preadv(file.fileno(), [rest], offset)):
                raise OSError("a file was cut short while it was read")
            rest, offset = rest[count:], offset + count
        return values

    return read


class Part:
    """An open file. It stays readable if a writer replaces or deletes it meanwhile."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.size = seal.size(file)
        # Through a Python file, HDF5 takes no locks and reads the very file that was checked.
        self.hdf5 = h5py.File(file, "r", rdcc_nbytes=0)
        limit_cache(self.hdf5)
        self._file = file
        self._slicers: dict[str, Slicer | None] = {}
        summary = json.loads(self.hdf5["index/summary"][()])
        self.number: int = summary["number"]
        self.cells: int = summary["cells"]
        self.lineage: str = summary["lineage"]
        self.counts = np.array(summary["counts"], np.int64)
        """Runs by status."""
        self.stored: np.ndarray = self.hdf5["index/stored"][()]
        self.failed: np.ndarray = self.hdf5["index/failed"][()]
        self._written = self.stored
        self._sound_rows = [[0, spans.count(self.stored)]]

    @classmethod
    def if_index_is_sound(cls, path: Path, file: BinaryIO) -> Part | None:
        """Open a file whose seal has not been checked."""
        with suppress(Exception):  # damage surfaces as almost any error
            part = cls(path, file)
            if part.hdf5["index/checksum"][()] == index_checksum(part.hdf5):
                return part
        return None

    @cached_property
    def description(self) -> tuple[Manifest, list[Launch]]:
        manifest = Manifest.from_json(self.hdf5["manifest"][()].tobytes().decode())
        return manifest, [Launch(**launch) for launch in json.loads(self.hdf5["launches"][()])]

    def keep_only(self, rows: list[list[int]], counts: list[int]) -> None:
        """Ignore all of a damaged file but these ranges of rows."""
        self._sound_rows, self.counts = rows, np.array(counts, np.int64)
        self.stored = spans.union(*(spans.ranked(self._written, start, stop) for start, stop in rows))
        self.failed = spans.intersection(self.failed, self.stored)

    def _slicer(self, path: str) -> Any:
        if path not in self._slicers:
            dataset = self.hdf5.get(path)
            self._slicers[path] = None if dataset is None else _slicer(dataset, self._file)
        return self._slicers[path]

    def _column(self, name: str, start: int, stop: int) -> Any:
        if read := self._slicer(KEY_COLUMNS.get(name, f"runs/{name}")):
            return read(start, stop)
        offsets = self._slicer(f"ragged/{name}/offsets")(start, stop + 1)
        return Ragged(self._slicer(f"ragged/{name}/values")(offsets[0], offsets[-1]), offsets - offsets[0])

    def rows(self, names: Iterable[str], start: int, stop: int) -> Block:
        return Block({name: self._column(name, start, stop) for name in names})

    def between(self, names: Sequence[str], first: spans.Key, end: spans.Key) -> list[Block]:
        """Its runs from `first` up to `end`."""
        low, high = spans.count_before(self._written, first), spans.count_before(self._written, end)
        ranges = [(max(start, low), min(stop, high)) for start, stop in self._sound_rows]
        return [self.rows(names, start, stop) for start, stop in ranges if start < stop]


def with_keys(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*KEY_COLUMNS, *names]))


def stored_runs(parts: Iterable[Part]) -> np.ndarray:
    return spans.union(*(part.stored for part in parts))


def runs_between(
    parts: Sequence[Part], names: Sequence[str], first: spans.Key, end: spans.Key
) -> list[Block]:
    """The runs of all these files, oldest first, from `first` up to `end`: one block, or none."""
    blocks = [block for part in parts for block in part.between(names, first, end)]
    if len(blocks) > 1:
        blocks = [Block.join(blocks)]  # the pieces are freed before the next copy
        return [blocks.pop().settled()]
    return blocks


def windows(parts: Sequence[Part], runs: np.ndarray) -> Iterator[tuple[spans.Key, spans.Key]]:
    """Ranges of keys that cover `runs`, each with a bounded part of these files."""
    if total := spans.count(runs):
        budget = max(BLOCK_BYTES, _LEAST_READ * len(parts))
        step = max(
            1, budget * sum(int(part.counts.sum()) for part in parts) // sum(part.size for part in parts)
        )
        end = (int(runs[-1, 0]), int(runs[-1, 2]))
        yield from pairwise([*spans.keys_at(runs, np.arange(0, total, step)), end])


def merged_blocks(parts: Sequence[Part], names: Iterable[str]) -> Iterator[Block]:
    """Each run of these files once, by cell and then seed, a bounded number at a time."""
    names = with_keys(names)
    for first, end in windows(parts, stored_runs(parts)):
        yield from runs_between(parts, names, first, end)
