import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from hpcevo import load, run
from hpcevo.algorithms.stop_rules.cull_model import parse_model, read_model
from hpcevo.core.errors import InputError
from hpcevo.culling.judging import judge
from hpcevo.culling.runs import read_sweep
from hpcevo.culling.training import train, trained_text

PLANTED = 'algorithm = "planted:Planted"\nproblems = ["sphere"]\nseeds = 300\n'
PLANTED_RULES = "algorithm: planted\nproblem: sphere\nIF early_spread < 5.4 THEN fruitless\nELSE fruitful\n"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A directory with the sweeps `first` and `second`, on different seeds."""
    directory = tmp_path_factory.mktemp("planted")
    shutil.copy(Path(__file__).with_name("planted.py"), directory)
    for name, first_seed in (("first", 0), ("second", 300)):
        (directory / f"{name}.toml").write_text(f"{PLANTED}first_seed = {first_seed}\n")
        run(directory / f"{name}.toml", output=directory / name, workers=1)
    return directory


def test_train_finds_what_any_algorithm_gives_away_and_judge_counts_its_worth(hpcevo, planted, tmp_path):
    trained = hpcevo("train", planted / "first", "-o", "models/rules.txt")
    assert trained.stdout == (tmp_path / "models/rules.txt").read_text()
    assert "runs failed or are not done" in trained.stderr
    runs = load(planted / "first").runs
    going = runs[runs.generations > 10]
    solved = (going.status == "solved").sum()
    assert f"{len(going)} runs were still going at generation 10, and {solved} were solved" in trained.stdout
    accuracy, majority = map(float, re.search(r"Accuracy (.*?)%.*class (.*?)%", trained.stdout).groups())
    assert accuracy > 97 and majority == pytest.approx(100 - 100 * solved / len(going), abs=0.05)
    predictor = read_model(tmp_path / "models/rules.txt").predictor("sphere")
    assert predictor.rules.names() == ["early_spread"] and predictor.trained_seeds == [[0, 300]]
    assert predictor.training_cpu_seconds == pytest.approx(
        runs.cpu_seconds[runs.status != "failed"].sum(), rel=1e-5
    )

    judged = hpcevo("judge", planted / "second", "-m", "models/rules.txt", "--json", "--trust")
    (found,) = json.loads(judged.stdout)
    assert found["culled"]["successes_lost"] <= 3 and found["verdicts"][0] == "Culling pays."
    assert 0 < found["break_even_runs"]["value"] < 1000
    refused = hpcevo("judge", planted / "first", "--model", "models/rules.txt", status=2)
    assert "seeds 0-299 overlap" in refused.stderr and not refused.stdout


def test_timing_sees_that_the_first_generations_are_cheap(planted):
    model = parse_model(PLANTED_RULES)
    (timed,), (even,) = (judge(model, planted / "second", budget, trust=True)[0] for budget in (5, 0))
    assert (timed.timed_runs, even.timed_runs) == (200, 0)
    assert timed.culled.cpu_seconds < 0.8 * even.culled.cpu_seconds
    assert timed.unculled.cpu_seconds == even.unculled.cpu_seconds


def test_a_sweep_whose_data_is_gone_is_judged_without_timing(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{i},{i**0.37}\n" for i in range(9)))
    problem = {"name": "t", "data": str(tmp_path / "t.csv"), "target": "b"}
    run({"algorithm": "ge", "problems": [problem], "seeds": 3}, output=tmp_path / "out", workers=1)
    (tmp_path / "t.csv").unlink()
    (found,), notes = judge(parse_model("algorithm: ge\nproblem: t\nELSE fruitless"), tmp_path / "out", 5)
    assert (found.timed_runs, found.culled.stopped) == (0, 3) and "no such file" in notes[0]


def test_training_is_repeatable_and_uses_the_changes_that_it_is_given(planted):
    sweep = read_sweep(planted / "first")
    once, again = (train(sweep, ["best", "early_size"]) for _ in range(2))
    assert trained_text("planted", once) == trained_text("planted", again)
    assert "early_spread" not in once["sphere"].predictor.rules.names()
    with pytest.raises(InputError, match="unknown early change 'early_mean'"):
        train(sweep, ["mean"])


def test_cross_validation_keeps_a_seeds_runs_together(planted):
    """Twenty copies of each run would give away its fate through mere noise, if folds split them."""
    sweep = read_sweep(planted / "first")
    runs = sweep.runs["sphere"]
    sweep.runs["sphere"] = runs.only(list(range(60)) * 20)
    right, count = map(sum, zip(*train(sweep, ["best"])["sphere"].fold_accuracies, strict=True))
    assert right / count < 0.7


def test_a_large_sweep_gets_rules_of_many_runs(planted):
    sweep = read_sweep(planted / "first")
    runs = sweep.runs["sphere"].only([0] * 30_000)
    runs.generations[:], runs.solved[:] = 20, np.arange(30_000) < 20
    runs.early["early_best"] = np.arange(30_000.0)
    sweep.runs["sphere"] = runs
    assert train(sweep, ["best"])["sphere"].remarks()[-1] == "20 of 30 solved"
    assert train(sweep, ["best"], min_runs=10)["sphere"].remarks()[-1] == "20 of 20 solved"


def test_train_replaces_nothing_but_a_model(hpcevo, planted, tmp_path):
    (tmp_path / "job.toml").write_text(PLANTED)
    assert "is not a model" in hpcevo("train", planted / "first", "-o", "job.toml", status=2).stderr
    assert (tmp_path / "job.toml").read_text() == PLANTED


def test_runs_that_all_end_early_teach_nothing(tmp_path):
    job = {"algorithm": "ge", "problems": ["koza-1"], "seeds": 3, "parameters": {"max_generations": 10}}
    run(job, output=tmp_path, workers=1)
    with pytest.raises(InputError, match="no run went on past generation 10"):
        train(read_sweep(tmp_path))


def test_culling_stops_the_predicted_runs_and_leaves_the_others_as_they_were(hpcevo, tmp_path):
    rules = "algorithm: ge\nproblem: nguyen-1\nIF early_size < 8 THEN fruitless\nELSE fruitful\n"
    (tmp_path / "rules.txt").write_text(rules)
    job = 'algorithm = "ge"\nproblems = ["nguyen-1"]\nseeds = 40\n'
    job += '[generators]\nvary = ["sine"]\nslots = ["selection"]\n'
    (tmp_path / "job.toml").write_text(job)
    culling = ("run", "job.toml", "-o", "culled", "--workers", 1, "--set", "cull=rules.txt")
    hpcevo(*culling)
    plain = run(tmp_path / "job.toml", output=tmp_path / "plain", workers=1)
    culled = load(tmp_path / "culled")
    stopped = culled.runs.status == "culled"
    assert 5 < stopped.sum() < 75 and set(culled.runs.generations[stopped]) == {10}
    assert stopped.equals((plain.runs.early_size < 8) & (plain.runs.generations > 10))
    assert_frame_equal(*(one.runs[~stopped].drop(columns="cpu_seconds") for one in (plain, culled)))
    (found,), _ = judge(parse_model(rules), tmp_path / "plain", 0)
    assert (found.culled.stopped, found.culled.successes) == (
        stopped.sum(),
        (culled.runs.status == "solved").sum(),
    )
    assert plain.cells.p_adjusted.notna().any() and culled.cells.p_adjusted.isna().all()

    with pytest.raises(InputError, match="was culled"):
        read_sweep(tmp_path / "culled")
    (tmp_path / "rules.txt").write_text(rules.replace("8", "9"))
    assert "cull" in hpcevo(*culling, status=2).stderr
