import re

import numpy as np
import pytest

from hpcevo.cluster.estimate import Cost, estimate_cost, suggest
from hpcevo.cluster.pilot import PilotRun
from hpcevo.cluster.profile import read_profile

DONE = {"status": "limit"}


def facts(done):
    return {line[:12].strip(): line[12:] for line in done.stdout.split("\n\n")[0].splitlines()}


def test_a_plan_counts_runs_predicts_disk_and_suggests_a_valid_profile(hpcevo, gate, tmp_path):
    job = ("job.toml", "--set", "seeds=1000", "--set", "generators.vary=minstd,mt19937")
    done = hpcevo("plan", *job)
    assert facts(done)["Runs"] == "3,000 (3 cells × 1,000 seeds)"
    assert not (tmp_path / "results").exists()
    (tmp_path / "suggested.toml").write_text(done.stdout.split("\n\n")[1])
    assert read_profile(tmp_path / "suggested.toml").nodes == 1
    hpcevo("run", *job, "-o", "out")
    kilobytes = float(re.fullmatch(r"about (\S+) kB", facts(done)["Disk"])[1])
    assert kilobytes == pytest.approx((tmp_path / "out/results.h5").stat().st_size / 1000, rel=0.15)
    more = hpcevo("plan", *job, "--set", "seeds=1010", "-o", "out")
    assert facts(more)["Runs"].endswith("30 are still to do")
    assert facts(more)["Pilot"].startswith("30 runs of 3 cells")


def test_a_run_that_outlasts_the_pilot_gives_a_lower_bound(hpcevo, gate):
    gate.open(0)
    assert facts(hpcevo("plan", "job.toml", "--pilot", "0.5s"))["Core-hours"].startswith("at least")


def test_failed_pilot_runs_are_reported(hpcevo, gate):
    done = hpcevo("plan", "job.toml", "--set", "parameters.fail_from=38", status=1)
    assert "2 of the pilot's runs failed; the first with RuntimeError: as asked" in done.stderr


def test_cells_weigh_by_their_runs_and_unsampled_ones_count_as_typical():
    samples = [PilotRun(0, 1, DONE)] * 8 + [PilotRun(1, 3, DONE)]
    assert estimate_cost(samples, [10, 100, 1000]).seconds == 10 * 1 + 100 * 3 + 1000 * 2


@pytest.mark.parametrize("per_cell", [1, 20])
def test_two_standard_errors_usually_cover_the_true_cost(per_cell):
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(100):
        times = random.exponential(np.linspace(1, 10, 50)[:, None], (50, 500))
        samples = [PilotRun(cell, t, DONE) for cell in range(50) for t in times[cell, :per_cell].tolist()]
        cost = estimate_cost(samples, [500] * 50)
        covered += abs(cost.seconds - times.sum()) < 2 * cost.error
    assert covered >= 88


def test_allocations_follow_the_work():
    def fit(hours, runs, longest=1):
        found = suggest(Cost(hours * 3600, 0, longest), runs, 10**8, node_cores=64)
        return found.nodes, found.tasks_per_node, found.cpus_per_task, found.minutes

    assert fit(20, 10**5) == (1, 1, 20, 100)
    assert fit(256, 10**5) == (4, 4, 16, 100)
    assert fit(10**6, 10**7) == (64, 4, 16, 250)
    assert fit(300, 100, longest=3 * 3600) == (1, 1, 10, 730)
