"""Damaged files and failing disks."""

import os
import random
import resource
import shutil
import tempfile
from pathlib import Path

import h5py
import pytest

from hpcevo.core.errors import InputError
from hpcevo.store import Block, Layout, Reader, StoreError, Writer
from hpcevo.store import contents as opening
from hpcevo.store import writer as writing
from hpcevo.store.differences import first_difference
from tests.store.children import Child
from tests.store.sweeps import block, contents, every_run, flip, manifest, record, run, stored

JOB = manifest(seeds=6)
JOURNALS = ("manifest.1", "manifest.2")


def assert_guarded(directory):
    with pytest.raises(InputError, match="population is 10 there, and 11"):
        Writer(directory, manifest(population=11))


RUIN = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
    "one bit": lambda path: flip(path, path.read_bytes().index(b"x * ")),
}


@pytest.mark.parametrize("how", RUIN)
def test_a_damaged_shard_is_named_and_its_runs_alone_are_redone(tmp_path, caplog, how):
    run(tmp_path, JOB, gather=False)
    shard = Layout(tmp_path).shard(5)
    RUIN[how](shard)
    ruin = shard.read_bytes()
    assert stored(tmp_path) == every_run(JOB)[:9]
    assert f"{shard} is damaged" in caplog.text
    caplog.clear()
    assert run(tmp_path, JOB) == 3
    assert f"{shard} is damaged" in caplog.text
    assert stored(tmp_path) == every_run(JOB)
    assert [path.read_bytes() for path in (tmp_path / "damaged").iterdir()] == [ruin]


def test_the_shards_outlive_a_ruined_results_file(tmp_path):
    run(tmp_path, manifest(seeds=2))
    run(tmp_path, JOB, gather=False)
    RUIN["overwritten"](tmp_path / "results.h5")
    assert (run(tmp_path, JOB), stored(tmp_path)) == (4, every_run(JOB))


def test_an_emptied_results_file_is_redone(tmp_path):
    run(tmp_path, JOB)
    (tmp_path / "report.html").touch()
    RUIN["emptied"](tmp_path / "results.h5")
    with pytest.raises(InputError, match="run its job again"):
        Reader(tmp_path)
    assert (run(tmp_path, JOB), stored(tmp_path)) == (12, every_run(JOB))


@pytest.mark.parametrize("how", ["emptied", "cut short", "overwritten", "deleted"])
@pytest.mark.parametrize("name", ["manifest.1", "manifest.2"])
def test_either_copy_of_the_manifest_will_do(tmp_path, name, how):
    run(tmp_path, JOB, gather=False, batch=6)
    RUIN.get(how, os.unlink)(tmp_path / name)
    assert stored(tmp_path) == every_run(JOB)
    assert_guarded(tmp_path)
    assert run(tmp_path, JOB) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["results.h5"]


def test_shards_without_any_manifest_are_kept_and_redone(tmp_path):
    run(tmp_path, JOB, gather=False, batch=6)
    for path in Layout(tmp_path).journals:
        path.unlink()
    assert (run(tmp_path, JOB), stored(tmp_path)) == (12, every_run(JOB))
    assert len(list((tmp_path / "damaged").iterdir())) == 2


def test_each_damaged_file_is_kept(tmp_path):
    ruins = []
    for seeds in (6, 7, 8):
        run(tmp_path, manifest(seeds=seeds), batch=8)
        RUIN["cut short"](tmp_path / "results.h5")
        ruins.append((tmp_path / "results.h5").read_bytes())
    run(tmp_path, JOB)
    assert [path.read_bytes() for path in sorted((tmp_path / "damaged").iterdir())] == ruins


def test_a_flipped_bit_costs_one_piece_of_the_results(tmp_path, caplog):
    job = manifest(seeds=512)
    run(tmp_path, job, batch=512)
    results = tmp_path / "results.h5"
    flip(results, results.read_bytes().index(record(job.cells[0], 100)["solution"].encode()))
    assert stored(tmp_path) == every_run(job)[:96] + every_run(job)[128:]
    assert "992 of its runs are sound, and the other 32 are left out" in caplog.text
    assert_guarded(tmp_path)
    assert (run(tmp_path, job, batch=512), stored(tmp_path)) == (32, every_run(job))


@pytest.mark.parametrize("gathered", [True, False])
def test_a_flip_anywhere_or_a_short_copy_costs_under_a_tenth(tmp_path, gathered):
    job = manifest(seeds=10_000)
    with Writer(tmp_path, job) as writer:
        writer.add(Block.join([block(job, cell, range(10_000)) for cell in range(2)]))
        if gathered:
            writer.gather()
    path = Layout(tmp_path).data_files()[0]
    whole = path.read_bytes()
    with Reader(tmp_path) as reader:
        expected = reader.read()

    def check():
        with Reader(tmp_path) as reader:
            assert reader.damaged == [path]
            runs = reader.read()
        assert len(runs) >= 18_000
        assert first_difference(runs, expected.take(runs["cell"] * 10_000 + runs["seed"])) is None
        assert_guarded(tmp_path)

    for position in (0, 9, 200, 2100, -9, -1, *random.Random(0).sample(range(len(whole)), 20)):
        flip(path, position)
        check()
        flip(path, position)
    for size in (len(whole) - 1, len(whole) * 99 // 100):
        os.truncate(path, size)
        check()


def test_every_byte_of_a_shard_is_checked(tmp_path):
    run(tmp_path, manifest(seeds=1, vary=()), gather=False)
    (shard,) = Layout(tmp_path).shards().values()
    for position in range(0, shard.stat().st_size, 11):
        flip(shard, position)
        with Reader(tmp_path) as reader:
            assert reader.damaged == [shard]
        flip(shard, position)


def test_an_annotation_costs_no_run(tmp_path, caplog):
    run(tmp_path, JOB)
    with h5py.File(tmp_path / "results.h5", "a") as file:
        file.attrs["note"] = "for the paper"
    assert (run(tmp_path, JOB), stored(tmp_path)) == (0, every_run(JOB))
    assert "All 12 of its runs are sound" in caplog.text


def test_a_glance_at_a_large_file_still_checks_its_index(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "GLANCE_BYTES", 0)
    run(tmp_path, JOB, gather=False)
    shard = Layout(tmp_path).shard(3)
    flip(shard, -20)
    with Reader(tmp_path, verify=False) as reader:
        assert reader.damaged == [shard]


@pytest.mark.parametrize(("ruin", "loose"), [(RUIN["emptied"], 3), (RUIN["emptied"], 16), (os.unlink, 16)])
def test_runs_lost_under_a_living_writer_become_missing(tmp_path, monkeypatch, ruin, loose):
    monkeypatch.setattr(writing, "LOOSE_SHARDS", loose)
    with Writer(tmp_path, JOB) as writer:
        writer.add(block(JOB, 1, range(6)))
        writer.commit()
        ruin(Layout(tmp_path).shard(2))
        writer.add(block(JOB, 0, range(6)))
        assert not writer.gather()
        assert writer.missing == [[], [range(6)]]
        writer.add(block(JOB, 1, range(6)))
        assert writer.gather()
    assert stored(tmp_path) == every_run(JOB)


def test_a_disk_that_fills_at_any_point_leaves_the_store_whole(tmp_path):
    """A limit on the size of files fails writes as a full disk does, and needs no privileges."""
    earlier, job = manifest(seeds=300), manifest(seeds=600)
    run(tmp_path / "start", earlier, batch=300)

    def write(tell):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(StoreError, match=r"cannot write to .*File too large.*committed runs are safe"):
            run(directory, job, batch=300)

    counts = set()
    for limit in (0, 600, 3000, 10_000, 20_000, 40_000, 80_000, 160_000):
        directory = shutil.copytree(tmp_path / "start", tmp_path / str(limit))
        Child(write).wait()
        assert {path.name for path in directory.iterdir()} <= {"results.h5", "shards", *JOURNALS}
        counts.add(count := len(stored(directory)))
        assert run(directory, job, batch=300) == 1200 - count
    assert counts == {600, 1200}


def test_a_read_only_directory_is_read_and_not_written():
    with tempfile.TemporaryDirectory() as name:  # outside pytest's own, which other users cannot enter
        directory = Path(name)
        run(directory, JOB)
        (directory / "results.h5").chmod(0o444)
        directory.chmod(0o555)
        before = contents(directory)

        def try_both(tell):
            if os.getuid() == 0:  # whom permissions do not bind
                os.setuid(65534)
            assert stored(directory) == every_run(JOB)
            for path in (directory, directory / "new"):
                with pytest.raises(StoreError, match=f"cannot write to {path}: Permission denied"):
                    Writer(path, manifest(seeds=9))

        Child(try_both).wait()
        assert contents(directory) == before
