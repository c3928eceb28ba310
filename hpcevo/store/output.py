"""Writes a shard, a block at a time. `format2` describes and reads it."""

import io
import math
import os
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np

from hpcevo.store import format2, frames, text
from hpcevo.store.block import KEYS, Block, Ragged
from hpcevo.store.format2 import Region
from hpcevo.store.frames import Frame
from hpcevo.store.piece import BLOCK_BYTES, KEY_PATHS, Columns, summary

_PIECES = 32
_LEAST_PIECE = 16


def piece_rows(runs: int) -> int:
    """The most that one damaged byte may cost a file of so many runs."""
    return max(math.ceil(runs / _PIECES), _LEAST_PIECE)


class _Disk(io.FileIO):
    """Keeps a failed write from HDF5, which cannot close a file after one and may crash at exit."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and self.error is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def check(self) -> None:
        if self.error is not None:
            raise self.error


class Output:
    """A new file, to be used in a `with`: `begin`, `add` distinct runs, and `finish`."""

    _LEAST_COLLECTION = 0

    def __init__(self, path: Path, columns: Columns, mode: str = "x+") -> None:
        self.path, self.runs = path, 0
        self._columns = columns
        self._disk = _Disk(path, mode)
        self.entries: list[Frame] = []
        """What the index says of each piece."""
        self._lengths: Counter[str] = Counter()
        """How many values each array has so far."""

    def _write_whole(self, data: np.ndarray) -> int:
        """Write bytes in one region, and return its address."""
        address = self._disk.tell()
        self._disk.write(data.data)
        return address

    def _write_array(self, path: str, data: np.ndarray, item_size: int) -> list[Region]:
        """Write the bytes of an array's next values."""
        return [(self._write_whole(data), len(data))]

    def _write_frame(self, frame: Frame) -> None:
        self._write_whole(np.frombuffer(frames.pack(frame), np.uint8))

    def _arrays(self, block: Block) -> dict[str, Any]:
        """The block's columns, by the paths of their datasets in results.h5."""
        arrays: dict[str, Any] = {path: np.asarray(block[n], KEYS[n]) for n, path in KEY_PATHS.items()}
        for name, column in self._columns.items():
            path, values = f"runs/{name}", block[name]
            if column.ragged:
                path = f"ragged/{name}/values"
                arrays[f"ragged/{name}/offsets"] = values.offsets[1:] + self._lengths[path]
                values = values.values
            arrays[path] = values if isinstance(values, Ragged) else np.asarray(values, column.dtype)
        return arrays

    def _write_piece(self, block: Block) -> None:
        regions: dict[str, list[Region]] = {}
        checksum = 0

        def write_collection(words: np.ndarray) -> int:
            nonlocal checksum
            checksum = zlib.crc32(words.data, checksum)
            address = self._write_whole(words.view(np.uint8))
            regions.setdefault(f"heap/{path}", []).append((address, words.nbytes))
            return address

        for path, values in self._arrays(block).items():
            array = values
            if isinstance(values, text.Text):
                array = text.write_text(values, write_collection, self._LEAST_COLLECTION)
            data = np.ascontiguousarray(array).view(np.uint8)
            checksum = zlib.crc32(data.data, checksum)
            regions[path] = self._write_array(path, data, array.itemsize)
            self._lengths[path] += len(array)
        entry = {name: values.tolist() for name, values in summary(block).items()}
        self.entries.append(entry | {"arrays": regions, "checksum": checksum})
        self._write_frame(self.entries[-1])
        self._disk.check()
        self.runs += len(block)

    def begin(self, header: Frame, rows_a_piece: int) -> None:
        self._header: Frame = {"format": frames.FORMAT, **header}
        self._piece_rows = rows_a_piece
        self._write_frame(self._header)

    def add(self, block: Block) -> None:
        """Write runs that are in order, and whose text is encoded."""
        for piece in block.split(math.ceil(max(len(block) / self._piece_rows, block.nbytes / BLOCK_BYTES))):
            self._write_piece(piece)

    def finish(self, facts: Frame) -> None:
        """Write the index, with these further facts, and sync the file."""
        self._disk.check()
        start = self._disk.seek(0, os.SEEK_END)
        checksum = format2.checksum(self._disk, format2.between_pieces(self.entries, start))
        index = self._header | facts | {"pieces": self.entries, "start": start, "checksum": checksum}
        self._disk.write(frames.pack(index) + format2.FOOTER.pack(start))
        self._disk.check()
        os.fsync(self._disk.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disk.close()
        self._disk.check()  # the cause of whatever HDF5 may have raised since
