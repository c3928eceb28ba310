"""The tables that end a run."""

import re
import subprocess
import sys

import numpy as np
import pytest
from rich.cells import cell_len

from hpcevo.api.results import load
from hpcevo.report.terminal import print_tables
from tests.analysis.simulation import (
    FAILED,
    PAPER_SLOTS,
    SOLVED,
    cell,
    crossed_study,
    manifest_of,
    paired_lengths,
    paper_study,
    runs,
    store,
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return store(tmp_path_factory.mktemp("study"), *paper_study(300))


@pytest.fixture
def printed(capsys, monkeypatch, tmp_path):
    def call(*sweep, width=80):
        monkeypatch.setenv("COLUMNS", str(width))
        print_tables(store(tmp_path / "out", *sweep) if len(sweep) == 2 else sweep[0])
        return capsys.readouterr().out

    return call


@pytest.mark.parametrize("width", [40, 80, 200])
def test_every_mean_is_shown_at_any_width(study, printed, width):
    text = printed(study, width=width)
    assert max(cell_len(line) for line in text.splitlines() if "hpcevo run" not in line) <= width
    cells = load(study).cells.query("problem == 'lorenz-x'")
    table = text[: text.index("lorenz-y:")].splitlines()
    for slot in PAPER_SLOTS:
        shown = re.findall(r"([\d.]+)±([\d.]+)", " ".join(line for line in table if line.startswith(slot)))
        expected = cells[cells.slot.isin(["baseline", slot])][["mean", "standard_error"]]
        assert np.array(shown, float) == pytest.approx(expected.to_numpy(), abs=0.0051)


def test_verdicts_unsolved_and_failed_runs_are_marked(printed):
    cells = [cell(seeds=200), cell({"init": "fast"}, 200), cell({"init": "slow"}, 200)]
    base, fast, slow = paired_lengths(np.random.default_rng(0), [20, 5, 100], 200)
    status = [FAILED, FAILED, *[SOLVED] * 198]
    text = printed(manifest_of(cells), [runs(base, 200), runs(fast, status=status), runs(slow, 200)])
    assert re.search(r"init +[\d.±]+ +[\d.±]+ \+ +≥[\d.±]+ −\n", text)
    assert re.search(rf"\n +2 failed +{(slow > 200).sum()} unsolved\n", text)


def test_settings_are_rows(printed):
    cells = [cell(change, 2, parameters={"size": size}) for size in (8, 16) for change in ({}, {"init": "a"})]
    text = printed(manifest_of(cells), [runs([place, place + 2]) for place in range(1, 5)])
    assert re.search(
        r"size +slot +rand +a\n─+\n8 +init +2.0±1.0 +3.0±1.0\n16 +init +4.0±1.0 +5.0±1.0\n", text
    )


def test_a_baseline_alone_gets_one_table(printed):
    text = printed(manifest_of([cell(seeds=1), cell(seeds=1, problem="q")]), [runs([7]), runs([99], cap=20)])
    assert re.search(r"p +7 +– +7 +1/1\nq +≥20 +– +≥20 +0/1\n", text)


def test_names_stay_text_and_fit(printed):
    names = ["[bold red]x[/]", "\x1b[31m:smile:", "長い名前" * 20]
    cells = [cell(seeds=1), *(cell({"init": name}, 1) for name in names)]
    text = printed(manifest_of(cells), [runs([1])] * 4)
    assert names[0] in text
    assert ":smile:" in text
    assert "\x1b" not in text
    assert text[: text.index("─")].count("長") == 20
    assert max(map(cell_len, text.splitlines())) <= 80


def test_printing_imports_nothing_heavy_and_suits_any_encoding(study):
    script = "import sys, hpcevo.report.terminal as t; t.print_tables(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, study],
        env={"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert not {b"pandas", b"scipy.stats", b"matplotlib", b"pyarrow", b"sympy"} & set(done.stdout.split())


def test_five_factors_keep_one_line_a_cell_and_end_with_the_answer(printed):
    sizes = dict.fromkeys(["population", "crossover_rate", "mutation_strength"], 2)
    lines = printed(*crossed_study(30, algorithms=2, problems=9, **sizes)).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert len([line for line in lines if re.match(r"p\d +a\d +[01] +[01] +[01] +[\d.]+±", line)]) == 144
    assert len([line for line in lines if line.startswith("─")]) == 5
    assert re.search(r"\na1 +worse − +0 / 0 / 9\n", "\n".join(lines))
    last_screen = " ".join(lines[-22:])
    assert "An effect on best fitness is shown for algorithm, population," in last_screen
    assert "Over 9 problems, a1 is worse than a0" in last_screen
