"""Loading tables

CPU time for a fresh process to turn a file of five columns of 17-digit numbers into a checked problem,
imports included, as each launch does once. The peer is a process that reads the file with pandas, which is
told the separator and decimal mark and checks nothing. The last row leaves the imports out.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.csv

from hpcevo.core.files import JobFiles
from hpcevo.problems import make_problems
from tests.benchmarks.harness import Row, measure_command, side_by_side

LOAD = """
import pathlib, sys
from hpcevo.core.files import JobFiles
from hpcevo.problems import make_problems
make_problems({"name": "t", "data": sys.argv[1], "target": "y"}, "regression", JobFiles(pathlib.Path()))
"""


def load(path):
    make_problems({"name": "t", "data": path.name, "target": "y"}, "regression", JobFiles(path.parent))


def compare(case, path, call):
    scripts = [LOAD, f"import sys, pandas; path = sys.argv[1]; pandas.{call}"]
    usages = [[measure_command(sys.executable, "-c", script, path) for script in scripts] for _ in range(2)]
    ours, theirs = (min(usage.cpu for usage in both) for both in zip(*usages, strict=True))
    return Row(
        "loading a table", case, "ms", 1e3 * ours, "pandas", 1e3 * theirs, peak_mb=usages[0][0].peak_mb
    )


def measure(scratch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000, 5)), columns=list("abcdy"))
    for rows in (400, 100_000, 1_000_000):
        pyarrow.csv.write_csv(pyarrow.table(frame[:rows]), path := scratch / "table.csv")
        yield compare(f"CSV, {rows:,} rows", path, "read_csv(path)")
    frame[:100_000].to_csv(path := scratch / "commas.csv", index=False, sep=";", decimal=",")
    yield compare("CSV with decimal commas, 100,000 rows", path, "read_csv(path, sep=';', decimal=',')")
    frame.to_parquet(path := scratch / "table.parquet")
    yield compare("Parquet, 1,000,000 rows", path, "read_parquet(path)")
    frame[:10_000].to_excel(path := scratch / "table.xlsx", index=False)
    yield compare("Excel, 10,000 rows", path, "read_excel(path)")
    path = scratch / "table.csv"
    ours, theirs = side_by_side(partial(load, path), partial(pd.read_csv, path), repeats=2)
    yield Row(
        "loading a table", "CSV, 1,000,000 rows, without imports", "ms", 1e3 * ours, "pandas", 1e3 * theirs
    )
