"""The page and its files, from ordinary sweeps and from awkward ones."""

import base64
import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from hpcevo.cli.report import command
from tests.analysis.simulation import CULLED, FAILED, SOLVED, cell, manifest_of, paired_lengths, runs, store

PAIR = [cell(seeds=4), cell({"init": "minstd"}, 4)]
FITNESS = {"measure": "best_fitness"}
AXES = [
    cell(c, 4, parameters={"p": p, "mode": m})
    for p in (0, 0.5)
    for m in ("a", [1])
    for c in ({}, {"init": "minstd"})
]
UNLIKE = [
    cell(None, 4, slots=["search"], algorithm="plain"),
    *(cell(c, 4, parameters={"p": p, "mode": "a"}) for p in (0, 0.5) for c in ({}, {"init": "minstd"})),
    *(cell(None, 4, slots=["init"], parameters={"mode": m}, algorithm="other") for m in "ab"),
]
AWKWARD = {
    "unlike algorithms": (manifest_of(UNLIKE), [runs([4, 6, 30, place]) for place in range(len(UNLIKE))]),
    "empty": (manifest_of(PAIR), [runs([]), runs([])]),
    "one seed": (manifest_of(PAIR), [runs([3]), runs([5])]),
    "no baseline run": (manifest_of(PAIR), [runs([]), runs([5, 6, 9])]),
    "no success": (manifest_of(PAIR), [runs([99] * 4, cap=20)] * 2),
    "no generations": (manifest_of(PAIR), [runs([0] * 4), runs([0, 0, 1, 0])]),
    "all failed": (manifest_of(PAIR), [runs([0] * 4, status=[FAILED] * 4)] * 2),
    "culled": (
        manifest_of(PAIR, cull="abc"),
        [runs([10, 10, 30, 5], status=[CULLED, CULLED, SOLVED, SOLVED])] * 2,
    ),
    "constant fitness": (manifest_of(PAIR, margin=0.1, **FITNESS), [runs(best_fitness=[0.0] * 4)] * 2),
    "fitness not finite": (
        manifest_of(PAIR, True, **FITNESS),
        [runs(best_fitness=[np.nan] * 4), runs(best_fitness=[np.inf, -1, -2, np.nan])],
    ),
    "extreme fitness": (
        manifest_of(PAIR, margin=1.0, **FITNESS),
        [
            runs(best_fitness=[1e-320, 1e-200, 1e-9, 0]),
            runs(best_fitness=[1.7e308, 1.7e308, -1.7e308, 1.7e308]),
        ],
    ),
    "two axes": (manifest_of(AXES), [runs([4, 6, 30, 9], cap=20)] * 8),
}


def texts(directory):
    """What a reader sees on the page and in its figures."""
    page = (directory / "report.html").read_text()
    figures = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]*)', page)]
    labels = [element.text for figure in figures for element in figure.findall(".//{*}text")]
    return re.sub(r"<[^>]*>", " ", page[page.index("<body>") :]), labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_sweeps_give_a_sensible_report(tmp_path, capsys, case):
    directory = store(tmp_path, *AWKWARD[case])
    command(directory, as_json=True)
    cells = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert len(cells) == len(AWKWARD[case][1])
    assert {
        "problem",
        "slot",
        "generator",
        "runs",
        "solved",
        "mean",
        "ci_low",
        "ci_high",
        "p_adjusted",
    } <= cells[0].keys()
    assert {each["verdict"] for each in cells} <= {"baseline", "undecided", None}
    command(directory)
    page, labels = texts(directory)
    assert not re.search(r"\b(nan|inf|None)\b", " ".join([capsys.readouterr().out, page, *labels]))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    changes = [{}, {"init": "minstd"}, {"control": "lorenz-z"}, {"init": "minstd", "control": "lorenz-z"}]
    manifest = manifest_of([cell(change, 150) for change in changes], symbols={"x": "speed (m/s)", "y": "y"})
    lengths = paired_lengths(np.random.default_rng(0), [20, 20, 60, 180], 150)
    directory = store(tmp_path_factory.mktemp("study"), manifest, [*map(runs, lengths)])
    command(directory, pdf=True)
    return directory


def test_the_page_says_what_was_found(study):
    page, labels = texts(study)
    for expected in (
        "2 are worse and 1 is undecided",
        "Using lorenz-z in control is worse than rand",
        "is worse than the product of the single effects (adjusted p",
        f"hpcevo run {study} --set seeds=",
        "-16*x + 16*y",
        "speed (m/s)",
        "&#39;gone:Algorithm&#39; is the sweep&#39;s own code",
    ):
        assert expected in page
    assert {"share of runs solved", "seeds", "next value", "≥ 4×, worse"} <= set(labels)


def test_every_link_leads_to_a_file(study):
    links = re.findall(r'href="(report/[^"]*)"', (study / "report.html").read_text())
    assert {link.rpartition(".")[2] for link in links} == {"svg", "pdf", "csv", "tex"}
    assert {study / link for link in links} == set(study.glob("report/*/*"))
    with (study / "report/tables/cells.csv").open(encoding="utf-8-sig") as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["baseline", "undecided", "worse", "worse"]


def test_the_same_runs_give_the_same_files(study):
    before = {path: path.read_bytes() for path in study.rglob("*.*")}
    (stale := next(study.rglob("*.pdf"))).write_text("of fewer seeds")
    command(study)
    assert {path: path.read_bytes() for path in study.rglob("*.*")} == before, stale


def test_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", r"$\frac$ & 5%_#", "_\0\x1b[1m速"]
    cells = [cell(change, 4, "../[x]\n") for change in [{}, *({"init": name} for name in names)]]
    command(store(tmp_path, manifest_of(cells), [runs([1, 2, 3, 5])] * 5, solution="<b>@x</b>"))
    assert not re.search("<script|<b>@", (tmp_path / "report.html").read_text())
    assert {*names[1:3], "_ [1m速"} <= {" ".join(label.split()) for label in texts(tmp_path)[1]}
    latex = (tmp_path / "report/tables/means-x.tex").read_text()
    assert r"\$\textbackslash{}frac\$ \& 5\%\_\#" in latex
    assert latex.splitlines()[1].startswith(r"\begin{tabular}")
    for path in tmp_path.rglob("*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            assert not [text for row in csv.reader(file) for text in row if text.startswith(("=", "+", "@"))]


def test_a_factors_name_stays_text_in_its_verdicts(tmp_path):
    cells = [cell(None, 40, parameters={"x": x, "<a_b>": sign}) for x in (0, 1) for sign in (-1, 1)]
    by_cell = [runs([10 + 5 * c.parameters["x"] * c.parameters["<a_b>"]] * 40) for c in cells]
    command(store(tmp_path, manifest_of(cells), by_cell))
    assert "depends on &lt;a_b&gt;" in (tmp_path / "report.html").read_text()
    assert r"depends on \textless{}a\_b" in (tmp_path / "report/tables/verdicts-x.tex").read_text()
