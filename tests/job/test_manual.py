"""The examples of docs/jobs.md."""

import re
import shlex
import tomllib
from pathlib import Path

from hpcevo.job.study import Study

PAGE = (Path(__file__).parents[2] / "docs/jobs.md").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```\n\nThat is .*?(\d+) cells", PAGE, re.DOTALL)


def test_jobs_have_the_cells_that_the_page_says():
    assert len(EXAMPLES) == PAGE.count("```toml")
    for text, cells in EXAMPLES:
        assert len(Study.load(tomllib.loads(text)).manifest.cells) == int(cells)


def test_each_override_changes_the_job():
    job = tomllib.loads(EXAMPLES[-1][0])
    overrides = re.findall(r"\| `--set (.*?)`", PAGE)
    assert overrides
    for override in overrides:
        assert Study.load(job, shlex.split(override)).manifest.cells != Study.load(job).manifest.cells
