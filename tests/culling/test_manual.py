"""The examples of docs/ge.md, docs/culling.md and docs/chennupati.md."""

import dataclasses
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from hpcevo import load
from hpcevo.algorithms.ge import DEFAULT_GRAMMAR, GeParameters
from hpcevo.algorithms.stop_rules.cull_model import parse_model
from hpcevo.core.errors import InputError
from hpcevo.job.study import Study
from hpcevo.problems.grammars.compiler import compile_grammar


def page(name):
    return (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)\n```", page(name), re.DOTALL)


def test_the_grammars_and_parameters(tmp_path):
    waves, default = blocks("ge", "bnf")
    (tmp_path / "waves.bnf").write_text(waves)
    study = Study.load(tomllib.loads(blocks("ge", "toml")[0]), directory=tmp_path)
    assert "sin(" in study.runner().run(0, 0)["solution"]
    assert default == DEFAULT_GRAMMAR
    for field in dataclasses.fields(GeParameters):
        shown = field.default if isinstance(field.default, int | float) else ""
        assert f"| `{field.name}` | {shown}" in page("ge")


def test_the_refusals():
    refusals = re.findall(r"\| `(<e>.*?)` \| `(.*?)` \|", page("ge"))
    assert refusals
    for grammar, message in refusals:
        with pytest.raises(InputError, match=re.escape(message)):
            compile_grammar(grammar, ("x",))


def test_the_model():
    assert len(parse_model(blocks("culling", "text")[0]).predictor("nguyen-1").rules.rules) == 3


def test_the_papers_experiment(hpcevo, tmp_path):
    for line in blocks("chennupati", "sh")[0].split("\n"):
        arguments = shlex.split(line)[1:]
        done = hpcevo(*arguments, *(["--set", "seeds=12", "--workers", 1] if arguments[0] == "run" else []))
        if arguments[0] == "judge":
            assert re.findall(r"^(f\d): 12 held-out runs", done.stdout, re.MULTILINE) == [
                "f1",
                "f2",
                "f3",
                "f4",
            ]
    assert "culled" in set(load(tmp_path / "culled").runs.status)


def test_the_job_for_gpaes():
    assert len(Study.load(tomllib.loads(blocks("chennupati", "toml")[0])).manifest.cells) == 1
