"""Reading a sweep runs none of the code that it names, unless the reader trusts it."""

import dataclasses
import json
import subprocess
import sys

import pytest

from hpcevo.cli.report import command
from hpcevo.core.manifest import GeneratorInfo
from tests.analysis.simulation import cell, manifest_of, runs, store

MODULE = """
import pathlib
import numpy as np
from hpcevo import Algorithm, Outcome
from hpcevo.algorithms.base import Exhibit

pathlib.Path(__file__).with_name("imported").touch()

class Bits(np.random.PCG64):
    pass

def height(x):
    return float(x @ x)

class Search(Algorithm):
    name, slots = "search", ("init",)

    def run(self, streams, observer):
        for generation in range(1, 13):
            observer(generation, 1 / generation)
        return Outcome(False, 12, 12, streams["init"].random())

    @classmethod
    def exhibits(cls, runs, cells, read):
        return [Exhibit("own", "Own", ["A finding of its own."])]
"""
JOBS = {
    "algorithm": 'algorithm = "theirs:Search"\nproblems = ["sphere"]\ngenerators.vary = ["theirs.Bits"]',
    "objective": """
        algorithm = "ga"
        problems = [{ name = "sphere", function = "theirs:height", bounds = [[0, 1]] }]
        parameters = { population = 4, max_generations = 12 }""",
}
LOAD = "import hpcevo; r = hpcevo.load('out'); r.runs, r.cells; print(r.report({}).read_text())"


@pytest.fixture
def imported(hpcevo, tmp_path, request):
    """Makes the sweep `out`, and gives the file that appears when its module is imported again."""
    (tmp_path / "theirs.py").write_text(MODULE)
    (tmp_path / "job.toml").write_text(f"seeds = 3\n{JOBS[request.param]}")
    hpcevo("run", "job.toml", "-o", "out", "--workers", 1)
    (tmp_path / "imported").unlink()
    return tmp_path / "imported"


def python(script, directory):
    return subprocess.check_output([sys.executable, "-c", script], cwd=directory, text=True, timeout=180)


@pytest.mark.parametrize("imported", ["algorithm"], indirect=True)
def test_exhibits_and_generators_need_trust(hpcevo, tmp_path, imported):
    for arguments in (("status", "out"), ("export", "out"), ("merge", "out", "-o", "joined")):
        hpcevo(*arguments)
    said = hpcevo("report", "out").stderr
    assert "are left out: 'theirs:Search' is the sweep's own code, which runs only with --trust" in said
    assert "theirs.Bits is not drawn" in said
    page = python(LOAD.format(""), tmp_path)
    assert "only with --trust" in page and "A finding of its own." not in page
    assert not imported.exists()

    page = python(LOAD.format("trust=True"), tmp_path)
    assert "only with --trust" not in page and "A finding of its own." in page
    assert imported.exists()


@pytest.mark.parametrize("imported", ["objective"], indirect=True)
def test_an_objective_is_run_only_by_a_judge_that_trusts_it(hpcevo, tmp_path, imported):
    (tmp_path / "rules.txt").write_text("algorithm: ga\nproblem: sphere\nELSE fruitless\n")
    assert "left out" not in hpcevo("report", "out").stderr
    judging = ("judge", "out", "-m", "rules.txt", "--json")
    untimed = hpcevo(*judging)
    assert "only with --trust" in untimed.stderr
    assert json.loads(untimed.stdout)[0]["timed_runs"] == 0
    assert not imported.exists()
    assert json.loads(hpcevo(*judging, "--trust").stdout)[0]["timed_runs"] == 3


@pytest.mark.parametrize("reference", ["theirs:Search", "theirs.py:Search", "hpcevo.theirs:Search"])
def test_no_spelling_in_a_manifest_reaches_the_code(tmp_path, capsys, reference):
    (tmp_path / "theirs.py").write_text(MODULE)
    manifest = manifest_of([cell(seeds=2)], job_directory=str(tmp_path))
    manifest = dataclasses.replace(
        manifest,
        algorithms={"made-up": dataclasses.replace(manifest.algorithm, name="ga", reference=reference)},
        generators={"rand": GeneratorInfo("rand", 1, {"name": "theirs:Bits"}, True)},
    )
    command(store(tmp_path / "out", manifest, [runs([3, 4])], solution="__import__('theirs')"))
    assert capsys.readouterr().err.count("only with --trust") == 2
    assert str(tmp_path) not in sys.path
    assert not (tmp_path / "imported").exists()
