"""The manual's links lead somewhere, and the jobs that it shows are valid."""

import re
import tomllib
from pathlib import Path

import pytest

from hpcevo.job import bundled_jobs
from hpcevo.job.study import Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize(
    ("page", "cells"), [("README.md", 10), ("docs/generators.md", 4), ("docs/gpaes.md", 1)]
)
def test_job_examples(page, cells):
    (text,) = re.findall("```toml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert len(Study.load(tomllib.loads(text)).manifest.cells) == cells


def test_the_papers_jobs_have_their_cells():
    cells = {name: len(Study.load(name).manifest.cells) for name in bundled_jobs() if "brandejsky" in name}
    assert cells == {
        "brandejsky-slots": 3 * 57,
        "brandejsky-superposition": 3 * 8,
        "brandejsky-mappings": 2 * 52,
    }
