"""Writes results.h5: a shard whose arrays lie where HDF5 expects the chunks of ordinary datasets."""

import json
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcevo.core import spans
from hpcevo.core.manifest import Manifest
from hpcevo.core.record import STATUSES
from hpcevo.store import frames
from hpcevo.store.block import KEYS, Block
from hpcevo.store.format2 import Region
from hpcevo.store.frames import Frame
from hpcevo.store.labels import cell_labels
from hpcevo.store.output import Output
from hpcevo.store.piece import KEY_PATHS, Columns

_CHUNKS = 64
"""About how many a dataset has. HDF5 goes through them all to find the address of one."""
_LEAST_CHUNK = 16
_LABEL_CHUNK = 8192
_WIDEST_LABEL = 128
_REWRITTEN = ("manifest", "launches", "job", "data_hashes", "index/stored", "index/failed")


def _for_hdf5(labels: np.ndarray) -> np.ndarray:
    """Short text at a fixed width, which compresses to almost nothing."""
    if labels.dtype != object:
        return labels
    encoded = [label.encode() for label in labels]
    width = max(map(len, encoded), default=0)
    return np.array(encoded, h5py.string_dtype(length=max(width, 1) if width <= _WIDEST_LABEL else None))


_STATUS_LABELS = _for_hdf5(np.array(STATUSES, object))


def _labels(manifest: Manifest) -> dict[str, np.ndarray]:
    return {name: _for_hdf5(values) for name, values in cell_labels(manifest).items()}


def has_room(old: Manifest, new: Manifest) -> bool:
    """Whether the datasets of a file for `old` suit `new` as they are."""
    before, after = _labels(old), _labels(new)
    if old.columns != new.columns or list(before) != list(after):
        return False
    return all(
        after[name].dtype == labels.dtype and after[name][: len(labels)].tolist() == labels.tolist()
        for name, labels in before.items()
    )


class ResultsFile(Output):
    """A new file, whose datasets `create` makes. Given its `index`, a sound one that gets more rows."""

    _LEAST_COLLECTION = 4096  # the bytes that HDF5 requires

    def __init__(self, path: Path, manifest: Manifest, columns: Columns, index: Frame | None = None) -> None:
        super().__init__(path, columns, "r+" if index else "x+")
        self._manifest, self._labels = manifest, _labels(manifest)
        self._datasets: dict[str, tuple[h5py.h5d.DatasetID, int]] = {}
        """Each with the length of its chunks."""
        self._addresses: dict[tuple[str, int], int] = {}
        """Of chunks, by dataset and number."""
        if index:
            self._disk.truncate(index["start"])
        # This version of HDF5's format has checksums on its own structures.
        self._file = h5py.File(self._disk, "r+" if index else "w", libver=("v110", "v110"))
        self._regions = len(self._file.require_group("internal"))
        if index:
            self.entries, self.runs = list(index["pieces"]), index["runs"]
            for name in self.entries[0]["arrays"]:
                if (dataset := self._file.get(name)) is not None:
                    self._datasets[name], self._lengths[name] = (dataset.id, dataset.chunks[0]), len(dataset)

    def _allocated(self, path: str, dtype: Any, **shape: Any) -> h5py.h5d.DatasetID:
        """A dataset whose space HDF5 allocates at once, and then leaves to us."""
        options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        options.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        dtype, fill = (h5py.string_dtype(), "ifset") if dtype == "str" else (dtype, "never")
        return self._file.create_dataset(path, dtype=dtype, dcpl=options, fill_time=fill, **shape).id

    def _create(self, path: str, dtype: Any, length: int) -> None:
        """An empty dataset that is to grow to about this length."""
        chunk = max(length // _CHUNKS, _LEAST_CHUNK)
        dataset = self._allocated(path, dtype, shape=(0,), maxshape=(None,), chunks=(chunk,))
        self._datasets[path] = dataset, chunk

    def create(self, runs: int, size: int, packed: bool) -> None:
        """Make the datasets for about so many runs and bytes. Only `packed` compresses the labels."""
        self._file.attrs.update(format="hpcevo", format_version=frames.FORMAT)
        group = self._file.create_group("runs", track_order=True)
        options = {"chunks": (min(runs + 1, _LABEL_CHUNK),), "compression": 1 if packed else None}
        for name, labels in self._labels.items():
            group.create_dataset(name, (0,), labels.dtype, maxshape=(None,), **options)
        for name, path in KEY_PATHS.items():
            self._create(path, KEYS[name], runs)
        self._create("runs/status", _STATUS_LABELS.dtype, runs)
        for name, column in self._columns.items():
            if column.ragged:
                self._create(f"ragged/{name}/values", column.dtype, size // 32)
                self._create(offsets := f"ragged/{name}/offsets", "int64", runs)
                self._write_array(offsets, np.zeros(8, np.uint8), 8)
                self._lengths[offsets] = 1
            else:
                self._create(f"runs/{name}", column.dtype, runs)

    def _write_whole(self, data: np.ndarray) -> int:
        self._regions += 1
        self._disk.seek(self._allocated(f"internal/{self._regions}", "uint8", shape=data.shape).get_offset())
        return super()._write_whole(data)

    def _write_array(self, path: str, data: np.ndarray, item_size: int) -> list[Region]:
        dataset, chunk = self._datasets[path]
        dataset.set_extent((self._lengths[path] + len(data) // item_size,))
        position, regions = self._lengths[path] * item_size, list[Region]()
        while len(data):
            number, offset = divmod(position, chunk * item_size)
            if (path, number) not in self._addresses:
                self._addresses[path, number] = dataset.get_chunk_info_by_coord((number * chunk,)).byte_offset
            size = min(len(data), chunk * item_size - offset)
            regions.append((self._disk.seek(self._addresses[path, number] + offset), size))
            self._disk.write(data[:size].data)
            data, position = data[size:], position + size
        return regions

    def _arrays(self, block: Block) -> dict[str, Any]:
        return super()._arrays(block) | {"runs/status": _STATUS_LABELS[block["status"]]}

    def add(self, block: Block) -> None:
        for name, labels in self._labels.items():
            dataset = self._file["runs"][name]
            dataset.resize((self.runs + len(block),))
            dataset[self.runs :] = labels[block["cell"]]
        super().add(block)

    def sync(self) -> None:
        """Make the pieces so far survive any crash. HDF5's own structures need not."""
        self._disk.check()
        os.fsync(self._disk.fileno())

    def finish(self, facts: Frame) -> None:
        file, description = self._file, self._header["description"]
        for name in _REWRITTEN:
            file.pop(name, None)
        manifest = np.frombuffer(description["manifest"].encode(), np.uint8)
        file.create_dataset("manifest", data=manifest, chunks=manifest.shape, compression=1)
        file["launches"] = json.dumps(facts["launches"])
        file["job"] = json.dumps(self._manifest.job)
        file["data_hashes"] = json.dumps({name: p.fingerprint for name, p in self._manifest.problems.items()})
        for name in ("stored", "failed"):
            rows = [row for entry in self.entries for row in entry[name]]
            file[f"index/{name}"] = spans.union(np.array(rows, np.int64).reshape(-1, 3))
        file.close()
        super().finish({"description": description | facts, "runs": self.runs})

    def __exit__(self, *error: object) -> None:
        try:
            self._file.close()
        finally:
            super().__exit__(*error)
