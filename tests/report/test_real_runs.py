"""Reports of real sweeps, through the command."""

import json
import shutil

from hpcevo.analysis.obstacles import Obstacle
from hpcevo.api.results import load

ALGORITHM = """
import pandas as pd
from matplotlib.figure import Figure
from hpcevo import Algorithm, Column, Outcome
from hpcevo.algorithms.base import Exhibit

class Guess(Algorithm):
    name, slots, columns = "guess", ("search",), {"tries": Column(ragged=True)}

    def run(self, streams, observer):
        tries = streams["search"].random(9)
        if tries[0] < 0.3:
            raise ValueError("a bad <start>")
        for generation in range(1, 10):
            observer(generation, tries[:generation].min())
        return Outcome(False, 9, 9, tries.min(), extra={"tries": tries})

    @classmethod
    def exhibits(cls, runs, cells, read):
        assert [min(tries) for tries in read("tries")] == list(runs.best_fitness)
        assert not cells.maximize[runs.cell].any()
        figure = Figure()
        figure.subplots().semilogy(runs.best_fitness)
        return [Exhibit("tries", "Tries", [f"{len(runs)} runs tried."], figure, pd.DataFrame({"a_b": [0.5]}))]
"""
OWN_JOB = 'algorithm = "guess:Guess"\nproblems = ["sphere"]\nseeds = 20\ntrace = true\n'
UNUSED_JOB = """
algorithm = "ga"
problems = ["onemax"]
seeds = 20
measure = "generations"
parameters = { init = "random" }
generators = { vary = ["randu"], slots = ["selection", "mutation"] }
"""
CONTROL_JOB = """
algorithm = "gpaes"
problems = ["lorenz-x"]
seeds = 200
[generators]
vary = ["philox", "sfc64", "lorenz-z"]
slots = ["gp_control"]
"""


def test_good_generators_show_no_effect_and_a_chaotic_one_does(hpcevo, tmp_path):
    (tmp_path / "job.toml").write_text(CONTROL_JOB)
    tables = hpcevo("run", "job.toml", "-o", "out").stdout
    cells = {cell["generator"]: cell for cell in json.loads(hpcevo("report", "out", "--json").stdout)}
    assert min(cells["philox"]["p_adjusted"], cells["sfc64"]["p_adjusted"]) > 0.05
    assert cells["lorenz-z"]["verdict"] == "worse"
    assert cells["lorenz-z"]["p_adjusted"] < 0.001

    program, *extension = tables.splitlines()[-1].split()
    assert (program, *extension[:3]) == ("hpcevo", "run", "out", "--set")
    hpcevo(*extension[:3], "seeds=201")
    assert list(load(tmp_path / "out").cells.runs) == [201] * 4


def test_a_users_algorithm_is_reported_with_its_module_and_without(hpcevo, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/guess.py").write_text(ALGORITHM)
    (tmp_path / "own/job.toml").write_text(OWN_JOB)
    hpcevo("run", "own/job.toml", "-o", "out", "--workers", 1, status=1)
    counted = load(tmp_path / "out").cells.runs[0]
    assert "left out" not in hpcevo("report", "out", "--trust").stderr
    page = (tmp_path / "out/report.html").read_text()
    assert f"{counted} runs tried." in page
    assert "ValueError: a bad &lt;start&gt;" in page
    assert {"tries.svg", "convergence-sphere.svg", "tries.tex"} <= {
        path.name for path in tmp_path.glob("out/report/*/*")
    }

    shutil.rmtree(tmp_path / "own")
    (tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / "out/results.h5", tmp_path / "copy")
    assert "cannot load 'guess:Guess'" in hpcevo("report", "copy", "-o", "elsewhere", "--trust").stderr
    assert "Convergence" in (tmp_path / "elsewhere/report.html").read_text()


def test_a_directory_without_a_sweep_is_refused(hpcevo, tmp_path):
    assert "no such directory" in hpcevo("report", "nothing", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_every_output_says_why_a_slot_without_draws_has_no_verdict(hpcevo, tmp_path):
    (tmp_path / "job.toml").write_text(UNUSED_JOB)
    printed = hpcevo("run", "job.toml", "-o", "out", "--workers", 1).stdout
    hpcevo("report", "out")
    reason = "no verdict on randu in the slot mutation on onemax: no finished run drew from that slot"
    for text in (printed, (tmp_path / "out/report.html").read_text()):
        assert reason in " ".join(text.split())
        assert "Of 1 cell compared" in text
    cells = load(tmp_path / "out").cells.set_index("slot")
    assert list(cells.index[cells.verdict.isna()]) == ["mutation"]
    assert list(cells.no_verdict_reason.dropna()) == [Obstacle.NO_DRAWS.value]
