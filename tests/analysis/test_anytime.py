import numpy as np
import pytest

from hpcevo.analysis.anytime import run_areas
from hpcevo.analysis.anytime_targets import read_targets
from hpcevo.core.errors import InputError
from hpcevo.store import Reader, piece
from tests.analysis.simulation import cell, manifest_of, runs, store
from tests.analysis.traced import descent, store_traces, trace

TWO_CELLS = [cell(seeds=6), cell({"init": "other"}, seeds=6)]


def areas_of(directory, cells, by_cell, **fields):
    with Reader(store_traces(directory, cells, by_cell, **fields)) as reader:
        return run_areas(reader)


def naive_area(record, sign, optimum, budget):
    """Adds up the run-time distribution evaluation by evaluation."""
    area = 0.0
    for spent in range(1, budget + 1):
        gaps = sign * (record["trace_best"][record["trace_evaluations"] <= spent] - optimum)
        share = np.mean(gaps.min(initial=np.inf) <= np.logspace(2, -8, 51))
        area += share * np.log((spent + 1) / spent)
    return area / np.log(budget + 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_areas_agree_with_a_naive_twin_across_blocks_and_problems(tmp_path, monkeypatch, sign):
    monkeypatch.setattr(piece, "BLOCK_BYTES", 1000)
    rng = np.random.default_rng(0)
    cells = [*TWO_CELLS, cell(seeds=6, problem="q")]
    by_cell = [[descent(rng, 1, sign, 7.0, end) for _ in range(6)] for end in (50, 90, 30)]
    expected = [
        naive_area(record, sign, 7.0, budget)
        for records, budget in zip(by_cell, (90, 90, 30), strict=True)
        for record in records
    ]
    assert areas_of(tmp_path, cells, by_cell, optimum=7.0, maximize=sign < 0) == pytest.approx(expected)


def test_areas_run_from_a_failure_to_a_solution_at_once(tmp_path):
    untraced = trace([9], [1e-8]) | {name: np.empty(0, int) for name in ("trace_evaluations", "trace_best")}
    records = [{}, trace([1], [0.0]), trace([1], [np.nan], 99), trace([1], [-np.inf]), untraced, {}]
    assert areas_of(tmp_path, [cell(seeds=6)], [records]) == pytest.approx(
        [0, 1, 0, 0, 1 - np.log(9) / np.log(100), 0]
    )


def test_a_problem_with_only_failures_or_no_runs_has_no_area(tmp_path):
    cells = [cell(seeds=2), cell(problem="q")]
    assert areas_of(tmp_path, cells, [[{}, {}], []], optimum=None).tolist() == [0, 0]


def test_targets_from_the_data_need_no_scale_and_no_direction(tmp_path):
    rng = np.random.default_rng(1)
    by_cell = [[descent(rng, rate) for _ in range(6)] for rate in (0.3, 1)]
    turned = [
        [trace(one["trace_evaluations"], 5 - np.log(one["trace_best"]), 1000) for one in records]
        for records in by_cell
    ]
    areas = areas_of(tmp_path / "a", TWO_CELLS, by_cell, optimum=None)
    assert areas[6:].mean() > areas[:6].mean() > 0
    assert areas_of(tmp_path / "b", TWO_CELLS, turned, optimum=None, maximize=True) == pytest.approx(areas)
    assert areas_of(tmp_path / "c", TWO_CELLS, by_cell[::-1], optimum=None) == pytest.approx(
        np.roll(areas, 6)
    )


def test_overshoot_at_the_stop_earns_nothing(tmp_path):
    records = [trace([1, 10], [5.0, last], status="solved") for last in (1e-9, 1e-30)]
    first, second = areas_of(tmp_path, [cell(seeds=2)], [records], optimum=None)
    assert first == second > 0


def test_runs_that_stay_far_from_the_optimum_are_still_told_apart(tmp_path):
    records = [trace([1, 10], [1e9, last], 100) for last in (1e4, 1e6)]
    first, second = areas_of(tmp_path, [cell(seeds=2)], [records])
    assert first > second > 0


def test_runs_beyond_a_gap_set_neither_targets_nor_budget(tmp_path):
    records = {0: trace([1, 10], [9.0, 4.0]), 2: trace([1, 500], [99.0, 1.0])}
    with Reader(store_traces(tmp_path, [cell(seeds=3)], [records], optimum=None)) as reader:
        (targets,), counted = read_targets(reader)
        assert run_areas(reader)[1] == 0
    assert (targets.budget, set(targets.fitness), counted.tolist()) == (10, {9, 4}, [True, False])


def test_a_sweep_without_traces_names_the_cure(tmp_path):
    store(tmp_path, manifest_of([cell(seeds=2)]), [runs([1, 2])])
    with Reader(tmp_path) as reader, pytest.raises(InputError, match="trace = true"):
        run_areas(reader)
