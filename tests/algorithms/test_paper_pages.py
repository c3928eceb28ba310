"""The examples and parameter tables of the pages on objectives, Tsoy, Mateeva and Langdon."""

import dataclasses
import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from hpcevo.job.study import Study
from tests.algorithms.runs import run


def blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page, name):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"hpcevo {name} ")]


def test_the_objectives_jobs_run(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "spring.py").write_text(*blocks("objectives.md", "python"))
    jobs = [tomllib.loads(text) for text in blocks("objectives.md", "toml")]
    built_in, spring = (run(Study.load(job, directory=tmp_path))[0] for job in jobs)
    assert len(json.loads(built_in["solution"])) == 30
    assert spring["violation"] == 0 < spring["best_fitness"] < 0.01


@pytest.mark.parametrize("page", ["tsoy.md", "mateeva.md", "langdon.md"])
def test_a_page_has_valid_jobs_and_lists_every_parameter(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices.csv").write_text("day,close\n" + "".join(f"{i},{i * i}\n" for i in range(30)))
    studies = [
        Study.load(words[1], [words[i + 1] for i, word in enumerate(words) if word == "--set"])
        for words in commands(page, "run")
    ]
    text = (Path(__file__).parents[2] / "docs" / page).read_text().partition("## Parameters")[2]
    algorithm = studies[0].algorithms[studies[0].job.algorithm].cls
    names = [field.name for field in dataclasses.fields(algorithm.Parameters)] + list(algorithm.columns)
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_length_commands_print_what_the_page_shows(hpcevo):
    table, listed = (hpcevo(*words).stdout for words in commands("langdon.md", "length"))
    assert table.split() == blocks("langdon.md", "text")[0].split()
    assert [row["model"] for row in json.loads(listed)] == ["bit-flip"]
