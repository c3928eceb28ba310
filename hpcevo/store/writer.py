"""The one writer of a sweep's directory: commits shards, compacts them, and gathers them into results.h5."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from hpcevo.core import spans
from hpcevo.core.manifest import Cell, Manifest
from hpcevo.store import format2, journal, text
from hpcevo.store.block import KEYS, Block
from hpcevo.store.contents import Contents
from hpcevo.store.frames import FORMAT, Frame
from hpcevo.store.gathering import appendable, gathers_early
from hpcevo.store.guards import admit, check_writable
from hpcevo.store.journal import Description
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout, place, sync_directory
from hpcevo.store.lease import Lease, dead_claims
from hpcevo.store.output import Output, piece_rows
from hpcevo.store.piece import Piece, merged, stored_runs
from hpcevo.store.recognition import StoredKeys
from hpcevo.store.results_file import ResultsFile

COMMIT_SECONDS = 3.0
COMMIT_RUNS = 100_000
FULL_SHARD_BYTES = 8 << 20
"""A shard of this size is left alone, so that compacting never holds the master up for long."""
LOOSE_SHARDS = 16
_JOINED_BLOCKS = 256


class Writer:
    """Opens or creates the sweep of `job`. Use it in a `with`, from one thread at a time.

    Raises InputError, with nothing touched, if the directory is in use, holds something else or conflicts
    with the job. Any method raises StoreError if the disk fails. Cells are numbered as in `job`, and then as
    `extend` adds them. A merge makes no runs, and gives the launches that it has `inherited`. `waiting` is
    called, and may raise, while another host's lease is watched.
    """

    missing: list[list[range]]
    """The seeds that each of the job's cells has no result for at the start, as asked for so far."""
    finished: int
    """How many of the runs asked for so far had a result at the start."""

    def __init__(
        self,
        directory: str | os.PathLike[str],
        job: Manifest,
        launch: Launch | None = None,
        inherited: Sequence[Launch] = (),
        waiting: Callable[[], None] = lambda: None,
    ) -> None:
        self.layout = layout = Layout(directory)
        self.launch = launch or Launch()
        self._token = os.urandom(8).hex()
        self._pending: list[Block] = []
        self._pending_runs = self._adds = 0
        self._pending_cells: dict[str, Cell] = {}
        self._has_journal = False
        self._early: ResultsFile | None = None
        self._results_in_hand = ExitStack()
        self._committed_at = time.monotonic()
        check_writable(layout)
        with layout.explaining("write to"), ExitStack() as opened, ExitStack() as on_failure:
            dead = dead_claims(layout, waiting)
            contents = opened.enter_context(Contents(layout))
            admission = admit(contents, job)
            layout.directory.mkdir(parents=True, exist_ok=True)
            self._lease = Lease(layout, dead)
            on_failure.callback(self._lease.release)
            if not contents.is_current():  # a whole launch came and went meanwhile
                contents = opened.enter_context(Contents(layout))
                admission = admit(contents, job)
            self.missing, self.finished = admission.missing, admission.finished
            self._manifest, self._places = admission.manifest, admission.places.tolist()
            self._begin(contents, job, inherited)
            on_failure.pop_all()

    def _begin(self, contents: Contents, job: Manifest, inherited: Sequence[Launch]) -> None:
        self._columns = {name: column for name, column in self._manifest.columns.items() if name not in KEYS}
        self._job, self._job_cells = job, list(job.cells)
        self._numbers = {place: number for number, place in enumerate(self._places)}
        self._stored_places = {cell.key: place for place, cell in enumerate(self._manifest.cells)}
        self._stored, self._finished_at_start = contents.stored, contents.finished
        described = contents.description or Description(0, "", [], {})
        self._origins, self._partial_index = described.origins, described.partial
        self._number = max(described.number, 0, *self.layout.shards(), *(f.number for f in contents.files))
        self.launch.job, self.launch.job_directory = job.job, job.job_directory
        self.launch.cells = len(self._manifest.cells)
        self.launch.planned = sum(len(span) for seeds in self.missing for span in seeds)
        self._launches = {one.started: one for one in [*contents.launches, *(inherited or [self.launch])]}
        for path in self.layout.unfinished():
            path.unlink(missing_ok=True)
        # A complete sweep that is run again stays as it is.
        if self._manifest != contents.manifest or self.launch.planned or contents.damaged:
            self.launch.note_commit(0)
            self._write_journal()
        self._set_damage_aside(contents)

    def _describe(self) -> Frame:
        self._number += 1
        self._origins[self._token] = len(self._manifest.cells)
        launches = [vars(launch) for launch in self._launches.values()]
        manifest = self._manifest.to_json()
        return vars(Description(self._number, manifest, launches, dict(self._origins), self._partial_index))

    def _progress(self) -> Frame:
        return {"launch": {name: value for name, value in vars(self.launch).items() if name != "job"}}

    def _write_journal(self) -> None:
        frame = {"description": self._describe()}
        for path in self.layout.journals:
            with self.layout.aside() as aside:
                journal.append([aside], frame)
                self._lease.confirm()
                aside.replace(path)
        sync_directory(self.layout.directory)
        self._has_journal, self._pending_cells = True, {}

    def _update_journal(self) -> None:
        """Cells reach the disk before any of their runs."""
        if not self._has_journal:
            self._write_journal()
        elif self._pending_cells:
            added = replace(self._manifest, cells=list(self._pending_cells.values()))
            self._append_to_journal({"manifest": added.to_json(), "cells": len(self._manifest.cells)})
            self._pending_cells = {}

    def _append_to_journal(self, frame: Frame) -> None:
        self._lease.confirm()
        self._has_journal = False  # after a failed write, nothing more can be appended
        journal.append(self.layout.journals, frame | {"origin": self._token})
        self._has_journal = True

    def _write_shard(self, runs: int, blocks: Iterable[Block]) -> None:
        self._update_journal()
        self._number += 1
        path = self.layout.shard(self._number)
        self._lease.confirm()
        with self.layout.aside() as aside:
            with Output(aside, self._columns) as shard:
                shard.begin({"number": self._number, "origin": self._token, "runs": runs}, piece_rows(runs))
                for block in blocks:
                    shard.add(block)
                shard.finish(self._progress())
            self._lease.confirm()
            if not path.parent.exists():
                path.parent.mkdir()
                sync_directory(self.layout.directory)
            place(aside, path)
            sync_directory(path.parent)

    def _rewrite(self, pieces: Sequence[Piece]) -> None:
        if pieces:
            self._write_shard(spans.count(stored_runs(pieces)), merged(pieces, self._columns))

    def _set_damage_aside(self, contents: Contents) -> None:
        contents.warn_of_damage(f"are redone; it moves to {self.layout.damaged}")
        if contents.damaged:
            self._update_journal()
            self._rewrite([piece for file in contents.damaged for piece in file.pieces])
        for file in contents.damaged:
            self.layout.set_aside(file.path)

    def _loose_shards(self) -> list[Path]:
        """The latest shards, back to the last full one, if they are worth joining."""
        loose, total = [], 0
        for path in reversed(self.layout.shards().values()):
            if (size := path.stat().st_size) >= FULL_SHARD_BYTES:
                break
            loose.append(path)
            total += size
        return loose if len(loose) >= LOOSE_SHARDS or total >= 2 * FULL_SHARD_BYTES else []

    def _compact(self) -> None:
        if loose := self._loose_shards():
            with Contents(self.layout, only=loose) as contents:
                self._set_damage_aside(contents)
                sound = [file for file in contents.files if file.sound]
                self._rewrite([piece for file in sound for piece in file.pieces])
            for file in sound:
                file.path.unlink()

    @cached_property
    def _as_stored(self) -> StoredKeys:
        return StoredKeys(self._manifest, self._job)

    def extend(self, cells: Iterable[Cell]) -> list[tuple[int, list[range]]]:
        """Ask for more: new cells, or known ones with further seeds. The next commit stores them.

        Returns each cell's number, and those of its seeds that are new to this launch and have no result.
        The manifest must have their problems, generators and axes.
        """
        self._early = None  # it has no labels for new cells
        return [self._extend(self._as_stored(cell)) for cell in cells]

    def _extend(self, cell: Cell) -> tuple[int, list[range]]:
        cells = self._manifest.cells
        place = self._stored_places.setdefault(cell.key, len(cells))
        number = self._numbers.setdefault(place, len(self._job_cells))
        if place == len(cells):
            cells.append(replace(cell, seeds=[]))
        if number == len(self._job_cells):
            self._job_cells.append(replace(cell, seeds=[]))
            self._places.append(place)
            self.missing.append([])
        new = spans.difference(*(spans.asked_for([one], [place]) for one in (cell, self._job_cells[number])))
        to_do = spans.difference(new, spans.of_cell(self._finished_at_start, place))
        self._job_cells[number] = spans.with_seeds(self._job_cells[number], cell)
        if (wider := spans.with_seeds(cells[place], cell)) != cells[place] or not wider.seeds:
            cells[place] = self._pending_cells[cell.key] = wider
        self.launch.planned += spans.count(to_do)
        self.finished += spans.count(new) - spans.count(to_do)
        gaps = [range(start, stop) for _, start, stop in to_do.tolist()]
        self.missing[number] += gaps
        return number, gaps

    def place_of(self, cell: int) -> int:
        """The number that readers know one of the job's cells by."""
        return self._places[cell]

    def add(self, block: Block) -> None:
        """Take finished runs, to be written by the next commit. Columns that they lack are left blank."""
        self._pending.append(text.encoded(block.completed(self._columns), self._columns))
        self._pending_runs += len(block)
        self._adds += 1
        # A block of one run takes ten times the memory of its record.
        if self._adds % _JOINED_BLOCKS == 0:
            self._pending[-_JOINED_BLOCKS:] = [Block.join(self._pending[-_JOINED_BLOCKS:])]

    def commit_if_due(self) -> None:
        """Commit if some seconds have passed or many runs wait. It is cheap, so call it often."""
        if self._pending_runs >= COMMIT_RUNS or time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Make the cells and runs added so far survive any crash."""
        if not (self._pending or self._pending_cells):
            return
        with self.layout.explaining("write to"):
            self._update_journal()
            if self._pending:
                self._write_pending()
        self._committed_at = time.monotonic()

    def _write_pending(self) -> None:
        block = Block.join(self._pending)
        self._pending, self._pending_runs, self._adds = [], 0, 0
        block = block.renumbered(np.array(self._places, np.int32)).settled()
        self.launch.note_commit(len(block))
        workers, planned = self.launch.workers, self.launch.planned
        if len(block) and not len(self._stored) and gathers_early(workers, planned):
            self._begin_early_gather(planned, planned * block.nbytes // len(block))
        if self._early:
            self._add_early(self._early, block)
        else:
            self._write_shard(len(block), [block])
            self._compact()
        self._stored = spans.union(self._stored, spans.of_runs(block["cell"], block["seed"]))

    def _make_partial(self, path: Path, number: int, origin: str, entries: list[Frame]) -> None:
        """Rename a file that is about to be written in place. The journal has its index meanwhile."""
        self._partial_index = {"format": FORMAT, "number": number, "origin": origin, "pieces": entries}
        self._write_journal()
        path.replace(self.layout.partial)
        sync_directory(self.layout.directory)

    def _begin_early_gather(self, runs: int, size: int) -> None:
        results = self._new_results(runs, size, early=True)
        self._make_partial(results.path, self._number, self._token, results.entries)
        results.path, self._early = self.layout.partial, results

    def _add_early(self, results: ResultsFile, block: Block) -> None:
        known, self._early = len(results.entries), None  # after a failed write, it takes no more
        results.add(block)
        results.sync()
        self._append_to_journal({"pieces": results.entries[known:]} | self._progress())
        self._early = results

    def _begin_results(self, path: Path, runs: int, index: Frame | None = None) -> ResultsFile:
        results = self._results_in_hand.enter_context(ResultsFile(path, self._manifest, self._columns, index))
        description = self._describe() | {"partial": None}
        header = {"number": self._number, "origin": self._token, "runs": runs, "description": description}
        results.begin(header, piece_rows(runs))
        return results

    def _new_results(self, runs: int, size: int, early: bool = False) -> ResultsFile:
        results = self._begin_results(self._results_in_hand.enter_context(self.layout.aside()), runs)
        results.create(runs, size, packed=not early)
        return results

    def _reopened_results(self, runs: int) -> ResultsFile:
        with self.layout.results.open("rb") as file:
            index = format2.read_index(file)
        assert index, "the file has just been checked"
        self._make_partial(self.layout.results, index["number"], index["origin"], index["pieces"])
        return self._begin_results(self.layout.partial, runs, index)

    def _finish_results(self, results: ResultsFile) -> None:
        self._number += 1
        results.finish({"number": self._number, "launches": [vars(one) for one in self._launches.values()]})
        self._lease.confirm()
        results.path.replace(self.layout.results)
        sync_directory(self.layout.directory)
        for path in [*self.layout.shards().values(), self.layout.partial, *self.layout.journals]:
            path.unlink(missing_ok=True)
        self._has_journal, self._partial_index = False, None

    def _lost(self, contents: Contents) -> bool:
        """Whether files were damaged or removed under this writer. If so, their runs become `missing`."""
        lost = spans.difference(self._stored, contents.stored)
        self._stored = contents.stored
        lost = spans.intersection(lost, spans.asked_for(self._job_cells, self._places))
        seeds = spans.by_cell(lost, len(self._manifest.cells))
        self.missing = [seeds[place] for place in self._places]
        self.launch.planned += spans.count(lost)
        return any(self.missing)

    def _gather_files(self, stop: Callable[[], bool]) -> bool:
        if self._has_journal:
            self._write_journal()  # it too may have been damaged meanwhile
        with Contents(self.layout) as contents:
            self._set_damage_aside(contents)
            if self._lost(contents):
                return False
            if contents.gathered:
                return True
            runs = spans.count(contents.stored)
            if (added := appendable(contents, self._manifest)) is not None:
                pieces, results = added, self._reopened_results(runs)
            else:
                pieces = contents.pieces
                results = self._new_results(runs, sum(piece.size for piece in pieces))
            for block in merged(pieces, self._columns):
                if stop():
                    return False
                results.add(block)
            self._finish_results(results)
        return True

    def gather(self, stop: Callable[[], bool] = lambda: False) -> bool:
        """Commit, and put all the runs in results.h5.

        Gives up and returns False as soon as `stop()`, or if runs were lost to damage since the start.
        Afterwards `missing` holds just those runs: do them, and gather again.
        """
        self.commit()
        with self.layout.explaining("write to"), self._results_in_hand:
            self._lease.confirm()
            early, self._early = self._early, None
            if early and early.runs == spans.count(self._stored):  # no run is in it twice
                self._finish_results(early)
                self.missing = [[] for _ in self.missing]
            else:
                self._results_in_hand.close()
                if not self._gather_files(stop):
                    return False
        with suppress(OSError):
            self.layout.shard_directory.rmdir()
        return True

    def close(self) -> None:
        """Commit, and let the next writer in."""
        try:
            self.commit()
        finally:
            with suppress(OSError):  # what was committed to results.partial is synced
                self._results_in_hand.close()
            self._lease.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
