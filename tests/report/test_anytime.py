"""The sections on anytime performance and importance."""

import csv
import re

import numpy as np
import pytest

from hpcevo.cli.report import command
from tests.analysis.simulation import cell, crossed_study, store
from tests.analysis.traced import descent, store_traces, trace
from tests.report.test_page import texts

pytestmark = pytest.mark.filterwarnings("error")


def table(directory, name):
    with (directory / f"report/tables/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_levels_of_the_factor_that_matters_are_pooled_over_the_problems_that_have_them_all(tmp_path):
    rng = np.random.default_rng(0)
    settings = [(problem, idle, rate) for problem in "pqr" for idle in (0, 1) for rate in (0.2, 2)]
    cells = [cell(None, 5, problem, parameters={"idle": i, "$rate": r}) for problem, i, r in settings]
    by_cell = [[descent(rng, r) for _ in range(5)] if (p, r) != ("r", 2) else [] for p, _, r in settings]
    command(store_traces(tmp_path, cells, by_cell, measure="best_fitness"))
    page, labels = texts(tmp_path)
    assert {"Run-time distributions over 2 problems", "$rate = 0.2", "$rate = 2"} <= set(labels)
    assert "Some cells have no runs yet" in page
    header, slow, quick, *others = table(tmp_path, "running-times")
    assert header == ["problem", "setting", "1e1", "1e0", "1e-1", "1e-3", "1e-5", "1e-8"]
    assert (slow[-1], quick[:2], len(others)) == ("∞ (0/10)", ["p", "$rate = 2"], 3)
    latex = (tmp_path / "report/tables/running-times.tex").read_text()
    assert r"$\infty$\\{\footnotesize 0/10}" in latex


def test_targets_from_the_data_are_stated_and_the_levels_furthest_from_the_first_are_shown(tmp_path):
    cells = [cell({"init": f"g{number}"} if number else {}, 1) for number in range(10)]
    by_cell = [[trace([10, 20 + 10 * number], [4.0, 9.0], 200)] for number in range(10)]
    command(store_traces(tmp_path, cells, by_cell, optimum=None, maximize=True))
    _, targets, *rows = table(tmp_path, "running-times-own-targets")
    assert targets[2:] == ["4", "9", "9", "9", "9"]
    assert [row[1] for row in rows] == ["rand", *(f"g{number} in init" for number in range(3, 10))]
    assert rows[-1][2:] == ["10", "110", "110", "110", "110"]
    assert "On p, the optimum is unknown or out of reach" in texts(tmp_path)[0]


@pytest.mark.parametrize("records", [[], [{}, {}], [trace([1], [np.inf])], [trace([1], [0.0])]])
def test_awkward_traces_give_a_sensible_page(tmp_path, records):
    command(store_traces(tmp_path, [cell(seeds=2)], [records]))
    page, labels = texts(tmp_path)
    assert ("Anytime performance" in page) == bool(records)
    assert not re.search(r"\b(nan|inf|None)\b", " ".join([page, *labels]))


def test_importance_has_a_figure_and_a_table_and_a_sweep_without_traces_no_anytime_section(tmp_path):
    command(store(tmp_path, *crossed_study(30, algorithms=2)))
    page, labels = texts(tmp_path)
    (_, share), (name, _) = table(tmp_path, "importance")[1:]
    assert name == "seed"
    assert {"algorithm", share, "share of the variance of ranks"} <= set(labels)
    assert "Anytime performance" not in page
