"""Reports

The sweep has the 171 cells of `brandejsky-slots`, filled with simulated runs and written by the real store.
The sweeps of 20,000 cells have 20 seeds, and differ in which factors have many levels.
The report includes every figure and table of its page. Times are wall-clock, and include starting Python.
"""

import sys

from tests.analysis.simulation import crossed_study, paper_study, store
from tests.benchmarks.harness import HPCEVO, Row, measure_command

SHAPES = {
    "five factors": {"algorithms": 2, "problems": 10, "generators": 10, "x": 10, "y": 10},
    "5,000 problems": {"algorithms": 2, "problems": 5000, "generators": 2},
    "10,000 settings": {"x": 10_000, "generators": 2},
    "20,000 generators": {"generators": 20_000},
}


def measure(scratch):
    study, larger = (store(scratch / str(seeds), *paper_study(seeds)) for seeds in (2000, 20_000))
    measure_command(sys.executable, "-c", "import matplotlib.font_manager")  # its first use builds a cache
    report = measure_command(HPCEVO, "report", study)
    yield Row("report", "342,000 runs", "s", report.wall, target=5, peak_mb=report.peak_mb)
    yield Row("report", "342,000 runs", "MB", report.peak_mb, target=300)
    tenfold = measure_command(HPCEVO, "report", larger)
    growth = max(tenfold.wall / report.wall, tenfold.peak_mb / report.peak_mb)
    yield Row("report", "3,420,000 runs", "s", tenfold.wall, peak_mb=tenfold.peak_mb)
    yield Row("report", "ten times the runs, time or memory", "times", growth, target=10)
    for shape, sizes in SHAPES.items():
        usage = measure_command(HPCEVO, "report", store(scratch / shape, *crossed_study(20, **sizes)))
        yield Row("report", f"20,000 cells, {shape}", "s", usage.wall, target=10, peak_mb=usage.peak_mb)
    python = [sys.executable, "-c"]
    commands = {
        "report --json": [HPCEVO, "report", study, "--json"],
        "tables of a run": [*python, f"import hpcevo.report.terminal as t; t.print_tables('{study}')"],
        "load, runs and cells": [*python, f"import hpcevo; r = hpcevo.load('{study}'); r.runs, r.cells"],
    }
    for feature, command in commands.items():
        usage = measure_command(*command)
        yield Row(feature, "342,000 runs", "s", usage.wall, peak_mb=usage.peak_mb)
