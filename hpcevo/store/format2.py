"""Reads a shard or results.h5 by the addresses in its own index. HDF5 never parses it, so damage is harmless.

A file starts with a header frame, and each piece is followed by a frame that says where its arrays are. The
index at the end repeats them all, and the last bytes give its address.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hpcevo.core.record import Column
from hpcevo.store import frames, text
from hpcevo.store.block import KEYS, Block, Ragged
from hpcevo.store.frames import Frame
from hpcevo.store.journal import Description
from hpcevo.store.piece import BLOCK_BYTES, KEY_PATHS, Columns, DataFile, Piece

FOOTER = struct.Struct("<Q")
_THREADS = 4
Region = Sequence[int]
"""An address and a number of bytes."""


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def checksum(file: BinaryIO, regions: Iterable[Region]) -> int:
    total = 0
    for address, size in regions:
        for start in range(0, size, BLOCK_BYTES):
            data = os.pread(file.fileno(), min(size - start, BLOCK_BYTES), address + start)
            total = zlib.crc32(data, total)
    return total


def _regions(entry: Frame) -> Iterator[Region]:
    return (region for regions in entry["arrays"].values() for region in regions)


def _is_sound(file: BinaryIO, entry: Frame) -> bool:
    return checksum(file, _regions(entry)) == entry["checksum"]


def between_pieces(entries: Iterable[Frame], end: int) -> list[Region]:
    """What the pieces leave of a file up to `end`: frames, labels, and HDF5's own structures."""
    taken = np.array([(0, 0), *(region for entry in entries for region in _regions(entry)), (end, 0)])
    taken = taken[np.argsort(taken[:, 0], kind="stable")]
    starts = taken[:-1].sum(axis=1)
    gaps = np.column_stack([starts, taken[1:, 0] - starts])
    return gaps[gaps[:, 1] > 0].tolist()


def _array(file: BinaryIO, regions: Sequence[Region], dtype: Any) -> np.ndarray:
    data = np.empty(sum(size for _, size in regions), np.uint8)
    filled = 0
    for address, size in regions:
        if os.preadv(file.fileno(), [data[filled : filled + size].data], address) != size:
            raise OSError("a file was cut short while it was read")
        filled += size
    return data.view(dtype)


def _values(file: BinaryIO, arrays: Frame, path: str, column: Column) -> Any:
    if column.dtype != "str":
        return _array(file, arrays[path], column.dtype)
    collections = [_array(file, [region], np.int64) for region in arrays.get(f"heap/{path}", ())]
    return text.read_text(_array(file, arrays[path], text.REFERENCE), collections)


def _read(file: BinaryIO, arrays: Frame, columns: Columns) -> Block:
    block: dict[str, Any] = {name: _array(file, arrays[path], KEYS[name]) for name, path in KEY_PATHS.items()}
    for name, column in columns.items():
        if f"runs/{name}" in arrays:
            block[name] = _values(file, arrays, f"runs/{name}", column)
        elif f"ragged/{name}/offsets" in arrays:
            values = _values(file, arrays, f"ragged/{name}/values", column)
            ends = _array(file, arrays[f"ragged/{name}/offsets"], np.int64)
            block[name] = Ragged(values, np.append(0, ends - ends[-1] + len(values)))
    return Block(block)


def read_index(file: BinaryIO) -> Frame | None:
    """The index at the end, if it is sound."""
    end = size_of(file) - FOOTER.size
    if end > 0:
        (start,) = FOOTER.unpack(os.pread(file.fileno(), FOOTER.size, end).ljust(FOOTER.size))
        if start < end and frames.starts(os.pread(file.fileno(), 64, start)):
            found = frames.unpack(os.pread(file.fileno(), end - start, start), 0)
            if found and found[1] == end - start and found[0].get("start") == start:
                return found[0]
    return None


def search_index(file: BinaryIO) -> Frame | None:
    """As much of the index as the frames all through a damaged file give."""
    index: Frame = {"pieces": []}
    if size_of(file):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for frame in frames.search(data):
                if "format" in frame:
                    index |= frame
                else:
                    index["pieces"].append(frame)
    return index | {"damaged": True} if "format" in index else None


def _piece(file: BinaryIO, entry: Frame) -> Piece:
    stored, failed = (np.array(entry[name], np.int64).reshape(-1, 3) for name in ("stored", "failed"))
    size = sum(size for _, size in _regions(entry))
    return Piece(stored, failed, np.array(entry["counts"]), size, partial(_read, file, entry["arrays"]))


def open_file(path: Path, file: BinaryIO, index: Frame, verify: bool) -> DataFile:
    entries, sound = index["pieces"], "damaged" not in index
    if verify or not sound:
        with ThreadPoolExecutor(_THREADS) as threads:
            entries = list(compress(entries, threads.map(partial(_is_sound, file), entries)))
        sound = sound and len(entries) == len(index["pieces"])
        if sound and "checksum" in index:
            sound = checksum(file, between_pieces(entries, index["start"])) == index["checksum"]
    pieces = [_piece(file, entry) for entry in entries]
    runs = index.get("runs") or sum(sum(entry["counts"]) for entry in index["pieces"])
    found = DataFile(path, index["number"], index["origin"], runs, pieces, sound)
    found.description = Description(**index["description"]) if "description" in index else None
    found.launch = index.get("launch")
    return found
