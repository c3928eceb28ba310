"""Reads results.h5 and the shards as one, at any time, without disturbing a writer."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hpcevo.core.errors import InputError, choose
from hpcevo.core.manifest import Manifest
from hpcevo.store import spans
from hpcevo.store.block import Block
from hpcevo.store.labels import cell_labels, describe_cell
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout
from hpcevo.store.part import runs_between, windows, with_keys
from hpcevo.store.snapshot import Snapshot


def finished_runs(directory: str | os.PathLike[str]) -> int:
    """How many runs have a result, from the files' indexes alone. None have if there is no sweep yet."""
    with Snapshot(Layout(directory), verify=False) as snapshot:
        return spans.count(snapshot.finished)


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
        self.snapshot = snapshot = Snapshot(self.layout, verify)
        snapshot.warn_of_damage("are left out until the sweep is resumed")
        if snapshot.manifest is None:
            if snapshot.damaged:
                raise InputError(f"nothing in {directory} can be read; run its job again to redo the runs")
            with self.layout.explaining("read"):
                raise _no_sweep(self.layout)
        self.manifest: Manifest = snapshot.manifest
        self.launches: list[Launch] = snapshot.launches
        self.damaged: list[Path] = snapshot.damaged
        """The files of which some or all runs are left out."""

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """`problem`, `slot`, `generator` and each swept parameter by cell: `labels[name][block["cell"]]`."""
        return cell_labels(self.manifest)

    def describe(self, cell: int) -> str:
        """A cell in words."""
        return describe_cell(self.labels, cell)

    def _names(self, columns: Iterable[str] | None) -> list[str]:
        known = with_keys(self.manifest.columns)
        return known if columns is None else with_keys(choose(name, known, "column") for name in columns)

    def between(self, columns: Iterable[str] | None, first: spans.Key, end: spans.Key) -> Block:
        """These of the manifest's columns, or all, for the runs from one cell and seed up to another."""
        names, parts = self._names(columns), self.snapshot.parts
        with self.layout.explaining("read"):
            found = runs_between(parts, names, first, end)
            return (found[0] if found else parts[0].rows(names, 0, 0)).decoded()

    def blocks(self, columns: Iterable[str] | None = None, cell: int | None = None) -> Iterator[Block]:
        """The same for every run, or those of one cell, a few megabytes at a time."""
        runs, columns = self.snapshot.stored, self._names(columns)
        for first, end in windows(self.snapshot.parts, runs if cell is None else runs[runs[:, 0] == cell]):
            yield self.between(columns, first, end)

    def read(self, columns: Iterable[str] | None = None) -> Block:
        """The same for every run at once."""
        return self.between(columns, (0, 0), (len(self.manifest.cells), 0))

    def read_cell(self, cell: int, columns: Iterable[str] | None = None) -> Block:
        """The same for the runs of one cell."""
        return self.between(columns, (cell, 0), (cell + 1, 0))

    def record(self, cell: int, seed: int) -> dict[str, Any] | None:
        """One run's record, if it is stored."""
        found = self.between(None, (cell, seed), (cell, seed + 1))
        return found.record(0) if len(found) else None

    def close(self) -> None:
        self.snapshot.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
