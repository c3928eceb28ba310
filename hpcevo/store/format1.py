"""Reads the files of format 1, which are HDF5 files with a checksum in their first line."""

import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from hpcevo.store.block import Block, Ragged
from hpcevo.store.format2 import size_of
from hpcevo.store.frames import Frame
from hpcevo.store.journal import Description
from hpcevo.store.piece import KEY_PATHS, DataFile, Piece, summary

SEAL_BYTES = 512
_SEAL = re.compile(rb"(hpcevo format (\d+) size (\d+) crc32 ([0-9a-f]{8})) seal ([0-9a-f]{8})\n\0*")


def read_seal(file: BinaryIO) -> tuple[int, int, int] | None:
    """The format, size and checksum that the first line gives."""
    match = _SEAL.fullmatch(os.pread(file.fileno(), SEAL_BYTES, 0))
    if match and zlib.crc32(match[1]) == int(match[5], 16):
        return int(match[2]), int(match[3]), int(match[4], 16)
    return None


class _Padded(io.FileIO):
    """A file that was cut short, with zeros for the rest. HDF5 would refuse it otherwise."""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END and (seal := read_seal(self)):
            return super().seek(max(seal[1], size_of(self)) + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        memoryview(buffer).cast("B")[count:] = bytes(len(buffer) - count)
        return len(buffer)


def open_hdf5(file: BinaryIO) -> h5py.File:
    # Through a Python file, HDF5 takes no locks and reads the very file that was checked.
    hdf5 = h5py.File(_Padded(file.fileno(), closefd=False), "r", rdcc_nbytes=0)
    cache_size = hdf5.id.get_mdc_config()  # it would keep 32 MB of text that is read only once
    cache_size.set_initial_size = True
    cache_size.initial_size = cache_size.min_size = cache_size.max_size = 1 << 17
    hdf5.id.set_mdc_config(cache_size)
    return hdf5


def read_rows(dataset: Any, start: int, stop: int, names: Iterable[str]) -> Block:
    """`dataset(path)` gives None for one that the file lacks."""
    block = {name: dataset(path)[start:stop] for name, path in KEY_PATHS.items()}
    for name in set(names) - block.keys():
        if (values := dataset(f"runs/{name}")) is not None:
            block[name] = values[start:stop]
        elif (values := dataset(f"ragged/{name}/values")) is not None:
            offsets = dataset(f"ragged/{name}/offsets")[start : stop + 1]
            block[name] = Ragged(values[offsets[0] : offsets[-1]], offsets - offsets[0])
    return Block(block)


def open_file(path: Path, file: BinaryIO, findings: Frame) -> tuple[DataFile, h5py.File]:
    hdf5 = open_hdf5(file)
    dataset, facts = cache(hdf5.get), json.loads(hdf5["index/summary"][()])
    runs, sound, pieces = sum(facts["counts"]), "sound" in findings, []
    for start, stop, *_ in hdf5["index/pieces"][()].tolist() if sound else findings["pieces"]:
        read = partial(read_rows, dataset, start, stop)
        size = size_of(file) * (stop - start) // runs
        pieces.append(Piece(**summary(read([])), size=size, read_own=read))
    return DataFile(path, facts["number"], f"{facts['cells']} {facts['lineage']}", runs, pieces, sound), hdf5


def describe(newest: DataFile, hdf5: h5py.File, files: Iterable[DataFile]) -> Description:
    """The sweep as its newest file has it. A file's origin is a hash of the cells that it knew."""
    manifest = hdf5["manifest"][()].tobytes().decode()
    plain, origins = json.loads(manifest), {}
    for cells in {int(file.origin.split()[0]) for file in files}:
        facts = [list(plain["columns"]), plain["cull"], [cell["key"] for cell in plain["cells"][:cells]]]
        origins[f"{cells} {hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]}"] = cells
    return Description(newest.number, manifest, json.loads(hdf5["launches"][()]), origins)
