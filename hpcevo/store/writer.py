"""The one writer of a sweep's directory: commits shards, compacts them, and gathers them into results.h5."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np

from hpcevo.core.manifest import Manifest
from hpcevo.store import spans
from hpcevo.store.block import Block
from hpcevo.store.compose import Composer
from hpcevo.store.guards import admit, check_writable
from hpcevo.store.launch import Launch
from hpcevo.store.layout import Layout, place, sync_directory
from hpcevo.store.lease import Lease, dead_claims
from hpcevo.store.part import Part, merged_blocks, stored_runs
from hpcevo.store.snapshot import Snapshot

COMMIT_SECONDS = 3.0
COMMIT_RUNS = 25_000
FULL_SHARD_BYTES = 8 << 20
"""A shard of this size is left alone, so that compacting never holds the master up for long."""
LOOSE_SHARDS = 16
_JOINED_BLOCKS = 256


class _Stopped(Exception):
    pass


def _until(stop: Callable[[], bool], blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if stop():
            raise _Stopped
        yield block


class Writer:
    """Opens or creates the sweep of `job`. Use it in a `with`, from one thread at a time.

    Raises InputError, with nothing touched, if the directory is in use, holds something else or conflicts
    with the job. Any method raises StoreError if the disk fails. Cells are numbered as in `job`. A merge
    makes no runs, and gives the launches that it has `inherited`. `waiting` is called, and may raise, while
    another host's lease is watched.
    """

    missing: list[list[range]]
    """The seeds that each of the job's cells had still to run at the start, failed ones included."""
    finished: int
    """How many of the job's runs had a result at the start."""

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
        self._job = job
        self._pending: list[Block] = []
        self._pending_runs = self._adds = 0
        self._committed_at = time.monotonic()
        check_writable(layout)
        with layout.explaining("write to"), ExitStack() as opened, ExitStack() as on_failure:
            dead = dead_claims(layout, waiting)
            snapshot = opened.enter_context(Snapshot(layout))
            admit(snapshot, job)
            layout.directory.mkdir(parents=True, exist_ok=True)
            self._lease = Lease(layout, dead)
            on_failure.callback(self._lease.release)
            if not snapshot.is_current():  # a whole launch came and went meanwhile
                snapshot = opened.enter_context(Snapshot(layout))
            self._begin(snapshot, inherited)
            on_failure.pop_all()

    def _begin(self, snapshot: Snapshot, inherited: Sequence[Launch]) -> None:
        admission = admit(snapshot, self._job)
        self.missing, self.finished = admission.missing, admission.finished
        self._places, self._columns = admission.places, list(admission.manifest.columns)
        self._stored = snapshot.stored
        self._number = max([0, *self.layout.shards(), *(part.number for part in snapshot.parts)])
        self.launch.job, self.launch.job_directory = self._job.job, self._job.job_directory
        self.launch.planned = sum(len(span) for seeds in self.missing for span in seeds)
        launches = {
            (one.started, *one.hosts): one for one in [*snapshot.launches, *(inherited or [self.launch])]
        }
        self._composer = Composer(admission.manifest, list(launches.values()))
        for path in self.layout.unfinished():
            path.unlink(missing_ok=True)
        # A complete sweep that is run again stays as it is.
        if admission.manifest != snapshot.manifest or self.launch.planned or snapshot.damaged:
            self.launch.note_commit(0)
            self._write_shard(0, [])
        self._set_damage_aside(snapshot)

    def _write_shard(self, rows: int, blocks: Iterable[Block]) -> None:
        self._number += 1
        path = self.layout.shard(self._number)
        with self.layout.explaining("write to"), self.layout.aside() as aside:
            self._lease.confirm()
            self._composer.write(aside, self._number, rows, blocks)
            self._lease.confirm()
            if not path.parent.exists():
                path.parent.mkdir()
                sync_directory(self.layout.directory)
            place(aside, path)
            sync_directory(path.parent)

    def _rewrite(self, parts: Sequence[Part]) -> None:
        self._write_shard(spans.count(stored_runs(parts)), merged_blocks(parts, self._columns))

    def _set_damage_aside(self, snapshot: Snapshot) -> None:
        snapshot.warn_of_damage(f"are redone; it moves to {self.layout.damaged}")
        if rescued := [part for part in snapshot.parts if part.path in snapshot.damaged]:
            self._rewrite(rescued)
        for path in snapshot.damaged:
            self.layout.set_aside(path)

    def _loose_shards(self) -> list[Path]:
        """The latest shards, back to the last full one, if they are worth joining."""
        sizes = {path: path.stat().st_size for path in self.layout.shards().values()}
        # Each open file costs a reader over a megabyte, so a large sweep gets larger shards.
        full = min(max(FULL_SHARD_BYTES, sum(sizes.values()) // 64), 4 * FULL_SHARD_BYTES)
        loose: list[Path] = []
        for path in reversed(sizes):
            if sizes[path] < full:
                loose.append(path)
            elif loose:
                break
            if sum(map(sizes.__getitem__, loose)) >= 2 * full:
                return loose
        return loose if len(loose) >= LOOSE_SHARDS else []

    def _compact(self) -> None:
        if loose := self._loose_shards():
            with Snapshot(self.layout, only=loose) as snapshot:
                self._set_damage_aside(snapshot)
                sound = [part for part in snapshot.parts if part.path not in snapshot.damaged]
                self._rewrite(sound)
            for part in sound:
                part.path.unlink()

    def add(self, block: Block) -> None:
        """Take finished runs, to be written by the next commit."""
        self._pending.append(block)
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
        """Make the runs added so far survive any crash."""
        if not self._pending:
            return
        self._write_pending()
        with self.layout.explaining("write to"):
            self._compact()
        self._committed_at = time.monotonic()

    def _write_pending(self) -> None:
        block = Block.join(self._pending)
        self._pending, self._pending_runs, self._adds = [], 0, 0
        block = block.renumbered(self._places).settled()
        self.launch.note_commit(len(block))
        self._write_shard(len(block), [block])
        self._stored = spans.union(self._stored, spans.of_runs(block["cell"], block["seed"]))

    def _lost(self, snapshot: Snapshot) -> bool:
        """Whether files were damaged or removed under this writer. If so, their runs become `missing`."""
        lost = spans.difference(self._stored, snapshot.stored)
        self._stored = snapshot.stored
        lost = spans.intersection(lost, spans.asked_for(self._job.cells, self._places))
        seeds = spans.by_cell(lost, int(np.max(self._places)) + 1)
        self.missing = [seeds[index] for index in self._places]
        self.launch.planned += spans.count(lost)
        return any(self.missing)

    def gather(self, stop: Callable[[], bool] = lambda: False) -> bool:
        """Commit, and put all the runs in results.h5.

        Gives up and returns False as soon as `stop()`, or if runs were lost to damage since the start.
        Afterwards `missing` holds just those runs: do them, and gather again.
        """
        self.commit()
        layout = self.layout
        with layout.explaining("write to"):
            self._lease.confirm()
            with Snapshot(layout) as snapshot:
                self._set_damage_aside(snapshot)
                if self._lost(snapshot):
                    return False
                if shards := layout.shards():
                    try:
                        self._write_results(snapshot, stop)
                    except _Stopped:
                        return False
            for path in shards.values():
                path.unlink()
        with suppress(OSError):
            layout.shard_directory.rmdir()
        return True

    def _write_results(self, snapshot: Snapshot, stop: Callable[[], bool]) -> None:
        self._number += 1
        blocks = _until(stop, merged_blocks(snapshot.parts, self._columns))
        with self.layout.aside() as aside:
            self._composer.write(aside, self._number, spans.count(snapshot.stored), blocks, labelled=True)
            self._lease.confirm()
            aside.replace(self.layout.results)
            sync_directory(self.layout.directory)

    def close(self) -> None:
        """Commit, and let the next writer in."""
        try:
            self.commit()
        finally:
            self._lease.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
