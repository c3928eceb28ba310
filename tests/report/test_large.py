"""A sweep that is too large to read whole, in each of its shapes."""

import csv

import pytest
from rich.cells import cell_len

from hpcevo.cli.report import command
from tests.analysis.simulation import crossed_study, store

SHAPES = {
    "problems": ({"algorithms": 2, "problems": 600}, "Over 600 problems, a1 is worse than a0"),
    "settings": ({"x": 2, "y": 600}, "On p0, x = 1 is worse than 0"),
    "generators": ({"generators": 600, "x": 2}, "On p0, x = 1 is worse than 0"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_one_screen_leads_with_the_effect_and_the_page_stays_small(tmp_path, capsys, monkeypatch, shape):
    sizes, finding = SHAPES[shape]
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    command(store("out", *crossed_study(12, **sizes)))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 22
    assert max(map(cell_len, lines)) <= 80
    assert finding in " ".join(lines[:5])
    page = (tmp_path / "out/report.html").read_text()
    assert finding in page
    assert len(page) < 1_000_000
    with (tmp_path / "out/report/tables/cells.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 1200
