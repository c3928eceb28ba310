"""What the report says and draws about a suite of problems."""

import csv
import re

import numpy as np
import pytest

from hpcevo.cli.report import command
from hpcevo.report.answer import answer
from tests.analysis.simulation import analysed, store
from tests.analysis.suite_simulation import suite
from tests.report.test_page import texts


def leading(shifts, seeds, **options):
    return " ".join(answer(analysed(*suite(shifts, seeds, **options)), []).leading)


@pytest.mark.parametrize(
    ("shifts", "words"),
    [
        (
            [0, 0, 3, 0, 0, 2],
            r"g1 in init is worse than rand: .* It comes mainly from 2 of the 6: f2 and f5\.$",
        ),
        ([-1] * 6, r"g1 in init is better than rand: .* it is ahead on all 6\.$"),
        ([1, 1, 1, 1, 4, -2], r"behind on 5 of the 6, most of all on f4, .* It is better on f5\.$"),
        ([2, -2], r"depends on problem\. It is (worse on f0\. It is better on f1|better on f1\. .* f0)\.$"),
    ],
)
def test_the_problems_behind_an_effect_are_named(shifts, words):
    assert re.search(words, leading([[0, shift] for shift in shifts], 100, shared=0))


def test_no_problem_is_named_without_an_effect():
    rng = np.random.default_rng(0)
    told = [leading(np.zeros((6, 3)), 20, shared=0.8, rng=rng) for _ in range(40)]
    assert sum(text != "No level of the generator is shown to differ from rand." for text in told) <= 2


def test_the_page_leads_with_the_answer_and_ranks_the_levels(tmp_path, capsys):
    command(store(tmp_path, *suite([[0, 2, 0, -2]] * 5, 30)))
    page, labels = texts(tmp_path)
    assert page.index("g1 in init is worse") < page.index("Still open") < page.index("A mark is an effect")
    assert "Still open, as neither different nor equivalent: g2 in init." in page
    assert labels.index("Each level against its reference") < labels.index("mean rank (lower is better)")
    assert {"g1 in init against rand, by problem", "A = 0, worse"} <= set(labels)
    assert "best fitness (lower is better): median, quartiles and range" in labels
    assert re.search(r"g3 \(1\.\d\d, better\) .* g1 \(3\.\d\d, worse\)", " ".join(labels))
    with (tmp_path / "report/tables/ranks-generator-in-init.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["wins / ties / losses"] for row in (rows[0], rows[-1])] == ["5 / 0 / 0", "0 / 0 / 5"]
    assert sum(float(row["mean rank"]) for row in rows) == pytest.approx(10, abs=0.02)
    assert "g1 in init is worse" in " ".join(capsys.readouterr().out.splitlines()[-16:])
