"""A directory's files as they were at one moment: opened, checked, and sorted into sound and damaged."""

import logging
import math
import os
import resource
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from hpcevo.core.errors import InputError
from hpcevo.core.manifest import Manifest
from hpcevo.store import seal, spans
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout
from hpcevo.store.part import Part, lineage, stored_runs

GLANCE_BYTES = 32 << 20
"""How much a quick look checks in full. Of further files it checks the size and the index.

A lone results.h5 is always checked in full, because users take it home on the word of `status`.
"""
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


class Snapshot:
    """It may have no files. `only` limits it to some, and only `verify` checks large ones in full."""

    def __init__(self, layout: Layout, verify: bool = True, only: list[Path] | None = None) -> None:
        self.layout = layout
        self.parts: list[Part] = []
        """Oldest first, with what is sound of the damaged ones."""
        self.damaged: list[Path] = []
        self.recognised = False
        """Whether any of the files is known to be a sweep's."""
        self._stack = ExitStack()
        self.close = weakref.finalize(self, self._stack.close)
        with layout.explaining("read"):
            self.files = _open_all(layout.data_files if only is None else only.copy, self._stack)
            alone = list(self.files) == [layout.results]
            self._budget = math.inf if verify or alone else GLANCE_BYTES
            for path, file in self.files.items():
                with layout.explaining("read", path):
                    self._take(path, file)
            if not self.recognised and layout.results in self.files:
                raise InputError(
                    f"{layout.results} is not a file of hpcevo's, or is damaged beyond recognition;"
                    " move it away, or choose another directory"
                )
        self.parts.sort(key=lambda part: part.number)
        self.gathered = alone and not self.damaged
        """Whether results.h5 alone holds all that is stored, and is sound to its last byte."""

    def _recognise(self, path: Path, version: int | None) -> None:
        self.recognised |= version is not None
        if version is not None and version > seal.FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, and this hpcevo reads formats up to {seal.FORMAT_VERSION};"
                " upgrade hpcevo"
            )

    def _add(self, part: Part) -> Part:
        self.parts.append(part)
        self._stack.callback(part.hdf5.close)
        return part

    def _take(self, path: Path, file: BinaryIO) -> None:
        found = seal.read_seal(file)
        self._recognise(path, found.version if found else None)
        self.recognised |= seal.size(file) == 0  # what a power cut or a failed copy leaves
        if found and found.size == seal.size(file):
            self._budget -= found.size
            if self._budget < 0 and (part := Part.if_index_is_sound(path, file)):
                self._add(part)
                return
            if found.checksum == seal.checksum(file):
                self._add(Part(path, file))
                return
        from hpcevo.store.salvage import examine

        self.damaged.append(path)
        left = examine(file)
        if left.get("foreign") and not found:
            raise InputError(
                f"{path} is another program's HDF5 file; move it away, or choose another directory"
            )
        self._recognise(path, left.get("version"))
        if "rows" in left:
            self._add(Part(path, file)).keep_only(left["rows"], left["counts"])

    @cached_property
    def _description(self) -> tuple[Manifest | None, list[Launch]]:
        if not self.parts:
            return None, []
        manifest, launches = self.parts[-1].description
        lineages = {cells: lineage(manifest, cells) for cells in {part.cells for part in self.parts}}
        for part in self.parts:
            if part.lineage != lineages[part.cells]:
                raise InputError(
                    f"{part.path} and {self.parts[-1].path} belong to different sweeps;"
                    " move one away, and join sweeps with `hpcevo merge`"
                )
        return manifest, launches

    @property
    def manifest(self) -> Manifest | None:
        return self._description[0]

    @property
    def launches(self) -> list[Launch]:
        return self._description[1]

    @cached_property
    def stored(self) -> np.ndarray:
        return stored_runs(self.parts)

    @cached_property
    def finished(self) -> np.ndarray:
        """The runs that have a result."""
        return spans.union(
            *(spans.difference(p.stored, p.failed) if len(p.failed) else p.stored for p in self.parts)
        )

    def is_current(self) -> bool:
        """Whether the directory still has just these files."""
        return self.layout.data_files() == list(self.files) and all(
            os.path.samestat(path.stat(), os.fstat(file.fileno())) for path, file in self.files.items()
        )

    def warn_of_damage(self, consequence: str) -> None:
        for path in self.damaged:
            sound = sum(spans.count(part.stored) for part in self.parts if part.path == path)
            which = f"{sound:,} of its runs are sound, and any others" if sound else "Its runs"
            _log.warning("hpcevo: %s is damaged. %s %s.", path, which, consequence)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
