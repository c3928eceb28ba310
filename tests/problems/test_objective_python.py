import csv
import io
import json
import pickle
import sys
import uuid

import numpy as np
import pytest

from hpcevo.core.errors import InputError
from tests.algorithms.runs import load
from tests.problems.objective_twins import make_objective

BOWL = "def bowl(x):\n    return ((x - 1) ** 2).sum()\n"
JOB = """
algorithm = "deps"
problems = [{ name = "bowl", function = "mine:bowl", dimensions = 2, bounds = [-5, 5] }]
seeds = 2
[parameters]
population = 10
max_generations = 60
"""


@pytest.fixture
def made_from(tmp_path, monkeypatch):
    """Makes `mine:bowl` from these files, as a new process would."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def forget():
        for name in [name for name in sys.modules if name.split(".")[0] in ("mine", "helpers")]:
            del sys.modules[name]

    def make(texts, **options):
        forget()
        directory = tmp_path / uuid.uuid4().hex
        for name, text in texts.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
        options = {"function": "mine:bowl", "bounds": [-5, 5], "dimensions": 2} | options
        return make_objective("p", directory, **options)

    yield make
    forget()


LAZY = "def bowl(x):\n    from helpers import inner\n    return inner.value(x)\n"
RARE = "def value(x):\n    return x.sum() if x[0] != 1 else {}\n"
READS = (
    "import pathlib\ndef bowl(x):\n    return float(pathlib.Path(__file__).with_name('k.txt').read_text())\n"
)


@pytest.mark.parametrize(
    ("before", "edit"),
    [
        ({"mine.py": BOWL}, {"mine.py": BOWL.replace("- 1", "- 2")}),
        ({"mine.py": LAZY, "helpers/inner.py": RARE.format(1)}, {"helpers/inner.py": RARE.format(2)}),
        (
            {"mine/__init__.py": "from .inner import value as bowl", "mine/inner.py": RARE.format(1)},
            {"mine/inner.py": RARE.format(2)},
        ),
        ({"mine.py": READS, "k.txt": "1"}, {"k.txt": "2"}),
    ],
    ids=["the function", "a module that it imports", "a relative import", "a file that it reads"],
)
def test_an_edit_changes_the_fingerprint(made_from, before, edit):
    fingerprint = made_from(before).fingerprint()
    assert made_from(before).fingerprint() == fingerprint
    assert made_from(before | edit).fingerprint() != fingerprint


def test_comments_and_noise_leave_the_fingerprint(made_from):
    commented = {"mine.py": "# A bowl.\r\n\r\n" + BOWL}
    assert made_from({"mine.py": BOWL}).fingerprint() == made_from(commented).fingerprint()
    noisy = {"mine.py": "import random\ndef bowl(x):\n    return random.random()\n"}
    assert made_from(noisy).fingerprint() == made_from(noisy).fingerprint()


def test_a_broken_module_that_it_imports_is_named(made_from):
    with pytest.raises(InputError, match=r"inner\.py: SyntaxError"):
        made_from({"mine.py": LAZY, "helpers/inner.py": "def value(:"})


def test_closures_are_told_apart():
    def fingerprint(rare):
        problem = {"name": "p", "function": lambda x: x[0] or rare, "bounds": [[0, 1]]}
        return load("deps", problem).problems["p"].fingerprint()

    assert fingerprint(1) == fingerprint(1) != fingerprint(2)


def test_a_file_that_is_edited_during_the_sweep_is_noticed(made_from):
    problem = made_from({"mine.py": READS, "k.txt": "1"}, files=["k.txt"])
    sent = pickle.loads(pickle.dumps(problem))
    problem.data[0].path.touch()
    sent.check_files()
    problem.data[0].path.write_text("22")
    with pytest.raises(RuntimeError, match="edited after the sweep began"):
        sent.check_files()


def test_constraints_add_up():
    constraints = [lambda x: x - 1, lambda x: np.nan if x[0] > 8 else -1]
    problem = {"name": "p", "function": sum, "bounds": [[0, 9], [0, 9]], "constraints": constraints}
    assert load("deps", problem).problems["p"].violation([[0, 1], [2, 4], [9, 0]]).tolist() == [0, 4, np.inf]


def test_an_exception_fails_the_run_with_its_message():
    problem = {"name": "p", "function": lambda x: x[0] if x[0] > 0.01 else 1 / 0, "bounds": [[0, 1]]}
    record = load("deps", problem).runner().run(0, 0)
    assert record["status"] == "failed"
    assert record["message"].startswith("ZeroDivisionError: division by zero (test_objective_python.py, line")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("def bowl(x, y): return 1", {}, "missing 1 required"),
        ("def bowl(x): pass", {}, "expected numbers, and bowl returned None"),
        ("def bowl(x): return x", {}, "2 numbers for a point"),
        ("def bowl(x): raise SystemExit('no')", {}, "SystemExit: no"),
        ("bowl = 3", {}, "not a function"),
        ("def bowl(:", {}, "SyntaxError"),
        (BOWL, {"vectorized": True}, "an answer for each"),
        (BOWL, {"function": "bowl"}, "module:function"),
        (BOWL, {"constraints": ["mine:wall"]}, "constraints: cannot load"),
        (BOWL, {"dimensions": None}, "give `dimensions`"),
        (BOWL, {"bounds": [1, 0]}, "reversed"),
    ],
)
def test_refuses(made_from, source, options, cause):
    with pytest.raises(InputError, match=cause):
        made_from({"mine.py": source}, **options)


def test_a_sweep_runs_it_and_refuses_to_resume_after_an_edit(hpcevo, tmp_path):
    (tmp_path / "mine.py").write_text(BOWL)
    (tmp_path / "job.toml").write_text(JOB)
    hpcevo("run", "job.toml", "-o", "out")
    exported = hpcevo("export", "out").stdout
    solutions = [json.loads(row["solution"]) for row in csv.DictReader(io.StringIO(exported))]
    assert solutions == [pytest.approx([1, 1], abs=0.01)] * 2
    (tmp_path / "mine.py").write_text(BOWL.replace("- 1", "- 2.5"))
    assert "bowl" in hpcevo("run", "job.toml", "-o", "out", "--set", "seeds=4", status=2).stderr
    assert hpcevo("export", "out").stdout == exported


def test_an_answer_of_none_is_named(made_from):
    problem = made_from({"mine.py": "def bowl(x):\n    if x[0] < 4.9:\n        return 1.5\n"})
    with pytest.raises(TypeError, match="bowl returned None"):
        problem([[0, 0], [5, 5]])
