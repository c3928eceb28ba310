"""Whenever a writer is killed, no committed run is lost and none is stored twice."""

import itertools
import os
import random
import shutil
import signal
import sys
import time
from ast import literal_eval
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import pytest

from hpcevo.store import Layout, Reader, Writer, gathering, output
from hpcevo.store import writer as writing
from hpcevo.store.differences import first_difference
from hpcevo.store.status import read_status
from tests.store.children import Child
from tests.store.sweeps import block, every_run, manifest, run, stored

FILE_EVENTS = {"open", "os.link", "os.remove", "os.rename", "os.mkdir", "os.rmdir"}


@pytest.fixture(autouse=True)
def frequent_compaction(monkeypatch):
    monkeypatch.setattr(writing, "LOOSE_SHARDS", 2)


def die_before(step, directory, tell, stride):
    """Kill this process before its file operation number `step`, HDF5's own writes included.

    Only one in `stride` writes counts.
    """
    steps, writes = itertools.count(), itertools.count()

    def reach(name):
        if name == "write" and next(writes) % stride:
            return
        if next(steps) == step:
            tell(repr(name))
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(function):
        return lambda *arguments: reach(function.__name__) or function(*arguments)

    sys.addaudithook(
        lambda event, args: event in FILE_EVENTS and str(directory) in str(args[0]) and reach(event)
    )
    os.fsync = counted(os.fsync)
    output._Disk.write, output._Disk.truncate = (
        counted(output._Disk.write),
        counted(output._Disk.truncate),
    )


def write(directory, job, tell):
    run(directory, job, committed=lambda cell, seeds: tell([(cell, seed) for seed in seeds]))


def check_whole(directory, committed):
    runs = stored(directory)
    assert len(set(runs)) == len(runs)
    assert set(committed) <= set(runs)
    with Reader(directory) as reader:
        assert not reader.damaged
        assert sum(read_status(reader).counts.values()) == len(runs)
    return runs


def check_gathered(directory, job):
    assert [path.name for path in directory.iterdir()] == ["results.h5"]
    with h5py.File(directory / "results.h5") as file:
        assert list(zip(file["index/cell"][:], file["runs/seed"][:], strict=True)) == every_run(job)


def states_after_kills(start, directory, write, stride=1):
    """Kill `write(tell)` before each of its file operations on a copy of `start`, and yield what it told."""
    operations, states = set(), set()
    for step in itertools.count():
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(start, directory)
        child = Child(
            lambda tell, step=step: (die_before(step, directory, tell, stride), write(tell), tell(None))
        )
        *told, operation = map(literal_eval, child.wait())
        if child.status == 0:
            break
        operations.add(operation)
        # Most kills differ only in how much of an unfinished file there is. Each other state is examined.
        layout = Layout(directory)
        files = [path for path in layout.data_files() if path != layout.partial]
        names = sorted(path.name[:11] for path in directory.rglob("*"))
        state = (len(told), *names, *(path.read_bytes().count(b"hpcevo frame") for path in files))
        if state not in states:
            states.add(state)
            yield told
    assert operations >= {"open", "os.link", "os.remove", "os.rename", "fsync", "write", "truncate"}


def test_a_kill_before_each_file_operation(tmp_path):
    """The writer resumes a gathered sweep, commits twice, compacts, and gathers."""
    earlier, job, directory = manifest(seeds=2), manifest(seeds=4), tmp_path / "sweep"
    run(tmp_path / "start", earlier)
    for commits in states_after_kills(tmp_path / "start", directory, partial(write, directory, job), 5):
        runs = check_whole(directory, itertools.chain(every_run(earlier), *commits))
        assert run(directory, job, batch=4) == 8 - len(runs)
        check_gathered(directory, job)


@pytest.mark.parametrize("early", [False, True])
def test_a_kill_of_a_writer_that_adds_cells(tmp_path, monkeypatch, early):
    monkeypatch.setattr(writing, "gathers_early", lambda workers, runs: early)
    job, directory = manifest(seeds=2), tmp_path / "sweep"
    (tmp_path / "start").mkdir()

    def grow(tell):
        with Writer(directory, replace(job, cells=job.cells[:1])) as writer:
            for cell, seed in every_run(job):
                if (cell, seed) == (1, 0):
                    writer.extend(job.cells[1:])
                writer.add(block(job, cell, [seed]))
                writer.commit()
                tell((cell, seed))
            writer.gather()

    for committed in states_after_kills(tmp_path / "start", directory, grow, stride=40):
        runs = check_whole(directory, committed) if Layout(directory).holds_sweep() else []
        assert run(directory, job) == 4 - len(runs)
        assert stored(directory) == every_run(job)


def test_a_kill_while_runs_are_added_to_results_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "APPEND_FROM_BYTES", 0)
    earlier, job, directory = manifest(seeds=20, vary=()), manifest(seeds=22, vary=()), tmp_path / "sweep"
    run(tmp_path / "start", earlier, batch=20)
    in_place = False
    for commits in states_after_kills(tmp_path / "start", directory, partial(write, directory, job), 10):
        in_place |= Layout(directory).partial.exists()
        runs = check_whole(directory, itertools.chain(every_run(earlier), *commits))
        assert run(directory, job) == 22 - len(runs)
        check_gathered(directory, job)
    assert in_place


def test_a_kill_while_format_1_is_migrated(tmp_path):
    start, directory = Path(__file__).with_name("format1") / "sweep", tmp_path / "sweep"
    with Reader(start) as reader:
        job, expected = reader.manifest, reader.read()

    def migrate(tell):
        with Writer(directory, job) as writer:
            assert writer.gather()

    def check():
        with Reader(directory) as reader:
            assert (reader.damaged, reader.manifest, len(reader.stored)) == ([], job, len(job.cells))
            assert first_difference(reader.read(), expected) is None

    for _ in states_after_kills(start, directory, migrate, stride=20):
        check()
        migrate(print)
        check()
        assert [path.name for path in directory.iterdir()] == ["results.h5"]


def test_100_kills_at_random_moments(tmp_path):
    """Each writer takes over what the last one left, and is asked for more."""
    chance, committed, seeds, killed = random.Random(0), [], 3, 0
    started = time.monotonic()
    Child(lambda tell: write(tmp_path, manifest(seeds=seeds), tell)).wait()
    lifetime = time.monotonic() - started
    while killed < 100:
        job = manifest(seeds=seeds + 3)
        child = Child(lambda tell, job=job: write(tmp_path, job, tell))
        time.sleep(chance.uniform(0, lifetime))
        committed += itertools.chain(*map(literal_eval, child.kill()))
        killed += child.status != 0
        lifetime *= 1.05 if child.status else 0.7  # so that kills fall all through a launch, on any machine
        if len(check_whole(tmp_path, committed)) == len(every_run(job)):
            seeds += 3
    assert len(set(committed)) == len(committed) > 0
    run(tmp_path, job)
    check_gathered(tmp_path, job)


@pytest.mark.parametrize("append_from", [0, gathering.APPEND_FROM_BYTES])
def test_readers_of_a_live_sweep_never_see_fewer_runs(tmp_path, monkeypatch, caplog, append_from):
    monkeypatch.setattr(gathering, "APPEND_FROM_BYTES", append_from)
    job = manifest(seeds=45, vary=())

    def keep_gathering(tell):
        with Writer(tmp_path, job) as writer:
            for seed in range(45):
                writer.add(block(job, 0, [seed]))
                writer.gather() if seed % 5 == 4 else writer.commit()

    run(tmp_path, manifest(seeds=1, vary=()))
    child, seen = Child(keep_gathering), []
    while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        seen = check_whole_now(tmp_path, seen)
    child.wait()
    assert stored(tmp_path) == every_run(job)
    assert "damaged" not in caplog.text


def check_whole_now(directory, seen):
    runs = stored(directory)
    assert runs == [(0, seed) for seed in range(len(runs))]
    assert len(runs) >= len(seen)
    return runs
