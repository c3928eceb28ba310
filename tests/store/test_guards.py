import shutil
from dataclasses import replace

import h5py
import pytest

from hpcevo.core.errors import InputError
from hpcevo.core.manifest import AlgorithmInfo, GeneratorInfo, ProblemInfo
from hpcevo.core.record import TRACE_COLUMNS, Column
from hpcevo.store import Reader, Writer, check, frames
from tests.store.sweeps import COLUMNS, contents, every_run, manifest, run, stored

JOB = manifest()


def refused(directory, job):
    """The message with which both the writer and the check refuse, having touched nothing."""
    before, messages = contents(directory), set()
    for attempt in (Writer, check):
        with pytest.raises(InputError) as caught:
            attempt(directory, job)
        messages.add(str(caught.value))
    assert contents(directory) == before
    (message,) = messages
    return message


def with_generator(info):
    return replace(JOB, generators=JOB.generators | {"minstd": info})


CHANGES = {
    "parameters.population is 10 there, and 20 in this job": manifest(population=20),
    "parameters.population is 10 there, and 30": manifest(population=30, problems=["another"]),
    "parameters.population is 10 there, and 40": manifest(population=40, sweep={"rate": [0.1, 0.2]}),
    "parameters.elite is none there, and true": manifest(elite=True),
    'the algorithm is "toy" there, and "ga"': replace(
        JOB, algorithms={"ga": AlgorithmInfo("ga", 1, "ga", [])}, cells=[]
    ),
    "revision of toy is 1 there, and 2": replace(JOB, algorithms={"toy": replace(JOB.algorithm, revision=2)}),
    'its data in p.csv is "hash-p" there, and "edited"': replace(
        JOB, problems={"p": ProblemInfo("edited", False, {"name": "p", "data": "p.csv"}, {})}
    ),
    "'minstd': stride is none there, and 3": with_generator(GeneratorInfo("minstd", 1, {"stride": 3}, True)),
    "'minstd': revision is 1 there, and 2": with_generator(GeneratorInfo("minstd", 2, {}, True)),
    'baseline is "rand" there, and "minstd"': replace(JOB, baseline="minstd"),
    'seeding is "all" there, and "varied"': replace(JOB, seeding="varied"),
    "trace is false there, and true": replace(JOB, columns=COLUMNS | TRACE_COLUMNS),
    "the column depth is none there": replace(
        JOB,
        columns=COLUMNS | {"depth": Column()},
        algorithms={"toy": replace(JOB.algorithm, columns=[*COLUMNS, "depth"])},
    ),
    'cull model\'s hash is none there, and "abc"': replace(JOB, cull="abc"),
    "cannot have a column named 'seed'": replace(JOB, columns=COLUMNS | {"seed": Column()}),
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_change_is_refused_with_both_values(tmp_path, message):
    run(tmp_path, JOB, batch=6)
    assert message in refused(tmp_path, CHANGES[message])


EXTENSIONS = {
    "more seeds": (manifest(seeds=8), 4),
    "later seeds": (manifest(first_seed=10), 12),
    "fewer seeds": (manifest(seeds=2), 0),
    "a generator before the others": (manifest(vary=("sfc64", "minstd")), 6),
    "fewer generators": (manifest(vary=()), 0),
    "another problem": (manifest(problems=("q",)), 12),
    "a new axis": (manifest(sweep={"population": [5, 10]}), 12),
    "a new axis without the old value": (manifest(sweep={"population": [5]}), 12),
    "another measure": (replace(JOB, measure="best_fitness", margin=0.1), 0),
}


@pytest.mark.parametrize("how", EXTENSIONS)
def test_an_extension_reuses_finished_runs_and_deletes_none(tmp_path, how):
    job, new_runs = EXTENSIONS[how]
    run(tmp_path, JOB, batch=6)
    assert check(tmp_path, job).finished == len(every_run(job)) - new_runs
    assert run(tmp_path, job, batch=6) == new_runs
    assert len(runs := stored(tmp_path)) == 12 + new_runs
    assert set(runs) >= set(every_run(JOB))
    with Reader(tmp_path) as reader:
        assert (reader.manifest.axes, reader.manifest.measure) == (job.axes, job.measure)
    assert run(tmp_path, JOB) == 0


def test_axes_grow_and_stay_columns(tmp_path):
    run(tmp_path, manifest(vary=(), sweep={"population": [5, 10]}))
    assert run(tmp_path, manifest(vary=(), sweep={"population": [10, 20]})) == 6
    assert run(tmp_path, manifest(vary=(), population=5)) == 0
    with Reader(tmp_path) as reader:
        assert reader.labels["population"].tolist() == [5, 10, 20]


def test_a_default_may_follow_from_an_axis_or_a_problem(tmp_path):
    def derived(job):
        rates = [{"rate": len(cell.problem) / cell.parameters["population"]} for cell in job.cells]
        return replace(
            job,
            cells=[replace(c, parameters=c.parameters | r) for c, r in zip(job.cells, rates, strict=True)],
        )

    run(tmp_path, derived(JOB))
    assert check(tmp_path, derived(manifest(sweep={"population": [10, 20]}))).finished == 12
    assert check(tmp_path, derived(manifest(problems=["longer"]))).finished == 0


def test_a_new_label_renames_the_stored_runs(tmp_path):
    run(tmp_path, manifest(sweep={"population": [5, 10]}))
    cells = [replace(cell, problem="P") for cell in JOB.cells]
    cells[1] = replace(cells[1], generator="lcg", generators={"search": "lcg"})
    generators = {"rand": JOB.generators["rand"], "lcg": JOB.generators["minstd"]}
    assert (
        run(tmp_path, replace(JOB, cells=cells, problems={"P": JOB.problems["p"]}, generators=generators))
        == 0
    )
    with h5py.File(tmp_path / "results.h5") as file:
        assert set(file["runs/problem"]) == {b"P"}
        assert set(file["runs/generator"]) == {b"rand", b"lcg"}


@pytest.mark.parametrize("name", ["thesis.tex", "results.h5", "shards/00000001.h5"])
def test_a_directory_that_holds_something_else_is_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    with h5py.File(tmp_path / name, "w") as file:
        file["weights"] = [1, 2]
    assert name.split("/")[0] in refused(tmp_path, JOB)


def test_a_file_is_no_directory(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "is a file" in refused(tmp_path / "notes", JOB)


def test_a_submission_and_hidden_files_leave_a_directory_vacant(tmp_path):
    (tmp_path / "slurm").mkdir()
    (tmp_path / ".gitkeep").touch()
    assert run(tmp_path, JOB) == 12


@pytest.mark.parametrize("sealed", [True, False])
def test_a_newer_format_is_refused(tmp_path, monkeypatch, sealed):
    with monkeypatch.context() as patch:
        patch.setattr(frames, "FORMAT", 3 if sealed else 2)
        patch.setattr("hpcevo.store.contents.FORMAT", 3)
        run(tmp_path, JOB)
    if not sealed:
        with h5py.File(tmp_path / "results.h5", "a") as file:
            file.attrs["format_version"] = 3
    assert "has format 3, and this hpcevo reads formats up to 2" in refused(tmp_path, JOB)


def test_files_copied_in_from_another_sweep_are_refused(tmp_path):
    run(tmp_path / "a", JOB, gather=False)
    run(tmp_path / "b", manifest(population=20))
    shutil.copy(tmp_path / "b/results.h5", tmp_path / "a")
    assert "belong to different sweeps" in refused(tmp_path / "a", JOB)


def test_a_shard_from_a_copy_that_went_its_own_way_is_refused(tmp_path):
    run(tmp_path / "a", JOB)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    run(tmp_path / "a", manifest(vary=("one",)), gather=False, batch=6)
    run(tmp_path / "b", manifest(vary=("other",)), gather=False)
    shutil.copy(max((tmp_path / "b/shards").iterdir()), tmp_path / "a/shards")
    assert "belong to different sweeps" in refused(tmp_path / "a", JOB)
