"""Sweeps that gain cells, seeds or columns, and those that fill results.h5 as they go."""

import json
import os
import resource
from dataclasses import replace

import h5py
import numpy as np
import pytest

from hpcevo.core.record import Column
from hpcevo.store import Block, Layout, Reader, StoreError, Writer, gathering
from hpcevo.store import writer as writing
from hpcevo.store.status import read_status
from tests.store.children import Child
from tests.store.sweeps import COLUMNS, block, every_run, flip, manifest, record, run, stored


def candidates(count, seeds=2):
    return manifest(seeds=seeds, vary=(), sweep={"population": list(range(count))})


def do(writer, job, wanted):
    for cell, (number, seeds) in zip(job.cells, wanted, strict=True):
        for span in seeds:
            writer.add(Block.from_records(COLUMNS, number, span, [record(cell, seed) for seed in span]))


def test_cells_and_seeds_are_added_while_it_runs(tmp_path):
    whole = candidates(3, seeds=4)
    with Writer(tmp_path, candidates(1)) as writer:
        writer.add(block(whole, 0, range(2)))
        wanted = writer.extend(whole.cells)
        assert wanted == [(0, [range(2, 4)]), (1, [range(4)]), (2, [range(4)])]
        assert writer.extend(whole.cells[1:2]) == [(1, [])]
        do(writer, whole, wanted)
        writer.commit()
        assert stored(tmp_path) == every_run(whole)
        assert writer.gather()
    with Reader(tmp_path) as reader:
        assert reader.manifest.cells == whole.cells
        assert (read_status(reader).state, reader.launches[-1].planned) == ("complete", 12)
    with h5py.File(tmp_path / "results.h5") as file:
        assert file["runs/population"][:].tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_a_resumed_plan_may_ask_in_another_order_and_gets_only_what_is_missing(tmp_path):
    run(tmp_path, candidates(3), gather=False)
    whole = candidates(4, seeds=3)
    backwards = replace(whole, cells=whole.cells[::-1])
    with Writer(tmp_path, candidates(1)) as writer:
        wanted = writer.extend(backwards.cells)
        assert wanted == [(1, [range(3)]), (2, [range(2, 3)]), (3, [range(2, 3)]), (0, [range(2, 3)])]
        do(writer, backwards, wanted)
    assert stored(tmp_path) == every_run(whole)


def test_an_addition_writes_as_much_in_a_large_sweep_as_in_a_small_one(tmp_path):
    growth = []
    for count in (1, 3000):
        whole = candidates(count + 1)
        with Writer(tmp_path / str(count), replace(whole, cells=whole.cells[:-1])) as writer:
            before = writer.layout.journals[0].read_bytes()
            writer.extend(whole.cells[-1:])
        after = writer.layout.journals[0].read_bytes()
        assert after.startswith(before)
        growth.append(len(after) - len(before))
    assert growth[1] == pytest.approx(growth[0], abs=50)


def test_runs_of_cells_that_no_manifest_has_are_never_taken_for_other_cells(tmp_path):
    """As in a copy of a live sweep, whose manifests were copied before its shards."""
    whole = candidates(3)
    with Writer(tmp_path, candidates(1)) as writer:
        earlier = writer.layout.journals[0].read_bytes()
        writer.extend(whole.cells[2:])
        writer.add(block(whole, 2, range(2)).renumbered(np.array([0, 0, 1], np.int32)))
    for path in writer.layout.journals:
        path.write_bytes(earlier + b"\0hpcevo fr")
    assert (run(tmp_path, whole), stored(tmp_path)) == (6, every_run(whole))


@pytest.mark.parametrize("gathered", [False, True])
def test_a_column_is_blank_in_runs_that_lack_it(tmp_path, gathered):
    more = {"n": Column("int64"), "x": Column(), "text": Column("str"), "words": Column("str", ragged=True)}
    blank = {"n": 0, "x": np.nan, "text": "", "words": np.array([], object)}
    filled = {"n": 1, "x": 2.5, "text": "a", "words": np.array(["b", "c"], object)}
    run(tmp_path, manifest(seeds=1, vary=()))
    job = replace(manifest(seeds=3, vary=()), columns=COLUMNS | more)
    with Writer(tmp_path, job) as writer:
        writer.add(Block.from_records(COLUMNS, 0, [1], [record(job.cells[0], 1)]))
        writer.add(Block.from_records(job.columns, 0, [2], [record(job.cells[0], 2) | filled]))
        if gathered:
            writer.gather()
    assert stored(tmp_path) == every_run(job)
    with Reader(tmp_path) as reader:
        found = [{name: reader.record(0, seed)[name] for name in more} for seed in range(3)]
    np.testing.assert_equal(found, [blank, blank, filled])


class TestEarlyGather:
    JOB = manifest(seeds=100)

    @pytest.fixture(autouse=True)
    def _at_any_size(self, monkeypatch):
        monkeypatch.setattr(writing, "gathers_early", lambda workers, runs: True)

    def test_each_run_is_written_once_and_read_in_order(self, tmp_path):
        arrivals = [(cell, seed) for start in (50, 0) for cell in (0, 1) for seed in range(start, start + 50)]
        with Writer(tmp_path, self.JOB) as writer:
            for start in (50, 0):
                for cell in (1, 0):
                    writer.add(block(self.JOB, cell, range(start, start + 50)))
                writer.commit()
            assert (stored(tmp_path), writer.layout.shards()) == (every_run(self.JOB), {})
            partial = writer.layout.partial.stat()
            assert writer.gather()
        assert [path.stat().st_ino for path in tmp_path.iterdir()] == [partial.st_ino]
        assert stored(tmp_path) == every_run(self.JOB)
        with Reader(tmp_path) as reader:
            assert (read_status(reader).state, reader.launches[-1].runs) == ("complete", 200)
        with h5py.File(tmp_path / "results.h5") as file:
            assert list(zip(file["index/cell"][:], file["runs/seed"][:], strict=True)) == arrivals
            expected = [record(self.JOB.cells[cell], seed)["solution"] for cell, seed in arrivals]
            assert file["runs/solution"].asstr()[:].tolist() == expected

    def test_damage_costs_a_piece(self, tmp_path):
        run(tmp_path, self.JOB, gather=False, batch=32)
        partial = Layout(tmp_path).partial
        flip(partial, partial.read_bytes().index(b"x * "))
        assert (run(tmp_path, self.JOB, batch=32), stored(tmp_path)) == (16, every_run(self.JOB))

    def test_a_full_disk_keeps_what_was_committed(self, tmp_path):
        def write(tell):
            resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))
            with pytest.raises(StoreError, match="committed runs are safe"):
                run(tmp_path, self.JOB, batch=16, committed=lambda cell, seeds: tell(len(seeds)))

        committed = sum(map(int, Child(write).wait()))
        assert 0 < committed == len(stored(tmp_path))
        assert (run(tmp_path, self.JOB, batch=100), stored(tmp_path)) == (
            200 - committed,
            every_run(self.JOB),
        )


class TestAppending:
    @pytest.fixture(autouse=True)
    def _at_any_size(self, monkeypatch, tmp_path):
        monkeypatch.setattr(gathering, "APPEND_FROM_BYTES", 0)
        run(tmp_path, manifest(seeds=100), batch=100)
        self.results = tmp_path / "results.h5"

    def rows(self, job):
        """The runs in the order of the file, after checking what h5py reads."""
        with h5py.File(self.results) as file:
            runs = list(zip(file["index/cell"][:].tolist(), file["runs/seed"][:].tolist(), strict=True))
            records = [record(job.cells[cell], seed) for cell, seed in runs]
            for name in ("solution", "status", "message"):
                assert file["runs"][name].asstr()[:].tolist() == [each[name] for each in records]
            assert file["runs/generator"].asstr()[:].tolist() == [job.cells[c].generator for c, _ in runs]
            arrays = np.split(file["ragged/histogram/values"][:], file["ragged/histogram/offsets"][1:-1])
            np.testing.assert_equal(arrays, [each["histogram"] for each in records])
            assert json.loads(file["job"][()]) == job.job
        return runs

    def test_a_few_more_runs_go_after_the_others(self, tmp_path):
        expected = every_run(manifest(seeds=100))
        for job in (manifest(seeds=110), manifest(seeds=120), manifest(seeds=120, vary=("minstd", "sfc64"))):
            run(tmp_path, job, batch=120)
            expected += sorted(set(every_run(job)) - set(expected))
            assert (self.rows(job), stored(tmp_path)) == (expected, every_run(job))
            with Reader(tmp_path) as reader:
                assert read_status(reader).state == "complete"
        os.truncate(self.results, self.results.stat().st_size * 99 // 100)
        assert run(tmp_path, job, batch=120) <= 36

    def test_a_longer_label_has_the_file_written_anew(self, tmp_path):
        job = manifest(seeds=101, vary=("minstd", "a long label"))
        run(tmp_path, job, batch=101)
        assert self.rows(job) == every_run(job)

    def test_a_linked_backup_stays_as_it_is(self, tmp_path):
        (tmp_path / "backup").hardlink_to(self.results)
        before = self.results.read_bytes()
        run(tmp_path, manifest(seeds=101))
        assert (tmp_path / "backup").read_bytes() == before

    def test_a_full_disk_loses_nothing(self, tmp_path):
        job, limit = manifest(seeds=110), self.results.stat().st_size

        def write(tell):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            with pytest.raises(StoreError, match="committed runs are safe"):
                run(tmp_path, job, batch=10)

        Child(write).wait()
        assert (run(tmp_path, job), self.rows(job)) == (0, every_run(job))
