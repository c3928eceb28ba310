"""Writes one file of a store, a block at a time."""

import io
import json
import os
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcevo.core.manifest import Manifest
from hpcevo.core.record import STATUSES, Column
from hpcevo.store import seal, spans
from hpcevo.store.block import FAILED, Block, Ragged
from hpcevo.store.labels import cell_labels
from hpcevo.store.launch import Launch
from hpcevo.store.part import KEY_COLUMNS, index_checksum, limit_cache, lineage

_CHUNK_ROWS = 8192
_PIECES = 32
_LEAST_PIECE = 16
_WIDEST_LABEL = 128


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


def _dtype(column: Column) -> Any:
    return h5py.string_dtype() if column.dtype == "str" else column.dtype


def _for_hdf5(labels: np.ndarray) -> np.ndarray:
    """Short text at a fixed width, which compresses to almost nothing."""
    if labels.dtype != object:
        return labels
    encoded = [label.encode() for label in labels]
    width = max(map(len, encoded), default=0)
    return np.array(encoded, h5py.string_dtype(length=max(width, 1) if width <= _WIDEST_LABEL else None))


class _Table:
    """The datasets of a file's runs."""

    def __init__(self, file: h5py.File, manifest: Manifest, rows: int, labelled: bool) -> None:
        self._file, self._rows, self._filled = file, rows, 0
        self._chunks = (min(rows, _CHUNK_ROWS),) if rows else None
        self._columns: dict[str, h5py.Dataset] = {}
        self._values: dict[str, h5py.Dataset] = {}
        self._labels: list[tuple[h5py.Dataset, str, np.ndarray]] = []
        file.create_group("runs", track_order=True)
        for name, labels in cell_labels(manifest).items() if labelled else ():
            self._add_label(name, "cell", labels)
        for name, dtype in (("cell", "int32"), ("seed", "int64"), ("status", "uint8")):
            self._columns[name] = file.create_dataset(KEY_COLUMNS[name], (rows,), dtype)
        if labelled:
            self._add_label("status", "status", np.array(STATUSES, object))
        for name, column in manifest.columns.items():
            if name != "status":
                self._add_column(name, column)

    def _add_label(self, name: str, source: str, labels: np.ndarray) -> None:
        labels = _for_hdf5(labels)
        packing = {"chunks": self._chunks, "compression": 1} if self._rows else {}
        dataset = self._file.create_dataset(f"runs/{name}", (self._rows,), labels.dtype, **packing)
        self._labels.append((dataset, source, labels))

    def _add_column(self, name: str, column: Column) -> None:
        create = self._file.create_dataset
        if column.ragged:
            self._columns[name] = create(f"ragged/{name}/offsets", (self._rows + 1,), "int64")
            self._columns[name][0] = 0
            chunks = (min(8 * self._rows + 256, 8 * _CHUNK_ROWS),)
            self._values[name] = create(
                f"ragged/{name}/values", (0,), _dtype(column), maxshape=(None,), chunks=chunks
            )
        else:
            # A chunk that is never written takes no room, and most messages are empty.
            chunks_of_text = self._chunks if column.dtype == "str" else None
            self._columns[name] = create(f"runs/{name}", (self._rows,), _dtype(column), chunks=chunks_of_text)

    def append(self, block: Block) -> None:
        start, stop = self._filled, self._filled + len(block)
        for dataset, source, labels in self._labels:
            dataset[start:stop] = labels[block[source]]
        for name, dataset in self._columns.items():
            column = block[name]
            if isinstance(column, Ragged):
                values, before = self._values[name], len(self._values[name])
                values.resize((before + len(column.values),))
                values[before:] = column.values
                dataset[start + 1 : stop + 1] = column.offsets[1:] + before
            elif column.dtype != object or any(column.tolist()):
                dataset[start:stop] = column
        self._filled = stop


class _Index:
    """Which runs a file holds, and a checksum for each piece of them, which limits what damage costs."""

    def __init__(self, rows: int) -> None:
        self._rows, self._piece_rows = rows, max(rows // _PIECES, _LEAST_PIECE)
        self._stored: list[np.ndarray] = []
        self._failed: list[np.ndarray] = []
        self._pieces: list[tuple[int, int, int]] = []
        self._counts = np.zeros(len(STATUSES), np.int64)

    def append(self, block: Block) -> None:
        before, failed = int(self._counts.sum()), block["status"] == FAILED
        self._stored.append(spans.of_runs(block["cell"], block["seed"]))
        self._failed.append(spans.of_runs(block["cell"][failed], block["seed"][failed]))
        self._counts += block.counts()
        for start, stop in pairwise([*range(0, len(block), self._piece_rows), len(block)]):
            self._pieces.append((before + start, before + stop, block.checksum(start, stop)))

    def write(self, file: h5py.File, summary: dict[str, Any]) -> None:
        assert self._counts.sum() == self._rows
        file["index/stored"] = spans.union(*self._stored)
        file["index/failed"] = spans.union(*self._failed)
        file["index/pieces"] = np.array(self._pieces, np.int64).reshape(-1, 3)
        file["index/summary"] = json.dumps(summary | {"counts": self._counts.tolist()})
        file["index/checksum"] = index_checksum(file)


class Composer:
    """Writes files that all describe one manifest."""

    def __init__(self, manifest: Manifest, launches: Sequence[Launch]) -> None:
        self._manifest = manifest
        self._launches = launches
        text = manifest.to_json().encode()
        # Every file carries the manifest, so that none depends on another. It is compressed once.
        self._manifest_size, self._packed_manifest = len(text), zlib.compress(text, 1)
        self._identity = {"cells": len(manifest.cells), "lineage": lineage(manifest, len(manifest.cells))}

    def _describe(self, file: h5py.File) -> None:
        file.attrs["format"] = "hpcevo"
        file.attrs["format_version"] = seal.FORMAT_VERSION
        shape = (self._manifest_size,)
        packed = file.create_dataset("manifest", shape, "uint8", chunks=shape, compression=1)
        packed.id.write_direct_chunk((0,), self._packed_manifest)
        file["launches"] = json.dumps(self._launches, default=vars)
        file["job"] = json.dumps(self._manifest.job)
        file["data_hashes"] = json.dumps(
            {label: p.fingerprint for label, p in self._manifest.problems.items()}
        )

    def write(
        self, path: Path, number: int, rows: int, blocks: Iterable[Block], labelled: bool = False
    ) -> None:
        """Write, seal and sync a new file of `rows` runs, which come distinct and in order."""
        with _Disk(path, "x+") as disk:
            try:
                # This version of HDF5's format has checksums on its own structures.
                with h5py.File(disk, "w", userblock_size=seal.SIZE, libver=("v110", "v110")) as file:
                    limit_cache(file)
                    self._describe(file)
                    table, index = _Table(file, self._manifest, rows, labelled), _Index(rows)
                    for block in blocks:
                        table.append(block)
                        disk.check()
                        index.append(block)
                    index.write(file, {"number": number, **self._identity})
            finally:
                disk.check()  # the cause of whatever HDF5 may have raised since
            seal.write_seal(disk)
            os.fsync(disk.fileno())
