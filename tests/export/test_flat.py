import csv
import io
import json
import subprocess
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest

from hpcevo.core.errors import InputError
from hpcevo.export.destination import new_file
from hpcevo.export.flat import write_csv, write_parquet
from hpcevo.export.spreadsheet import as_text
from hpcevo.store import Reader, Writer, piece
from tests.store.sweeps import COLUMNS, block, every_run, manifest, record, run

JOB = manifest(sweep={"rate": [-0.1, 0.25]})


def exported(directory, write):
    with Reader(directory) as reader:
        write(reader, file := io.BytesIO())
    return file.getvalue()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def expected_rows(job):
    for index, seed in every_run(job):
        cell = job.cells[index]
        labels = {"problem": cell.problem, "slot": cell.slot, "generator": cell.generator}
        yield labels | {"rate": cell.parameters["rate"], "seed": seed} | record(cell, seed)


def test_csv_goes_to_standard_output_or_a_file(tmp_path, hpcevo):
    run(tmp_path / "sweep", JOB, gather=False)
    text = hpcevo("export", "sweep").stdout
    for row, expected in zip(rows_of(text), expected_rows(JOB), strict=True):
        del expected["histogram"]
        assert list(row) == list(expected)
        assert {name: type(value)(row[name]) for name, value in expected.items()} == expected
    run(tmp_path / "sweep", JOB)
    hpcevo("export", "sweep", "-o", "new/runs.csv")
    assert (tmp_path / "new/runs.csv").read_text() == text


def test_parquet_is_implied_by_the_name_and_keeps_ragged_columns(tmp_path, hpcevo):
    run(tmp_path / "sweep", JOB)
    hpcevo("export", "sweep", "-o", "runs.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "runs.parquet")
    assert table.to_pylist() == [row | {"histogram": list(row["histogram"])} for row in expected_rows(JOB)]
    metadata = pyarrow.parquet.read_metadata(tmp_path / "runs.parquet").metadata
    assert json.loads(metadata[b"hpcevo.core.manifest"])["job"] == JOB.job


def test_the_size_of_the_steps_does_not_show(tmp_path, monkeypatch):
    run(tmp_path, JOB)
    whole = exported(tmp_path, write_csv)
    monkeypatch.setattr(piece, "BLOCK_BYTES", 1)
    assert exported(tmp_path, write_csv) == whole
    assert len(pyarrow.parquet.read_table(io.BytesIO(exported(tmp_path, write_parquet)))) == 24


def test_floats_round_trip(tmp_path):
    job = manifest(seeds=2000, vary=())
    runs = block(job, 0, range(2000))
    values = np.random.default_rng(0).integers(0, 2**64, 2000, np.uint64).view(np.float64)
    values[:6] = [-0.0, 5e-324, np.inf, -np.inf, np.nan, 0.1 + 0.2]
    runs["best_fitness"][:] = values
    with Writer(tmp_path, job) as writer:
        writer.add(runs)
    rows = rows_of(exported(tmp_path, write_csv).decode())
    assert [repr(float(row["best_fitness"])) for row in rows] == list(map(repr, values.tolist()))


FORMULAS = ["=1+1", "+1", "-x", "@SUM(A1)", "\tx", "\r=1", "  =cmd|' /C calc'!A0", "＝1"]
PLAIN = ["a=1", "(-x)", 'say "hi", twice', "two\n=lines", "é😀"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    job = manifest(seeds=1, vary=(), problems=FORMULAS + PLAIN)
    with Writer(tmp_path, job) as writer:
        for index, cell in enumerate(job.cells):
            writer.add(block(job, index, [0], failing=cell.problem))
    rows = rows_of(exported(tmp_path, write_csv).decode())
    expected = [f"'{text}" for text in FORMULAS] + PLAIN
    assert [row["problem"] for row in rows] == [row["message"] for row in rows] == expected
    assert list(map(as_text, FORMULAS + PLAIN)) == expected


def test_an_empty_sweep_has_its_columns(tmp_path):
    Writer(tmp_path, replace(JOB, axes=[])).close()
    names = ["problem", "slot", "generator", "seed", *COLUMNS]
    assert list(csv.reader(exported(tmp_path, write_csv).decode().splitlines())) == [names[:-1]]
    assert pyarrow.parquet.read_table(io.BytesIO(exported(tmp_path, write_parquet))).column_names == names


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    run(tmp_path, manifest(seeds=3000), batch=3000)
    done = subprocess.run("hpcevo export . | head -c 9", shell=True, cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b'"problem"', b"")


@pytest.mark.parametrize(
    ("name", "message"),
    [("results.h5", "named like a store's file"), ("", "is a directory"), ("/dev/full", "No space left")],
)
def test_bad_destinations(tmp_path, name, message):
    with pytest.raises(InputError, match=message), new_file(tmp_path / name) as file:
        file.write(b"x")


def test_an_export_that_fails_leaves_the_earlier_one(tmp_path):
    (tmp_path / "runs.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "runs.csv") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
