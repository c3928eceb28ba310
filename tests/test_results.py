"""`hpcevo.load`, and the examples of the pages on Python and reports."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hpcevo
from hpcevo.cli.report import command
from tests.analysis.simulation import cell, manifest_of, runs, store

DOCS = Path(__file__).parents[1] / "docs"
CHANGES = [{}, {"init": "a"}, {"control": "b"}, {"init": "a", "control": "b"}]


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return "\n".join(found)


@pytest.fixture
def sweep(tmp_path):
    cells = [cell(change, 3, seeded=["init"], parameters={"mean": 0.5}) for change in CHANGES]
    return store(
        tmp_path, manifest_of(cells, seeding="varied"), [runs([n, 2 * n, 6 * n]) for n in (1, 2, 3, 4)]
    )


def test_cells_are_those_of_the_json_and_of_the_manual(sweep, capsys):
    command(sweep, as_json=True)
    printed = pd.DataFrame(json.loads(capsys.readouterr().out))
    cells = hpcevo.load(sweep).cells
    pd.testing.assert_frame_equal(cells, printed.astype(cells.dtypes), check_names=False)
    assert list(cells["mean"]) == list(cells.draws_init) == [3, 6, 9, 12]
    assert set(cells.parameter_mean) == {0.5}
    page = (DOCS / "report.md").read_text()
    assert not [
        name for name in cells if f"`{name}`" not in page and not name.startswith(("draws_", "parameter_"))
    ]


def test_runs_agree_with_cells(sweep):
    results = pickle.loads(pickle.dumps(hpcevo.load(str(sweep))))
    assert list(results.runs.groupby("cell").generations.mean()) == list(results.cells["mean"])
    assert set(results.runs.status) == {"solved"}
    with pytest.raises(hpcevo.InputError, match="trace_best"):
        results.arrays("trace_best")


def test_an_empty_sweep_loads(tmp_path):
    results = hpcevo.load(store(tmp_path, manifest_of([cell()]), [runs([])]))
    assert results.runs.empty
    assert {"problem", "seed", "status", "best_fitness"} <= set(results.runs)
    assert (results.cells.runs[0], results.cells["mean"].dtype) == (0, float)


@pytest.mark.parametrize("launcher", [(), pytest.param(("mpiexec", "-n", "2"), marks=pytest.mark.mpi)])
def test_the_python_examples_run(tmp_path, launcher):
    (tmp_path / "script.py").write_text(examples("python.md", "python"))
    printed = subprocess.check_output(
        [*launcher, sys.executable, "script.py"], cwd=tmp_path, text=True, timeout=180
    )
    assert "baseline" in printed


def test_the_report_examples_run(tmp_path):
    subprocess.run(["sh", "-ec", examples("report.md", "sh")], cwd=tmp_path, check=True, timeout=180)
    assert {cell["runs"] for cell in json.loads((tmp_path / "cells.json").read_text())} == {5}
    assert list(tmp_path.glob("demo/report/figures/heat-map-*.pdf"))


def test_the_compare_examples_run_and_their_page_has_every_field(tmp_path):
    subprocess.run(["sh", "-ec", examples("compare.md", "sh")], cwd=tmp_path, check=True, timeout=180)
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [(row["level"], row["problem"]) for row in rows[:3]] == [(16, "onemax"), (16, "nlp"), (16, "all")]
    assert [name for name in rows[0] if f"`{name}`" not in (DOCS / "compare.md").read_text()] == []
