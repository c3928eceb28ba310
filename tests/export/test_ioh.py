"""The export is checked by what iohinspector makes of it."""

import iohinspector
import numpy as np
import pytest

from hpcevo.core.errors import InputError
from hpcevo.export.destination import new_directory
from hpcevo.export.ioh import FILES, write_ioh
from hpcevo.store import Reader, Writer, piece
from tests.store.sweeps import block, manifest, record, run

JOB = """
algorithm = "ga"
problems = ["onemax", { name = "rastrigin", dimensions = 3, label = "../odd.dat 'name'" }]
seeds = 3
trace = true
generators = { vary = ["minstd"], slots = ["mutation"] }
parameters = { max_evaluations = 1000 }
sweep = { population = [40, 50] }
"""


def load(directory):
    manager = iohinspector.DataManager()
    manager.add_folder(str(directory))
    return manager


def export(directory, destination):
    with Reader(directory) as reader, new_directory(destination, FILES) as folder:
        write_ioh(reader, folder)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_improvement_of_real_runs_arrives(tmp_path, hpcevo):
    (tmp_path / "job.toml").write_text(JOB)
    hpcevo("run", "job.toml", "-o", "sweep", "--workers", 1)
    hpcevo("export", "sweep", "--format", "IOH")
    manager = load(tmp_path / "sweep/ioh")
    assert {(one.function.id, one.function.maximization) for one in manager.data_sets} == {
        (1, True),
        (2, False),
    }
    data = manager.load(monotonic=False, include_meta_data=True)
    assert len(manager.overview) == data["data_id"].n_unique() == 24
    with Reader(tmp_path / "sweep") as reader:
        for index, cell in enumerate(reader.manifest.cells):
            name = f"ga {cell.slot}={cell.generator} population={cell.parameters['population']}"
            for seed in range(3):
                stored = reader.record(index, seed)
                rows = data.filter(algorithm_name=name, function_name=cell.problem, run_id=seed + 1).sort(
                    "evaluations"
                )
                points = dict(zip(stored["trace_evaluations"], stored["trace_best"], strict=True))
                points[stored["evaluations"]] = stored["trace_best"][-1]
                assert rows.select("evaluations", "raw_y").rows()[1:] == list(points.items())
                assert rows.select("evals", "best_y").row(0) == (
                    stored["evaluations"],
                    stored["trace_best"][-1],
                )
                assert rows["dimension"][0] == (32 if cell.problem == "onemax" else 3)
    rastrigin = data.filter(function_id=2)
    assert set(rastrigin.filter(evaluations=1)["raw_y"]) == {rastrigin["raw_y"].max()}
    assert np.isfinite(iohinspector.metrics.aggregate_running_time(rastrigin)["ERT"]).any()


def test_final_results_alone_and_no_failed_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(piece, "BLOCK_BYTES", 5000)
    job = manifest()
    runs = block(job, 0, range(1, 6))
    runs["best_fitness"][-1] = np.inf
    with Writer(tmp_path / "sweep", job) as writer:
        writer.add(runs)
        writer.add(block(job, 0, [0], failing="no"))
        writer.add(block(job, 1, [0], failing="no"))
    export(tmp_path / "sweep", tmp_path / "ioh")
    records = [record(job.cells[0], seed) for seed in range(1, 6)]
    values = [one["best_fitness"] for one in records[:-1]]
    expected = list(zip([one["evaluations"] for one in records], [*values, max(values)], strict=True))
    manager = load(tmp_path / "ioh")
    assert manager.overview.select("evals", "best_y").rows() == expected
    assert manager.load(monotonic=False).select("evaluations", "raw_y").rows()[1::2] == expected


def test_it_replaces_an_earlier_export_and_nothing_else(tmp_path):
    run(tmp_path / "large", manifest())
    run(tmp_path / "small", manifest(vary=()))
    for name in ("large", "small"):
        export(tmp_path / name, tmp_path / "ioh")
    assert len(load(tmp_path / "ioh").overview) == 6
    (tmp_path / "ioh/notes.txt").touch()
    for taken in ("ioh", "large"):
        with pytest.raises(InputError, match="holds something other than an earlier export"):
            export(tmp_path / "small", tmp_path / taken)
