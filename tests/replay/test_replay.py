import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from hpcevo.core.errors import InputError
from hpcevo.replay import replay
from hpcevo.replay.selection import select_run
from hpcevo.store import Reader

ALGORITHM = """
import dataclasses, os
import hpcevo

class Walk(hpcevo.Algorithm):
    name, slots, observed = "walk", ("start", "step"), ("spread",)
    revision = 1

    @dataclasses.dataclass(frozen=True)
    class Parameters:
        pace: float = 0.5

    def run(self, streams, observer):
        best = streams["start"].random() + float(os.environ.get("HIDDEN_STATE", 0))
        for generation in range(1, 6):
            print("chatter")
            best *= self.parameters.pace * streams["step"].random()
            observer(10 * generation, best, 2 * best, float("nan"), 7.0)
        return hpcevo.Outcome(False, 5, 50, best)
"""
JOB = """
algorithm = "replayed_walk:Walk"
problems = ["onemax", { name = "rastrigin", label = 'a/b $\\x$' }]
seeds = 3
generators = { vary = ["minstd", "true-random"] }
sweep = { pace = [0.5, 1.0] }
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Its latest job has only one of its cells."""
    home = tmp_path_factory.mktemp("replay")
    (home / "replayed_walk.py").write_text(ALGORITHM)
    (home / "job.toml").write_text(JOB)
    for changes in ([], ["--set=problems=onemax", "--set=generators.vary=[]", "--set=sweep.pace=[1.0]"]):
        command = ["hpcevo", "run", "job.toml", "-o", "sweep", "--workers=1", *changes]
        subprocess.run(command, cwd=home, check=True, capture_output=True)
    return home / "sweep"


def test_a_run_of_an_earlier_job_is_identical_and_traced(sweep, tmp_path, hpcevo):
    choice = ["--problem", "a/b $\\x$", "--slot=STEP", "--generator=minstd", "--where=pace=.50", "--seed=2"]
    done = hpcevo("replay", sweep, *choice, "-o", "out")
    assert "seed 2: the record is identical" in done.stderr
    header, *lines = map(str.split, done.stdout.splitlines())
    assert header == ["generation", "evaluations", "best", "mean", "spread"]
    assert [line[:2] for line in lines] == [[str(number), str(10 * number)] for number in range(1, 6)]
    table, plot = sorted((tmp_path / "out").iterdir())
    with Reader(sweep) as reader:
        run = select_run(
            reader, {"problem": "a/b $\\x$", "slot": "step", "generator": "minstd", "pace": "0.5"}, 2
        )
        stored = reader.record(*run)
    assert float(list(csv.DictReader(table.read_text().splitlines()))[-1]["best"]) == stored["best_fitness"]
    assert ElementTree.parse(plot).getroot().tag.endswith("svg")


def test_a_different_record_is_shown_and_fails(sweep, hpcevo):
    choice = ["--problem=onemax", "--where", "pace=1", "-o", "out"]
    done = hpcevo("replay", sweep, *choice, env={"HIDDEN_STATE": "1"}, status=1)
    assert "DIFFERS" in done.stderr
    assert "best_fitness is " in done.stderr


def test_true_random_is_explained(sweep):
    with (
        Reader(sweep) as reader,
        pytest.raises(InputError, match="true-random draws from the system's entropy"),
    ):
        wanted = {"problem": "onemax", "slot": "start", "generator": "true-random", "pace": "1"}
        replay(reader, *select_run(reader, wanted, 0))


@pytest.mark.parametrize("names", [{}, {"slot": "baseline"}, {"slot": "step", "generator": "PCG64"}])
def test_ways_to_name_the_baseline(sweep, names):
    with Reader(sweep) as reader:
        cell, seed = select_run(reader, {"problem": "OneMax", "pace": "1.0", **names}, None)
        assert (reader.describe(cell), seed) == (
            "problem onemax, slot baseline, generator pcg64, pace 1.0",
            0,
        )


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({}, "choose one with --problem"),
        ({"problem": "onemx"}, "did you mean 'onemax'"),
        ({"problem": "onemax"}, r"--where pace=VALUE \(valid: 0.5, 1\)"),
        ({"problem": "onemax", "pase": "1"}, "did you mean 'pace'"),
        ({"problem": "onemax", "generator": "minstd"}, r"--slot \(valid: start, step\)"),
        ({"problem": "onemax", "pace": "1"}, r"no run with seed 3 \(stored: 0–2\)"),
    ],
)
def test_a_run_that_is_not_there_or_not_clear(sweep, wanted, message):
    with Reader(sweep) as reader, pytest.raises(InputError, match=message):
        select_run(reader, wanted, 3)


def test_files_that_moved_or_changed(sweep, tmp_path, hpcevo):
    choice = [sweep, "--problem=onemax", "--where=pace=0.5", "-o", "out"]
    shutil.copy(sweep.parent / "job.toml", tmp_path)
    (tmp_path / "elsewhere").mkdir()
    moved = shutil.move(sweep.parent / "replayed_walk.py", tmp_path / "elsewhere")
    try:
        assert "name the job file with --job" in hpcevo("replay", *choice, status=2).stderr
        shutil.move(tmp_path / "job.toml", tmp_path / "elsewhere")
        assert "identical" in hpcevo("replay", *choice, "--job=elsewhere/job.toml").stderr
        (tmp_path / "replayed_walk.py").write_text(ALGORITHM + "    revision = 2\n")
        assert "revision of walk is 1 in the store, and 2 now" in hpcevo("replay", *choice, status=2).stderr
    finally:
        shutil.move(moved, sweep.parent)
