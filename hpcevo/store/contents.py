"""A directory's files as they were at one moment: opened, checked, and sorted into sound and damaged."""

import logging
import math
import os
import resource
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from hpcevo.core import spans
from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.store import format2
from hpcevo.store.frames import FORMAT, Frame
from hpcevo.store.journal import Description, read_journal
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout
from hpcevo.store.piece import DataFile, Piece, stored_runs

GLANCE_BYTES = 32 << 20
"""How much a quick look checks in full. Of further files it checks the index.

A lone results.h5 is always checked in full, because users take it home on the word of `status`.
"""
_MOST_LOOKS = 5
_log = logging.getLogger("hpcevo")


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 4 * count > soft:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _open_all(listing: Callable[[], list[Path]], stack: ExitStack) -> dict[Path, BinaryIO]:
    """A writer adds a file before it deletes those that it replaces, so an unchanged listing is complete."""
    while True:
        paths = listing()
        _allow_open_files(len(paths))
        with ExitStack() as attempt:
            try:
                files = {path: attempt.enter_context(path.open("rb", buffering=0)) for path in paths}
            except OSError:
                if listing() == paths:
                    raise
                continue
            if listing() == paths:
                stack.enter_context(attempt.pop_all())
                return dict(files)


def _stamps(layout: Layout) -> dict[Path, tuple[int, int]]:
    """The size and time of each file that a writer changes in place."""
    stamps = {}
    for path in (layout.results, layout.partial):
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_size, status.st_mtime_ns
    return stamps


def _newest(descriptions: list[Description]) -> Description | None:
    return max(descriptions, key=lambda one: (one.number, one.appended), default=None)


class Contents:
    """It may be empty. Only `verify` checks large files in full. `only` takes some shards' runs on trust."""

    def __init__(self, layout: Layout, verify: bool = True, only: list[Path] | None = None) -> None:
        self.layout = layout
        self._stack = ExitStack()
        self.close = weakref.finalize(self, self._stack.close)
        # A writer that adds runs in place replaces the file's index, which can look like damage meanwhile.
        for _ in range(_MOST_LOOKS - 1):
            before = _stamps(layout)
            try:
                self._take_stock(verify, only)
                if not self.damaged or _stamps(layout) == before:
                    return
            except InputError:
                if _stamps(layout) == before:
                    raise
            self._stack.close()
        self._take_stock(verify, only)

    def _take_stock(self, verify: bool, only: list[Path] | None) -> None:
        layout = self.layout
        self.files: list[DataFile] = []
        """Oldest first."""
        self.recognised = False
        """Whether any of the files is known to be a sweep's."""
        self._journals: list[Description] = []
        self._format1: list[tuple[DataFile, Any]] = []
        with layout.explaining("read"):
            self._handles = _open_all(layout.data_files if only is None else only.copy, self._stack)
        alone = list(self._handles) == [layout.results]
        self._budget = math.inf if verify or alone else GLANCE_BYTES
        for path, file in self._handles.items():
            with layout.explaining("read", path):
                if path in layout.journals:
                    self._take_journal(path, file)
                else:
                    self.files.append(self._open(path, file) or DataFile(path, 0, "", 0, [], sound=False))
        if not self.recognised and layout.results in self._handles:
            raise InputError(
                f"{layout.results} is not a file of hpcevo's, or is damaged beyond recognition;"
                " move it away, or choose another directory"
            )
        self.files.sort(key=lambda file: file.number)
        self.description = self._newest_description()
        if only is None:
            self._check_origins()
        self.pieces: list[Piece] = [piece for file in self.files for piece in file.pieces]
        self.damaged = [file for file in self.files if not file.sound]
        self.gathered = alone and not self.damaged
        """Whether results.h5 alone holds all that is stored, and is sound to its last byte."""

    def _take_journal(self, path: Path, file: BinaryIO) -> None:
        if description := read_journal(file.read()):
            self._recognise(path, description.format)
            self._journals.append(description)
        else:
            _log.warning("hpcevo: %s is damaged. Its other copy is used, if that is sound.", path)

    def _recognise(self, path: Path, version: int) -> None:
        self.recognised = True
        if version > FORMAT:
            raise InputError(
                f"{path} has format {version}, and this hpcevo reads formats up to {FORMAT}; upgrade hpcevo"
            )

    def _open(self, path: Path, file: BinaryIO) -> DataFile | None:
        index, findings = format2.read_index(file), Frame()
        if path == self.layout.partial and (journal := _newest(self._journals)):
            index = index or journal.partial
        if path.suffix == ".runs" or format2.size_of(file) == 0:  # what a power cut or a failed copy leaves
            self.recognised = True
        elif index is None:
            from hpcevo.store import format1, salvage  # nothing else that reads needs h5py

            findings = salvage.examine(file)
            if "format" in findings:
                self._recognise(path, findings["format"])
            if "sound" in findings or "pieces" in findings:
                found, hdf5 = format1.open_file(path, file, findings)
                self._stack.callback(hdf5.close)
                self._format1.append((found, hdf5))
                return found
        if index := index or format2.search_index(file):
            self._recognise(path, index["format"])
            self._budget -= format2.size_of(file)
            return format2.open_file(path, file, index, verify=self._budget >= 0)
        if "foreign" in findings and "format" not in findings:
            raise InputError(
                f"{path} is another program's HDF5 file; move it away, or choose another directory"
            )
        return None

    def _newest_description(self) -> Description | None:
        descriptions = self._journals + [file.description for file in self.files if file.description]
        if self._format1:
            from hpcevo.store import format1

            newest, hdf5 = max(self._format1, key=lambda pair: pair[0].number)
            descriptions.append(format1.describe(newest, hdf5, [file for file, _ in self._format1]))
        return _newest(descriptions)

    def _check_origins(self) -> None:
        """Runs give their cells as numbers, which mean nothing without their writer's manifest."""
        origins = self.description.origins if self.description else {}
        for file in self.files:
            if origins and file.origin and file.origin not in origins:
                raise InputError(
                    f"{file.path} and the other files in {self.layout.directory} belong to different sweeps;"
                    " move it away, and join sweeps with `hpcevo merge`"
                )
            known = [piece for piece in file.pieces if piece.end[0] < origins.get(file.origin, 0)]
            if len(known) < len(file.pieces):
                file.pieces, file.sound = known, False

    @cached_property
    def manifest(self) -> Manifest | None:
        return self.description.whole_manifest() if self.description else None

    @cached_property
    def launches(self) -> list[Launch]:
        if not self.description:
            return []
        launches: dict[float, Frame] = {launch["started"]: launch for launch in self.description.launches}
        for file in self.files:
            if file.launch and file.number > self.description.number and file.launch["started"] in launches:
                launches[file.launch["started"]] |= file.launch
        return [Launch(**launch) for launch in launches.values()]

    @cached_property
    def stored(self) -> np.ndarray:
        return stored_runs(self.pieces)

    @cached_property
    def finished(self) -> np.ndarray:
        """The runs that have a result."""
        return spans.union(
            *(spans.difference(p.stored, p.failed) if len(p.failed) else p.stored for p in self.pieces)
        )

    def is_current(self) -> bool:
        """Whether the directory still has just these files."""
        with suppress(FileNotFoundError):
            return self.layout.data_files() == list(self._handles) and all(
                os.path.samestat(path.stat(), os.fstat(file.fileno())) for path, file in self._handles.items()
            )
        return False

    def warn_of_damage(self, consequence: str) -> None:
        for file in self.damaged:
            sound = spans.count(stored_runs(file.pieces))
            if not file.origin:
                loss = f"Its runs {consequence}"
            elif sound < file.runs:
                loss = f"{sound:,} of its runs are sound, and the other {file.runs - sound:,} {consequence}"
            else:
                loss = f"All {sound:,} of its runs are sound"
            _log.warning("hpcevo: %s is damaged. %s.", file.path, loss)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
