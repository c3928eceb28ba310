"""Run-time distributions, expected running times and fixed budgets, against iohinspector and by hand."""

import iohinspector
import numpy as np
import polars as pl
import pytest

from hpcevo.analysis.anytime import read_anytime
from hpcevo.analysis.reading import analyse_store
from hpcevo.analysis.traces import read_convergence
from hpcevo.store import Reader, piece
from tests.analysis.simulation import cell
from tests.analysis.traced import store_traces, trace

JOB = """
algorithm = "ga"
problems = [{ name = "onemax", dimensions = 40 }, { name = "sphere", dimensions = 2 }]
seeds = 9
trace = true
parameters = { population = 20, max_evaluations = 400, mutation_rate = 0.02 }
"""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_real_runs_agree_with_iohinspector_on_the_export(tmp_path, hpcevo):
    (tmp_path / "job.toml").write_text(JOB)
    hpcevo("run", "job.toml", "-o", "sweep", "--workers", 1)
    hpcevo("export", "sweep", "--format", "ioh")
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path / "sweep/ioh"))
    exported = manager.load(monotonic=False, include_meta_data=True)
    with Reader(tmp_path / "sweep") as reader:
        anytime, analysis = read_anytime(reader), analyse_store(reader)
        curves = read_convergence(reader, analysis, analysis.cells)
    assert [targets.optimum for targets in anytime.targets.values()] == [40, 0]
    for place, (problem, targets) in enumerate(anytime.targets.items()):
        data = exported.filter(pl.col("function_name") == problem)
        gaps = data.with_columns((pl.col("raw_y") - targets.optimum).abs().clip(1e-12))
        times = anytime.running_times([place])
        assert ((times.successes > 0) & (times.successes < 9)).any()
        # The export starts each run at the worst value, which iohinspector would take for a hit.
        gaps = gaps.with_columns(raw_y=pl.when(pl.col("evaluations") == 1).then(1e9).otherwise("raw_y"))
        gaps = gaps.select("data_id", "algorithm_name", "evaluations", "raw_y")
        gaps = gaps.unique(["data_id", "raw_y"], keep="first", maintain_order=True)
        # It takes 50 targets, which are COCO's but for the easiest.
        theirs = iohinspector.metrics.aggregate_running_time(gaps, f_min=1e-8, f_max=10**1.8, eval_max=400)
        theirs = theirs.sort_values("raw_y", ascending=False)
        assert times.successes[1:].tolist() == theirs["success_count"].tolist()
        assert times.expected[1:] == pytest.approx(theirs["ERT"].to_numpy())
        # Its distribution has infinitely many targets, and so is within one of ours.
        theirs = iohinspector.metrics.get_data_ecdf(
            gaps, f_min=1e-8, f_max=1e2, eval_values=anytime.steps.astype(int)
        )
        assert anytime.distribution([place]) == pytest.approx(theirs["eaf"].to_numpy(), abs=1 / 51)
        budgets = curves[place].evaluations.astype(int)
        aligned = iohinspector.align_data(
            data.cast({"evaluations": pl.Int64}), budgets, maximization=targets.maximize, silence_warning=True
        )
        medians = aligned.group_by("evaluations").agg(pl.col("raw_y").median()).sort("evaluations")
        assert curves[place].quartiles[1] == pytest.approx(medians["raw_y"].to_numpy())


def test_failures_cost_the_budget_and_runs_beyond_a_gap_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(piece, "BLOCK_BYTES", 100)
    quick = trace([1], [0.0], status="solved")
    mixed = {0: trace([10, 40], [1.0, 0.0], status="solved"), 1: trace([20], [1.0], 100), 2: {}, 4: quick}
    cells = [cell(seeds=5), cell({"init": "g"}, 5), cell({"init": "h"}, 5)]
    with Reader(store_traces(tmp_path, cells, [mixed, [quick], [{}]])) as reader:
        anytime = read_anytime(reader)
    times = anytime.running_times([0])
    assert (times.runs, times.successes.tolist()) == (3, [2] * 11 + [1] * 40)
    assert times.expected == pytest.approx([(10 + 20 + 100) / 2] * 11 + [40 + 100 + 100] * 40)
    pairs = np.select([anytime.steps >= 40, anytime.steps >= 20, anytime.steps >= 10], [62, 22, 11])
    assert anytime.distribution([0]) == pytest.approx(pairs / 153)
    assert anytime.distribution([0, 1]) == pytest.approx((pairs / 153 + 1) / 2)
    assert np.isinf(anytime.running_times([2]).expected).all()


def test_failed_runs_are_the_worst_at_a_fixed_budget(tmp_path):
    records = [{}, trace([1], [1.0], 2), trace([1], [2.0], 2), {}, trace([1], [3.0], 2)]
    with Reader(store_traces(tmp_path, [cell(seeds=5)], [records])) as reader:
        analysis = analyse_store(reader)
        (curve,) = read_convergence(reader, analysis, analysis.cells).values()
    assert curve.quartiles[:, -1].tolist() == [2, 3, np.inf]
