"""Runs the examples of docs/own-algorithm.md from the page."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
from pandas.testing import assert_frame_equal

from hpcevo import Algorithm, load
from hpcevo.algorithms import BUILT_IN, describe_algorithm
from hpcevo.core.files import JobFiles

PAGE = (Path(__file__).parents[1] / "docs/own-algorithm.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def example(tmp_path):
    (tmp_path / "scipy_de.py").write_text(blocks("python")[0])
    (tmp_path / "de.toml").write_text(blocks("toml")[0])


def results(directory):
    return load(directory).runs.drop(columns="cpu_seconds")


@pytest.mark.mpi
def test_the_example_runs_resumes_under_mpi_and_reports(hpcevo, tmp_path):
    said = []
    for words in map(shlex.split, blocks("sh")[0].splitlines()):
        start = words.index("hpcevo")
        said.append(hpcevo(*words[start + 1 :], launcher=words[:start]).stderr)
    assert "Finished 60 runs" in said[0] and "Finished 12 runs" in said[1]
    assert "rand1bin" in (tmp_path / "results/de/report.html").read_text()
    runs = results(tmp_path / "results/de")
    assert len(runs) == 72 and set(runs.status) <= {"solved", "limit"}
    assert runs.best_fitness.median() < 5  # a random point scores about 55
    assert runs.solution.nunique() == 72 and (runs.draws_search > runs.evaluations).all()
    hpcevo("run", "de.toml", "-o", "alone", "--workers", 1, "--set", "first_seed=10", "--set", "seeds=2")
    assert_frame_equal(results(tmp_path / "alone"), runs[runs.seed >= 10].reset_index(drop=True))


def test_an_entry_point_gives_it_a_short_name(hpcevo, tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    (tmp_path / "scipy_de.py").rename(package / "scipy_de.py")
    (package / "pyproject.toml").write_text(blocks("toml")[1])
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, package], check=True)
    path = {"PYTHONPATH": str(tmp_path / "site")}
    hpcevo("run", "de.toml", "--set", "algorithm=SciPy-DE", "--set", "seeds=1", env=path)
    assert len(results(tmp_path / "results/de")) == 6
    assert "scipy-de" in hpcevo("list", env=path).stdout


def test_python_can_pass_the_class(tmp_path):
    (tmp_path / "script.py").write_text(blocks("python")[1])
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    assert 0 <= float(done.stdout.split()[-1]) < 1e-6


def test_an_edit_is_never_mixed_with_stored_runs_unless_declared_harmless(hpcevo, tmp_path):
    module, small = tmp_path / "scipy_de.py", ("run", "de.toml", "--set", "parameters.maxiter=2", "--set")
    hpcevo(*small, "seeds=1")
    module.write_text(f"# A comment changes nothing.\n{module.read_text()}")
    hpcevo(*small, "seeds=1")
    module.write_text(module.read_text().replace("tol=0", "tol=0.0"))
    declaration = re.search("`(revision = .*)`", hpcevo(*small, "seeds=2", status=2).stderr)[1]
    module.write_text(module.read_text().replace("    slots =", f"    {declaration}\n    slots ="))
    assert "Finished 6 runs" in hpcevo(*small, "seeds=2").stderr


def test_a_class_without_a_module_has_a_revision_from_its_methods():
    def defined(step):
        class Local(Algorithm):
            name, slots = "local", ("a",)

            def run(self, streams, observer):
                return step

        return describe_algorithm(Local, "", JobFiles(Path())).revision

    assert defined(1) == defined(1) != defined(2)


@pytest.mark.parametrize("reference", BUILT_IN.values())
def test_built_in_algorithms_declare_their_revision(reference):
    assert "revision" in vars(resolve_name(reference))
