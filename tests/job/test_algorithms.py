"""Jobs with several algorithms, and algorithms that gain a parameter."""

import pandas as pd
import pytest

import hpcevo as api
from hpcevo.core.factors import Factor
from hpcevo.job.study import Study

MODULE = """
from dataclasses import dataclass
from hpcevo import Algorithm, Column, Outcome

class Walk(Algorithm):
    name, slots, revision = "walk", ("step",), 1
    columns = {"path": Column("float64", ragged=True)}

    @dataclass(frozen=True)
    class Parameters:
        population: int = 3
        length: int = 2
        # new

    def run(self, streams, observer):
        path = streams["step"].random(self.parameters.length)
        return Outcome(False, 1, self.parameters.population, path.sum(), extra={"path": path})
"""
JOB = """
algorithms = ["mine:Walk", "deps", { name = "deps", label = "small", population = 4 }]
problems = [{ name = "sphere", dimensions = 2 }]
seeds = 3
parameters = { max_generations = 2 }
sweep = { population = [4, 6], length = [1, 2] }
generators = { vary = ["minstd"], slots = ["step"] }
"""
RUN = ("run", "job.toml", "-o", "out")


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "job.toml").write_text(JOB)


def test_each_algorithm_gets_the_parameters_and_slots_that_it_has(tmp_path):
    manifest = Study.load(tmp_path / "job.toml").manifest
    assert [cell.algorithm for cell in manifest.cells] == ["walk"] * 8 + ["deps"] * 2 + ["small"]
    assert len({cell.key for cell in manifest.cells}) == 11
    walk, deps, small = (manifest.levels(manifest.cells[index]) for index in (7, 9, 10))
    population, length = Factor("parameter", "population"), Factor("parameter", "length")
    assert (walk[population], walk[length], walk[Factor("generator", "step")]) == (6, 2, "minstd")
    assert deps[population] == 6 and length not in deps and population not in small
    assert manifest.cells[10].parameters["population"] == 4
    assert manifest.cells[10].parameters["max_generations"] == 2


def test_runs_equal_those_of_each_algorithm_alone_and_can_be_replayed_and_exported(hpcevo, tmp_path):
    hpcevo(*RUN)
    alone = ("algorithm=deps", "sweep={population=[4,6]}", "generators={}")
    hpcevo(*RUN[:-1], "alone", *(word for change in alone for word in ("--set", change)))
    results = api.load(tmp_path / "out")
    joint, single = results.runs, api.load(tmp_path / "alone").runs
    assert "algorithm" not in single and list(joint)[:2] == ["algorithm", "problem"]
    shared = single.columns.drop(["cpu_seconds", "cell"])
    pd.testing.assert_frame_equal(
        joint[joint.algorithm == "deps"][shared].reset_index(drop=True), single[shared]
    )
    assert joint.length.isna().tolist() == (joint.algorithm != "walk").tolist()
    assert list(map(len, results.arrays("path"))) == joint.length.fillna(0).tolist()
    assert "identical" in hpcevo("replay", "out", "--algorithm", "small").stderr
    assert "--algorithm" in hpcevo("replay", "out", status=2).stderr
    assert len(hpcevo("export", "out").stdout.splitlines()) == 1 + 33
    assert "one algorithm" in hpcevo("train", "out", "-o", "model.txt", status=2).stderr


def test_a_sweep_of_one_algorithm_can_gain_others_and_new_labels(hpcevo, tmp_path):
    (tmp_path / "job.toml").write_text('algorithm = "mine:Walk"\nproblems = ["sphere"]\nseeds = 2')
    hpcevo(*RUN)
    assert 'the algorithm is "walk" there' in hpcevo(*RUN, "--set", "algorithm=ga", status=2).stderr
    both = "algorithms=[{name='mine:Walk', label=first}, {name=ga, max_generations=2}]"
    assert "2 runs to do" in hpcevo(*RUN, "--set", both).stderr
    assert api.load(tmp_path / "out").runs.algorithm.tolist() == ["first", "first", "ga", "ga"]
    refusal = hpcevo("run", "out", "--set", "algorithms.ga.max_generations=3", status=2).stderr
    assert "ga: its own max_generations is 2 there, and 3" in refusal


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("parameters.lenght=3", "did you mean 'length'"),
        ("generators.slots=stepp", "did you mean 'step'"),
        ("generators.combinations=[{step=minstd, init=minstd}]", "no algorithm has all of the slots"),
        ("algorithms=[deps, {name=deps, population=9}]", "two algorithms have the label 'deps'"),
        ("algorithms=[deps, gpaes]", "cannot share a job"),
        ("algorithms=[]", "the list is empty"),
        ("algorithm=[deps, ga]", "goes under `algorithms`"),
        ("algorithms.small.size=3", "algorithms: small: .*'size'"),
        ("algorithms=[{name='mine:Walk', length=1}, deps]", "length: every algorithm that has it sets it"),
        ("measure=generation", "measure: unknown measure 'generation'; did you mean 'generations'"),
        ("sweep.length=[1.5]", "walk: sweep: length"),
    ],
)
def test_a_mistake_is_named(tmp_path, change, message):
    with pytest.raises(api.InputError, match=message):
        Study.load(tmp_path / "job.toml", [change])


def test_a_new_parameter_at_its_default_blocks_no_resume(hpcevo, tmp_path):
    (tmp_path / "job.toml").write_text('algorithm = "mine:Walk"\nproblems = ["sphere"]\nseeds = 2')
    hpcevo(*RUN, "--set", "sweep.length=1,2")
    (tmp_path / "mine.py").write_text(MODULE.replace("# new", "noise: float = 0.0"))
    assert (
        "noise is none there, and 0.5"
        in hpcevo("run", "out", "--set", "parameters.noise=0.5", status=2).stderr
    )
    assert "1 run to do" in hpcevo(*RUN, "--set", "sweep.length=[1]", "--set", "seeds=3").stderr
    assert "3 runs to do" in hpcevo("run", "out", "--set", "sweep.noise=0,0.5").stderr
    table = api.load(tmp_path / "out").runs.groupby(["length", "noise"]).size().to_dict()
    assert table == {(1, 0): 3, (1, 0.5): 3, (2, 0): 2}
    assert "identical" in hpcevo("replay", "out", "--where", "length=2").stderr
