"""The promised error rates, on simulated studies with geometric, capped and paired run lengths."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from hpcevo.analysis import paired, power
from hpcevo.analysis.looks import anytime_p
from tests.analysis.simulation import FAILED, LIMIT, SOLVED, analysed, cell, manifest_of, paired_lengths, runs

STUDIES = 1000
MEAN = 64
CHANGES = [
    {},
    {"init": "a"},
    {"init": "b"},
    {"mutation": "a"},
    {"mutation": "b"},
    {"init": "a", "mutation": "b"},
]


def simulate(seeds, cap, studies=STUDIES, changes=CHANGES):
    """The share of studies with a false finding, and the coverage of our intervals and of Student's."""
    rng = np.random.default_rng([seeds, cap])
    manifest = manifest_of([cell(change, seeds) for change in changes])
    truth = MEAN * (1 - (1 - 1 / MEAN) ** cap)
    quantile = stats.t.ppf(0.975, seeds - 1)
    false, ours, plain = [], [], []
    for _ in range(studies):
        lengths = paired_lengths(rng, [MEAN] * len(changes), seeds)
        analysis = analysed(manifest, [runs(each, cap) for each in lengths])
        false.append(any(test.verdict in ("better", "worse") for test in analysis.tests))
        for summary in (result.summary for result in analysis.cells):
            ours.append(summary.mean.low <= truth <= summary.mean.high)
            plain.append(abs(summary.mean.value - truth) <= quantile * summary.standard_error)
    return np.mean(false), np.mean(ours), np.mean(plain)


@pytest.mark.parametrize(("seeds", "cap"), [(30, 2000), (30, 200), (2000, 200)])
def test_false_findings_and_coverage(seeds, cap):
    false, ours, plain = simulate(seeds, cap)
    assert false <= 0.06
    assert 0.93 <= ours <= 0.97
    if cap == 2000:
        assert plain < 0.935 < ours


def test_choosing_the_test_by_the_data_adds_no_false_findings():
    # Half the runs are censored, so chance decides between means and success rates.
    assert simulate(60, 44)[0] <= 0.06


def p_equivalences(rng, means, seeds):
    return paired.p_ratio_within(
        *np.stack([paired_lengths(rng, means, seeds) for _ in range(STUDIES)], 1), 0.15
    )


@pytest.mark.parametrize("ratio", [0.85, 1.15])
def test_an_effect_at_the_margin_is_seldom_equivalent(ratio):
    rng = np.random.default_rng(3)
    assert 0.03 <= np.mean(p_equivalences(rng, [MEAN * ratio, MEAN], 600) <= 0.05) <= 0.07


def test_the_seeds_needed_give_the_promised_power():
    rng = np.random.default_rng(4)
    spreads = power.ratio_spreads(*paired_lengths(rng, [MEAN, MEAN], 50_000), 0.15)
    (seeds,) = power.seeds_needed(spreads[None], 0.15, 0.05 / 20)
    p = anytime_p(2 * p_equivalences(rng, [MEAN, MEAN], int(seeds)), seeds)
    assert 0.76 <= np.mean(p <= 0.05 / 20) <= 0.84


@pytest.mark.parametrize("seeds", [30, 500])
def test_effects_that_multiply_seldom_seem_to_interact(seeds):
    rng = np.random.default_rng(5)
    samples = np.array([paired_lengths(rng, [30, 60, 10, 20], seeds) for _ in range(STUDIES)])
    assert (
        0.03 <= np.mean(paired.product_test([1, -1, -1, 1] @ paired.linear_logs(samples)).p <= 0.05) <= 0.07
    )


def simulate_factors(measure, seeds, studies):
    """The share of reports with any finding, where four factors vary and none has an effect."""
    rng = np.random.default_rng(6)
    grid = list(product("ab", "pq", (1, 2), ({}, {"init": "x"})))
    cells = [cell(change, seeds, p, parameters={"size": size}, algorithm=a) for a, p, size, change in grid]
    manifest = manifest_of(cells, ["q"], measure=measure)
    false = []
    for _ in range(studies):
        # Long tails, ties, censoring, failures, and luck that the cells of a seed share.
        lengths = paired_lengths(rng, [{"p": 5, "q": MEAN}[each.problem] for each in cells], seeds)
        status = np.where(rng.random(lengths.shape) < 0.02, FAILED, np.where(lengths <= 120, SOLVED, LIMIT))
        by_cell = [runs(n, 120, status=s, best_fitness=n**3) for n, s in zip(lengths, status, strict=True)]
        false.append(any(test.differs or test.depends_on for test in analysed(manifest, by_cell).tests))
    return np.mean(false)


@pytest.mark.parametrize("measure", ["dominance", "best_fitness"])
def test_a_report_on_many_factors_seldom_has_a_false_finding(measure):
    assert simulate_factors(measure, 30, 150) <= 0.05
