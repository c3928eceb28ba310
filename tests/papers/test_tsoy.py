"""The section on population size, from real runs."""

import csv

import pytest

import hpcevo

SIZES = [8, 256, 512]


def table(directory, name):
    with (directory / f"report/tables/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("seeds", "rivals"), [(3, "8; 512"), (12, "512")])
def test_the_best_size_is_the_cheapest_among_equals_and_only_its_own_cells_count(tmp_path, seeds, rivals):
    job = {
        "algorithms": [
            {"name": "ga", "label": "tiny", "population": 4},
            {"name": "ga", "label": "swept", "selection": "tournament"},
        ],
        "problems": [{"name": "onemax", "label": "$x$"}],
        "seeds": seeds,
        "parameters": {"init": "random", "max_generations": 60},
        "sweep": {"population": SIZES},
    }
    hpcevo.run(job, tmp_path, workers=1).report()
    (row,) = table(tmp_path, "population-size-swept")
    assert (row["best population"], row["mean best fitness"]) == ("256", "32")
    assert row["not told apart from"] == rivals
    assert not list(tmp_path.glob("report/*/population-size-tiny*"))
