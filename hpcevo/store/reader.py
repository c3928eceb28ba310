"""Reads results.h5 and the shards as one, at any time, without disturbing a writer."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hpcevo.core import spans
from hpcevo.core.errors import InputError, choose
from hpcevo.core.manifest import Manifest
from hpcevo.store import text
from hpcevo.store.block import KEYS, Block, Key
from hpcevo.store.contents import Contents
from hpcevo.store.labels import cell_labels, describe_cell
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout
from hpcevo.store.piece import END, Columns, merged, no_runs, overlapping


def finished_runs(directory: str | os.PathLike[str]) -> int:
    """How many runs have a result, from the files' indexes alone. None have if there is no sweep yet."""
    with Contents(Layout(directory), verify=False) as contents:
        return spans.count(contents.finished)


def _no_sweep(layout: Layout) -> InputError:
    directory = layout.directory
    if layout.slurm.is_dir():
        return InputError(f"{directory} holds no runs yet; `hpcevo status` shows the state of its Slurm job")
    if not directory.exists():
        nearby = [path.name for path in directory.parent.glob("*") if Layout(path).holds_sweep()]
        hint = f" (sweeps beside it: {', '.join(sorted(nearby)[:10])})" if nearby else ""
        return InputError(f"no such directory: {directory}{hint}")
    inside = [str(path) for path in directory.glob("*") if Layout(path).holds_sweep()]
    hint = f"; did you mean {' or '.join(sorted(inside)[:10])}?" if inside else ""
    return InputError(f"{directory} holds no sweep{hint}")


class Reader:
    """A sweep as it was when this was opened, given its directory or a gathered file. Use it in a `with`.

    Runs come by cell and then seed, each once. Blocks always have `cell`, `seed` and `status`.
    """

    def __init__(self, directory: str | os.PathLike[str], verify: bool = True) -> None:
        self.layout = Layout.around(directory)
        self.directory = self.layout.directory
        contents = Contents(self.layout, verify)
        while contents.damaged and not contents.is_current():  # a writer may have been adding to results.h5
            contents.close()
            contents = Contents(self.layout, verify)
        self.contents = contents
        contents.warn_of_damage("are left out until the sweep is resumed")
        if contents.manifest is None:
            if contents.damaged:
                raise InputError(f"nothing in {directory} can be read; run its job again to redo the runs")
            with self.layout.explaining("read"):
                raise _no_sweep(self.layout)
        self.manifest: Manifest = contents.manifest
        self.launches: list[Launch] = contents.launches
        self.damaged: list[Path] = [file.path for file in contents.damaged]
        """The files of which some or all runs are left out."""

    @property
    def stored(self) -> np.ndarray:
        """The runs that have a record, as `spans`."""
        return self.contents.stored

    @property
    def finished(self) -> np.ndarray:
        """Those of them that did not fail."""
        return self.contents.finished

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """`problem`, `slot`, `generator` and each swept parameter by cell: `labels[name][block["cell"]]`."""
        return cell_labels(self.manifest)

    def describe(self, cell: int) -> str:
        """A cell in words."""
        return describe_cell(self.labels, cell)

    def _columns(self, names: Iterable[str] | None) -> Columns:
        known = self.manifest.columns
        chosen = known if names is None else [choose(name, [*KEYS, *known], "column") for name in names]
        return {name: known[name] for name in chosen if name not in KEYS}

    def _blocks(self, columns: Columns, first: Key, end: Key) -> Iterator[Block]:
        with self.layout.explaining("read"):
            for block in merged(self.contents.pieces, columns, first, end):
                yield text.decoded(Block({name: block[name] for name in (*KEYS, *columns)}))

    def blocks(self, columns: Iterable[str] | None = None, cell: int | None = None) -> Iterator[Block]:
        """These of the manifest's columns, or all, for every run or one cell's, a few megabytes at a time."""
        first, end = ((0, 0), END) if cell is None else ((cell, 0), (cell + 1, 0))
        return self._blocks(self._columns(columns), first, end)

    def between(self, columns: Iterable[str] | None, first: Key, end: Key) -> Block:
        """The same at once, for the runs from one cell and seed up to another."""
        chosen = self._columns(columns)
        most = sum(spans.count(piece.stored) for piece in overlapping(self.contents.pieces, first, end))
        return Block.collect(text.decoded(no_runs(chosen)), self._blocks(chosen, first, end), most)

    def read(self, columns: Iterable[str] | None = None) -> Block:
        """The same for every run."""
        return self.between(columns, (0, 0), END)

    def read_cell(self, cell: int, columns: Iterable[str] | None = None) -> Block:
        """The same for the runs of one cell."""
        return self.between(columns, (cell, 0), (cell + 1, 0))

    def record(self, cell: int, seed: int) -> dict[str, Any] | None:
        """One run's record, if it is stored."""
        found = self.between(None, (cell, seed), (cell, seed + 1))
        return found.record(0) if len(found) else None

    def close(self) -> None:
        self.contents.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
