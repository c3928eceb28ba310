"""Sweeps that were stored in format 1, which every later release must open.

`traced` was killed before it gathered 4 more seeds. `traced-extended.parquet` is what the release that made
it gave for 26 seeds.
"""

import os
import shutil
import sys
from pathlib import Path

import h5py
import pandas as pd
import pytest

from hpcevo.store import Reader, StoreError, Writer
from tests.store.sweeps import contents, flip


@pytest.fixture(autouse=True)
def _copy(tmp_path):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)


def test_it_reads_as_it_did(tmp_path, hpcevo):
    assert hpcevo("export", "sweep").stdout == (tmp_path / "runs.csv").read_text()
    with Reader(tmp_path / "sweep") as reader:
        assert not reader.damaged
        assert [(launch.hosts, launch.runs) for launch in reader.launches] == [
            (["node1"], 12),
            (["node1"], 4),
        ]
        runs = reader.read()
        assert [draws.max() for draws in runs["draws"]] == runs["best_fitness"].tolist()


def test_it_resumes_and_replays(hpcevo):
    assert (
        "(16 already stored)"
        in hpcevo("run", "job.toml", "-o", "sweep", "--set=seeds=5", "--workers=1").stderr
    )
    assert "identical" in hpcevo("replay", "sweep", "--generator=minstd", "--where=steps=3").stderr


def assert_as_released(tmp_path, hpcevo, sweep):
    hpcevo("export", sweep, "-o", "runs.parquet")
    found, expected = (
        pd.read_parquet(tmp_path / name).drop(columns="cpu_seconds")
        for name in ("runs.parquet", "traced-extended.parquet")
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_reading_changes_nothing(tmp_path, hpcevo):
    before = contents(tmp_path / "traced")
    assert "120 of 120 runs" in hpcevo("status", "traced").stdout
    hpcevo("report", "traced", "--json")
    assert "holds 120 runs" in hpcevo("merge", "traced", "-o", "merged").stderr
    assert contents(tmp_path / "traced") == before
    assert hpcevo("export", "merged").stdout == hpcevo("export", "traced").stdout


def test_extended_it_equals_what_the_release_gave(tmp_path, hpcevo):
    assert "(120 already stored)" in hpcevo("run", "traced.toml", "-o", "traced", "--set=seeds=26").stderr
    assert_as_released(tmp_path, hpcevo, "traced")
    with h5py.File(tmp_path / "traced/results.h5") as file:
        assert file.attrs["format_version"] == 2
    with Reader(tmp_path / "traced") as reader:
        assert [launch.runs for launch in reader.launches] == [100, 20, 10]


def damage(results):
    with h5py.File(results) as file:
        position = file["runs/best_fitness"].id.get_offset()
    flip(results, position)


def test_a_damaged_one_loses_a_piece_which_is_redone(tmp_path, hpcevo):
    damage(tmp_path / "traced/results.h5")
    assert "84 of its runs are sound, and the other 16" in hpcevo("status", "traced").stderr
    assert "(104 already stored)" in hpcevo("run", "traced.toml", "-o", "traced", "--set=seeds=26").stderr
    assert_as_released(tmp_path, hpcevo, "traced")


def test_one_that_is_a_byte_short_keeps_its_sound_runs(tmp_path):
    results = tmp_path / "sweep/results.h5"
    os.truncate(results, results.stat().st_size - 1)
    with Reader(tmp_path / "sweep") as reader:
        assert (reader.damaged, len(reader.read())) == ([results], 16)


@pytest.mark.parametrize(("ending", "times"), [("kill -INT $$", 1), ("kill -KILL $$", 9), ("exit 1", 9)])
def test_an_interrupted_examination_loses_no_run(tmp_path, monkeypatch, ending, times):
    directory, python = tmp_path / "traced", tmp_path / "python"
    with Reader(directory) as reader:
        job = reader.manifest
    damage(directory / "results.h5")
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
    with Writer(directory, job) as writer:
        assert writer.finished == 104
