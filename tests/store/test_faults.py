"""Damaged files and failing disks."""

import os
import random
import resource
import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import pytest

from hpcevo.core.errors import InputError
from hpcevo.store import Layout, Reader, StoreError, Writer, snapshot
from hpcevo.store import writer as writing
from tests.store.children import Child
from tests.store.sweeps import block, contents, every_run, flip, manifest, run, stored

JOB = manifest(seeds=6)

RUIN = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
    "one bit": lambda path: flip(path, path.read_bytes().index(b"x * ")),
}


@pytest.mark.parametrize("how", RUIN)
def test_a_damaged_shard_is_named_and_its_runs_alone_are_redone(tmp_path, caplog, how):
    run(tmp_path, JOB, gather=False)
    shard = Layout(tmp_path).shard(5)  # the newest, whose manifest counts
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


def test_a_lone_results_file_that_is_cut_short_is_redone(tmp_path):
    run(tmp_path, JOB)
    (tmp_path / "report.html").touch()
    RUIN["cut short"](tmp_path / "results.h5")
    with pytest.raises(InputError, match="run its job again"):
        Reader(tmp_path)
    assert (run(tmp_path, JOB), stored(tmp_path)) == (12, every_run(JOB))


def test_each_damaged_file_is_kept(tmp_path):
    ruins = []
    for seeds in (6, 7, 8):
        run(tmp_path, manifest(seeds=seeds), batch=8)
        RUIN["cut short"](tmp_path / "results.h5")
        ruins.append((tmp_path / "results.h5").read_bytes())
    run(tmp_path, JOB)
    assert [path.read_bytes() for path in sorted((tmp_path / "damaged").iterdir())] == ruins


@pytest.mark.parametrize(("ending", "times"), [("kill -INT $$", 1), ("kill -KILL $$", 9), ("exit 1", 9)])
def test_an_interrupted_examination_loses_no_run(tmp_path, monkeypatch, ending, times):
    job, directory, python = manifest(seeds=512), tmp_path / "sweep", tmp_path / "python"
    run(directory, job, batch=512)
    RUIN["one bit"](directory / "results.h5")
    python.write_text(
        f'#!/bin/sh\necho >> "$0.calls"\n[ $(wc -l < "$0.calls") -gt {times} ] || {ending}\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    if times > 1:
        before = contents(directory)
        with pytest.raises(StoreError, match="the process that examines it ended with status"):
            Writer(directory, job)
        assert contents(directory) == before
        monkeypatch.undo()
    assert run(directory, job, batch=512) == 32


def test_a_flipped_bit_costs_one_piece_of_the_results(tmp_path):
    job = manifest(seeds=512)
    run(tmp_path, job, batch=512)
    with h5py.File(tmp_path / "results.h5") as file:
        position = file["runs/best_fitness"].id.get_offset() + 8 * 100
    flip(tmp_path / "results.h5", position)
    assert stored(tmp_path) == every_run(job)[:96] + every_run(job)[128:]
    with pytest.raises(InputError, match="population is 10 there, and 11"):
        Writer(tmp_path, manifest(seeds=512, population=11))
    assert (run(tmp_path, job, batch=512), stored(tmp_path)) == (32, every_run(job))


@pytest.mark.parametrize("change", ["annotated", "seal"])
def test_a_change_beside_the_runs_costs_none(tmp_path, change):
    run(tmp_path, JOB)
    if change == "annotated":
        with h5py.File(tmp_path / "results.h5", "a") as file:
            file.attrs["note"] = "for the paper"
    else:
        flip(tmp_path / "results.h5", 14)  # the format's number
    assert (run(tmp_path, JOB), stored(tmp_path)) == (0, every_run(JOB))


def test_a_glance_at_a_large_file_still_checks_its_index(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "GLANCE_BYTES", 0)
    run(tmp_path, JOB, gather=False)
    shard = Layout(tmp_path).shard(3)
    with h5py.File(shard) as file:
        position = file["index/stored"].id.get_offset()
    flip(shard, position)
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
        assert {path.name for path in directory.iterdir()} <= {"results.h5", "shards"}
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
