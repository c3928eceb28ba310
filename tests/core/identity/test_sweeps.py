"""Two versions of a user's code never share a cell, and unchanged code resumes."""

import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hpcevo as api
from hpcevo.core.errors import InputError

ALGORITHM = """
import os, pathlib, tempfile, time
from hpcevo import Algorithm, Outcome
HERE = pathlib.Path(__file__).parent
{}
class Mine(Algorithm):
    name, slots = "mine", ("a",)
    def run(self, streams, observer):
        {}
        return Outcome(False, 1, 1, STEP["size"])
"""
JOB = 'algorithm = "mine:Mine"\nproblems = ["sphere"]\nseeds = 2\n'
OBJECTIVE_JOB = """
algorithm = "deps"
seeds = 1
problems = [{ name = "p", function = "mine:f", bounds = [[0, 1]] }]
parameters = { population = 4, max_generations = 2 }
"""
RUN = ("run", "job.toml", "-o", "out", "--workers", 1)


def write(directory, **texts):
    for name, text in texts.items():
        (directory / name.replace("_", ".")).write_text(text)


def fitness(directory):
    return api.load(directory).runs.best_fitness.tolist()


@pytest.mark.parametrize(
    "source",
    [
        "K = float(open(__file__[:-2] + 'txt').read())\ndef f(x): return K + np.random.normal()",
        "def f(x): return np.loadtxt(__file__[:-2] + 'txt') + np.random.default_rng().normal()",
    ],
    ids=["read on import", "read on each call"],
)
def test_the_data_behind_a_noisy_objective_counts(hpcevo, tmp_path, source):
    write(tmp_path, job_toml=OBJECTIVE_JOB, mine_py=f"import numpy as np\n{source}", mine_txt="0")
    hpcevo(*RUN)
    assert "Nothing to do" in hpcevo(*RUN).stderr
    write(tmp_path, mine_txt="100")
    refusal = hpcevo(*RUN, "--set", "seeds=2", status=2).stderr
    assert re.search("(`mine.K`|the file mine.txt) changed", refusal)

    declared = "problems.p.revision=" + re.search(r"`revision = (\d+)`", refusal)[1]
    assert "Finished 1 run" in hpcevo(*RUN, "--set", "seeds=2", "--set", declared).stderr
    assert "Finished 1 run" in hpcevo(*RUN, "--set", "seeds=3", "--set", declared).stderr
    assert "revision is" in hpcevo(*RUN, "--set", "problems.p.revision=2", status=2).stderr


def test_a_module_resumes_elsewhere_whatever_each_import_makes_anew(hpcevo, tmp_path):
    made = 'STEP = {"size": 1}\nSCRATCH, BEGAN = tempfile.mkdtemp(dir=HERE), time.time()'
    write(
        tmp_path,
        job_toml=JOB,
        mine_py=ALGORITHM.format(made, "assert BEGAN and HERE and os.path.isdir(SCRATCH)"),
    )
    hpcevo(*RUN)
    (tmp_path / "moved").mkdir()
    for name in ("job.toml", "mine.py"):
        shutil.move(tmp_path / name, tmp_path / "moved")
    assert "Finished 1 run" in hpcevo("run", "moved/job.toml", "-o", "out", "--set", "seeds=3").stderr


def test_a_new_worker_runs_the_code_and_data_of_the_start(hpcevo, tmp_path):
    made = 'STEP = {"size": float((HERE / "k.txt").read_text())}'
    edit = """if streams.seed == 1:
            (HERE / "k.txt").write_text("50")
            (HERE / "helper.py").write_text("raise ValueError")
            (HERE / "mine.py").unlink()
            os._exit(1)
        import helper"""
    write(tmp_path, job_toml=JOB, k_txt="1", helper_py="", mine_py=ALGORITHM.format(made, edit))
    assert "1 run failed" in hpcevo(*RUN, "--set", "seeds=4", status=1).stderr
    assert [fitness(tmp_path / "out")[seed] for seed in (0, 2, 3)] == [1, 1, 1]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    write(tmp_path, mine_py=ALGORITHM.format('STEP = {"size": 1}', "pass"), job_toml=JOB)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "mine.py"
    del sys.modules["mine"]


def test_a_value_that_a_script_sets_in_a_module_reaches_the_workers_and_counts(mine, tmp_path):
    step = importlib.import_module("mine").STEP
    step["size"] = 7
    assert api.run(tmp_path / "job.toml", tmp_path / "out", workers=1).runs.best_fitness.tolist() == [7, 7]
    step["size"] = 8
    with pytest.raises(InputError, match=r"`mine\.STEP` changed"):
        api.run(tmp_path / "job.toml", tmp_path / "out", workers=1)


def test_a_notebook_never_runs_a_mixture_of_an_old_import_and_a_new_file(mine, tmp_path):
    api.run(tmp_path / "job.toml", tmp_path / "first", workers=1)
    mine.write_text(mine.read_text().replace('"size": 1', '"size": 2'))
    api.run(tmp_path / "job.toml", tmp_path / "second", workers=1)
    assert fitness(tmp_path / "second") == [2, 2]

    importlib.reload(sys.modules["mine"])
    mine.write_text(mine.read_text().replace("False, 1, 1", "False, 2, 20"))
    with pytest.raises(InputError, match="edited after it was imported"):
        api.run(tmp_path / "job.toml", tmp_path / "third", workers=1)


def test_a_generator_of_the_users_counts_too_and_needs_a_compiled_interface(hpcevo, tmp_path):
    source = "import numpy as np\nclass G(np.random.{}):\n    def __init__(self, seed): super().__init__({})"
    job = 'algorithm = "ga"\nproblems = ["onemax"]\nseeds = 1\ngenerators.baseline = "mine:G"'
    write(tmp_path, job_toml=job, mine_py=source.format("PCG64", "seed"))
    hpcevo(*RUN)
    write(tmp_path, mine_py=source.format("PCG64", "1"))
    assert "the module mine changed" in hpcevo(*RUN, status=2).stderr
    write(tmp_path, mine_py=source.format("BitGenerator", "seed"))
    assert "is plain Python" in hpcevo(*RUN, status=2).stderr


@pytest.fixture
def released(tmp_path):
    """Modules and a script, with the sweeps that the first release made from them under Python 3.11."""
    shutil.copytree(Path(__file__).with_name("python311"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["algorithm", "objective"])
def test_a_released_sweep_resumes_with_an_unchanged_module(hpcevo, tmp_path, released, name):
    for seeds in (3, 4):
        assert "Finished 1 run" in hpcevo("run", f"{name}.toml", "-o", name, "--set", f"seeds={seeds}").stderr
    assert "identical" in "".join(vars(hpcevo("replay", name, "--seed", 0))[s] for s in ("stdout", "stderr"))
    with (tmp_path / "helper.py").open("a") as file:
        file.write("X = 1\n")
    assert "the module helper changed" in hpcevo("run", f"{name}.toml", "-o", name, status=2).stderr


def test_a_released_sweep_from_a_script_resumes_once_its_owner_accepts_it(tmp_path, released):
    def run():
        return subprocess.run(
            [sys.executable, "script.py", "3"], cwd=tmp_path, capture_output=True, text=True
        )

    refusal = run().stderr
    assert "script or notebook" in refusal
    of_class, of_problem = re.findall(r"`revision = (\d+)`", refusal)
    script = tmp_path / "script.py"
    text = script.read_text().replace("    slots", f"    revision = {of_class}\n    slots")
    script.write_text(text.replace('name="p"', f'name="p", revision={of_problem}'))
    assert "Finished 1 run" in run().stderr


def test_unseeded_data_is_the_same_in_every_worker_and_cannot_be_resumed(hpcevo, tmp_path):
    made = 'import random\nSTEP = {"size": random.random()}'
    write(tmp_path, job_toml=JOB, mine_py=ALGORITHM.format(made, "pass"))
    hpcevo(*RUN[:-1], 2)
    assert len(set(fitness(tmp_path / "out"))) == 1
    assert "`mine.STEP` changed" in hpcevo(*RUN, status=2).stderr
