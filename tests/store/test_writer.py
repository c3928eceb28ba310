import json
import os
import random
import shutil
from dataclasses import replace
from itertools import pairwise
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hpcevo.core.errors import InputError
from hpcevo.core.record import Column
from hpcevo.store import Block, Launch, Layout, Reader, Writer, finished_runs, piece
from hpcevo.store import writer as writing
from tests.store.sweeps import COLUMNS, block, contents, every_run, manifest, record, run, stored


def test_plain_h5py_reads_the_results(tmp_path):
    job = manifest(problems=("p", "Straße"), sweep={"rate": [0.5, 1], "generations": [[1], [2, 3]]})
    with Writer(tmp_path, job, Launch(hosts=["n1", "n2"], instruction_sets=["avx2"])) as writer:
        for cell in reversed(range(len(job.cells))):
            writer.add(block(job, cell, [5, 3, 4, 0, 1, 2]))
        writer.gather()
    assert [path.name for path in tmp_path.iterdir()] == ["results.h5"]
    with h5py.File(tmp_path / "results.h5") as file:
        runs = {
            name: (d.asstr() if d.dtype.kind in "SO" else d)[:].tolist() for name, d in file["runs"].items()
        }
        assert (
            list(runs)
            == ["problem", "slot", "generator", "rate", "parameter_generations", "seed", *COLUMNS][:-1]
        )
        values, offsets = file["ragged/histogram/values"][:], file["ragged/histogram/offsets"][:]
        for row, (index, seed) in enumerate(every_run(job)):
            cell = job.cells[index]
            expected = {"problem": cell.problem, "slot": cell.slot, "generator": cell.generator, "seed": seed}
            expected |= {
                "rate": cell.parameters["rate"],
                "parameter_generations": str(cell.parameters["generations"]),
            }
            found = {name: column[row] for name, column in runs.items()}
            found["histogram"] = values[offsets[row] : offsets[row + 1]]
            np.testing.assert_equal(found, expected | record(cell, seed))
        assert file.attrs["format_version"] == 2
        assert json.loads(file["job"][()]) == job.job
        assert json.loads(file["data_hashes"][()]) == {"p": "hash-p", "Straße": "hash-Straße"}
        assert json.loads(file["manifest"][:].tobytes())["baseline"] == "rand"
        (launch,) = json.loads(file["launches"][()])
        assert (launch["hosts"], launch["instruction_sets"], launch["runs"]) == (["n1", "n2"], ["avx2"], 96)
        assert launch["versions"]["numpy"] == np.__version__


def test_any_order_of_arrival_is_gathered_alike_in_small_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(piece, "BLOCK_BYTES", 1200)
    job = manifest(seeds=40, first_seed=10**15, vary=("a", "b"))
    arrivals = every_run(job)
    random.Random(0).shuffle(arrivals)
    with Writer(tmp_path, job) as writer:
        for count, (cell, seed) in enumerate(arrivals, 1):
            writer.add(block(job, cell, [seed]))
            if count % 25 == 0:
                writer.commit()
                assert stored(tmp_path) == sorted(arrivals[:count])
        with Reader(tmp_path) as reader:
            assert max(map(len, reader.blocks())) < 10
        writer.gather()
    assert stored(tmp_path) == every_run(job)


def test_many_blocks_in_one_commit(tmp_path):
    job = manifest(seeds=300)
    with Writer(tmp_path, job) as writer:
        for cell, seed in every_run(job):
            writer.add(block(job, cell, [seed]))
    assert stored(tmp_path) == every_run(job)


def test_results_alone_resume_and_a_complete_sweep_is_not_rewritten(tmp_path):
    run(tmp_path / "first", manifest(seeds=4))
    (tmp_path / "second").mkdir()
    results = shutil.copy(tmp_path / "first/results.h5", tmp_path / "second/results.h5")
    before = results.read_bytes()
    assert run(tmp_path / "second", manifest(seeds=4)) == 0
    assert results.read_bytes() == before
    assert run(tmp_path / "second", manifest(seeds=6)) == 4
    assert stored(results.rename(tmp_path / "renamed.h5")) == every_run(manifest(seeds=6))


@pytest.mark.parametrize("gathered", [False, True])
def test_a_retry_replaces_the_failed_record(tmp_path, gathered):
    job = manifest(seeds=3, vary=())
    for message, seeds in (("first", [0, 1, 2]), ("second", [1, 2])):
        with Writer(tmp_path, job) as writer:
            assert [seed for span in writer.missing[0] for seed in span] == seeds
            writer.add(block(job, 0, seeds[:1]))
            writer.add(block(job, 0, seeds[1:], failing=message))
            if gathered:
                writer.gather()
    with Reader(tmp_path) as reader:
        assert [reader.record(0, seed)["status"] == "failed" for seed in range(3)] == [False, False, True]
        assert reader.record(0, 2)["message"] == "second"
        assert reader.record(0, 3) is None
    assert (finished_runs(tmp_path), run(tmp_path, job), stored(tmp_path)) == (2, 1, every_run(job))


def test_shards_are_compacted_and_full_ones_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "FULL_SHARD_BYTES", 45_000)
    monkeypatch.setattr(writing, "LOOSE_SHARDS", 3)
    job, seen = manifest(seeds=300), []
    run(tmp_path, job, gather=False, batch=20, committed=lambda *_: seen.append(Layout(tmp_path).shards()))
    assert max(map(len, seen)) <= 7
    assert min(seen[-1]) == min(seen[len(seen) // 2])
    assert stored(tmp_path) == every_run(job)


def test_commits_come_by_time_or_by_number(tmp_path, monkeypatch):
    job = manifest()
    monkeypatch.setattr(writing, "COMMIT_SECONDS", 1e9)
    monkeypatch.setattr(writing, "COMMIT_RUNS", 3)
    with Writer(tmp_path, job) as writer:
        for seed, expected in enumerate([0, 0, 3, 3]):
            writer.add(block(job, 0, [seed]))
            writer.commit_if_due()
            assert finished_runs(tmp_path) == expected
        monkeypatch.setattr(writing, "COMMIT_SECONDS", 0)
        writer.commit_if_due()
        assert finished_runs(tmp_path) == 4


def test_a_gather_that_is_stopped_changes_nothing(tmp_path):
    run(tmp_path, manifest(), gather=False)
    with Writer(tmp_path, manifest()) as writer:
        before = contents(tmp_path / "shards")
        assert not writer.gather(stop=lambda: True)
    assert contents(tmp_path / "shards") == before
    assert {path.name for path in tmp_path.iterdir()} == {"shards", "manifest.1", "manifest.2"}


def test_a_reader_keeps_its_view_while_the_files_are_replaced(tmp_path):
    run(tmp_path, manifest(seeds=2))
    run(tmp_path, manifest(seeds=4), gather=False)
    with Reader(tmp_path) as reader:
        run(tmp_path, manifest(seeds=6))
        runs = reader.read(["solution"])
        assert list(runs.columns) == ["cell", "seed", "status", "solution"]
        assert runs["seed"].tolist() == [0, 1, 2, 3] * 2
        assert reader.read_cell(1, ["histogram"])["cell"].tolist() == [1] * 4
        with pytest.raises(InputError, match="did you mean 'solution'"):
            reader.read(["solutoin"])


def test_an_empty_sweep_reads_and_gathers(tmp_path):
    with Writer(tmp_path, manifest()) as writer:
        assert stored(tmp_path) == []
        assert writer.gather()
    assert stored(tmp_path) == []


def test_odd_values_come_back_unchanged(tmp_path):
    columns = {
        "status": Column("str"),
        "x": Column(),
        "text": Column("str"),
        "words": Column("str", ragged=True),
    }
    job = replace(manifest(vary=("g" * 300,)), columns=columns)
    records = [
        {"status": "culled", "x": x, "text": text, "words": np.array(text.split(), "str")}
        for x, text in ((np.nan, ""), (-0.0, " a\n😀 "), (np.inf, "y" * 100_000), (5e-324, ""))
    ]
    with Writer(tmp_path, job) as writer:
        writer.add(Block.from_records(columns, 1, range(4), records))
        writer.gather()
    with Reader(tmp_path) as reader:
        for seed, expected in enumerate(records):
            np.testing.assert_equal(reader.record(1, seed), {"cell": 1, "seed": seed, **expected})
    with h5py.File(tmp_path / "results.h5") as file:
        assert file["runs/text"].asstr()[:].tolist() == [record["text"] for record in records]
        assert file["ragged/words/values"].asstr()[:].tolist() == ["a", "😀", "y" * 100_000]
        assert file["runs/generator"].asstr()[0] == "g" * 300


@given(st.lists(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1))), min_size=1))
@example([[str(number % 11 or "") for number in range(140_000)], [""] * 70_000, ["last"]])
def test_h5py_and_the_store_read_the_same_text(sentences):
    columns = {"status": Column("str"), "words": Column("str", ragged=True)}
    records = [{"status": "limit", "words": np.array(words, object)} for words in sentences]
    with TemporaryDirectory() as directory:
        with Writer(directory, replace(manifest(), columns=columns)) as writer:
            writer.add(Block.from_records(columns, 0, range(len(records)), records))
            writer.gather()
        with Reader(directory) as reader:
            assert [words.tolist() for words in reader.read()["words"]] == sentences
        with h5py.File(writer.layout.results) as file:
            values, offsets = file["ragged/words/values"].asstr()[:], file["ragged/words/offsets"][:]
            assert [values[start:stop].tolist() for start, stop in pairwise(offsets)] == sentences


def test_a_shard_costs_what_its_runs_cost(tmp_path):
    sizes = []
    for cells in (1, 5000):
        job = manifest(vary=(), sweep={"population": list(range(cells))})
        with Writer(tmp_path / str(cells), job) as writer:
            writer.add(block(job, 0, range(6)))
        sizes += [path.stat().st_size for path in writer.layout.shards().values()]
    assert sizes[1] == pytest.approx(sizes[0], abs=100)


def test_a_file_system_without_hard_links_will_do(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    run(tmp_path, manifest())
    assert stored(tmp_path) == every_run(manifest())
