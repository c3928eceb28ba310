"""A table is read in batches and searched where it lies, and neither changes a result."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from hpcevo.core.errors import InputError
from hpcevo.job.study import Study
from hpcevo.problems.tables import parquet, read_columns, text

ROWS = 300
NUMBERS = list(range(ROWS))
PEAK = """
import pathlib, sys, tracemalloc, pyarrow, pyarrow.csv, pyarrow.parquet
from hpcevo.problems.tables import read_columns
tracemalloc.start()
values = read_columns(pathlib.Path(sys.argv[1]), "y")[1]
print((tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory()) / values.nbytes)
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads lines in batches of a few dozen rows."""
    monkeypatch.setattr(text, "_LEAST_BLOCK_BYTES", 256)
    monkeypatch.setattr(text, "_BLOCK_BYTES_A_COLUMN", 1)
    monkeypatch.setattr(text, "_BATCH_CELLS", 1)
    monkeypatch.setattr(text, "_LEAST_BATCH_ROWS", 40)

    def read_lines(*lines):
        (tmp_path / "a.csv").write_text("\n".join(lines), newline="")
        return read_columns(tmp_path / "a.csv", "y")[1]

    return read_lines


@pytest.mark.parametrize("line", ["{0},{0}", "{0},{0}\n,", "{0},{0},\n", "{0},{0}\r,"])
def test_batches_are_joined_without_their_empty_rows(read, line):
    values = read("x,y", *map(line.format, NUMBERS))
    assert values.tolist() == [NUMBERS, NUMBERS]
    assert values.flags.c_contiguous


def test_a_late_irregular_row_loses_nothing(read):
    assert read("x,y", *(f"{n},{n}" for n in NUMBERS), "7,8,").tolist() == [[*NUMBERS, 8], [*NUMBERS, 7]]


def test_the_last_row_can_decide_the_decimal_mark_of_the_first(read):
    lines = ["x\ty", "1,234\t1", *["2\t3"] * ROWS]
    assert read(*lines, "0,5\t1")[1, 0] == 1.234
    assert read(*lines, "0.5\t1")[1, 0] == 1234
    with pytest.raises(InputError, match=r"row 2, column 1 .* could be 1234 or 1\.234"):
        read(*lines)


def test_the_first_fault_is_named_by_its_row_in_the_file(read):
    good = ["1,2"] * ROWS
    with pytest.raises(InputError, match=r"row 303, column 1 .*'a' is not a finite number$"):
        read("x,y", *good, ",", "a,1", "1,b", *good, "c,d")


def test_row_numbers_must_go_on_from_batch_to_batch(read):
    lines = [",x,y", *(f"{n},1,2" for n in NUMBERS)]
    assert read(*lines).shape == (2, ROWS)
    with pytest.raises(InputError, match="row 2, column 1: this column has no name"):
        read(*lines, "0,1,2")


def test_row_groups_are_joined(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_LEAST_BATCH_ROWS", 20)
    table = pa.table({"x": NUMBERS, "gap": [*NUMBERS[1:], None], "y": NUMBERS[::-1]})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet", row_group_size=7)
    assert read_columns(path, "y", ["x"])[1].tolist() == [NUMBERS[::-1], NUMBERS]
    with pytest.raises(InputError, match=r"row 300, column 2 .*empty$"):
        read_columns(path, "y")


@pytest.mark.parametrize(
    ("name", "write", "copies"),
    # Arrow reads some 40 MB of text ahead. The whole text would be 3 copies.
    [("a.csv", pyarrow.csv.write_csv, 2.8), ("a.parquet", pyarrow.parquet.write_table, 1.8)],
)
def test_reading_holds_only_the_numbers_whole(tmp_path, name, write, copies):
    values = np.random.default_rng(0).normal(size=(10, 400_000))
    write(pa.table(dict(zip("abcdefghiy", values, strict=True))), tmp_path / name)
    assert float(subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / name])) < copies


# The errors are those of a kernel that copies the whole table.
SEARCHES = [
    ("ge", {"population": 20}, 195158.2376587747),
    ("gpaes", {"population": 4, "es_population": 8, "es_replaced": 1, "es_cycles": 1}, 370111.25707650324),
    (
        "gpaes",
        {"population": 4, "tuner": "least-squares", "functions": ["add", "mul", "sin"]},
        195475.8320545638,
    ),
]


@pytest.mark.parametrize(("algorithm", "parameters", "error"), SEARCHES)
def test_a_search_does_not_copy_a_large_table(algorithm, parameters, error):
    ranges = {name: [1, 2] for name in "abcdefghijklmnopqrs"}
    problem = {"name": "t", "formula": "a*b + sin(2*c)", "ranges": ranges, "rows": 250_003}
    parameters = parameters | {"max_generations": 2}
    study = Study.load({"algorithm": algorithm, "problems": [problem], "seeds": 1, "parameters": parameters})
    tracemalloc.start()
    try:
        record = study.runner().run(0, 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert record["best_fitness"] == error
    assert peak < 0.8 * study.problems["t"].inputs.nbytes  # its workspace has a fixed size
