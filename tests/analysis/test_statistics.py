"""Each statistic against SciPy's, or against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hpcevo.analysis import intervals, paired, power
from tests.analysis.simulation import paired_lengths


@pytest.fixture
def pairs():
    return paired_lengths(np.random.default_rng(1), [24, 20], 80)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (1, 1), (0, 30), (7, 30), (2000, 2000)])
def test_share_interval_is_exact(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci()
    assert intervals.share_interval(np.array(hits), count) == pytest.approx((hits / count, *expected))


def test_mean_interval_is_students_without_skew():
    values = np.arange(12.0)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert intervals.mean_interval(values) == pytest.approx((5.5, *expected))


def test_mean_interval_solves_halls_equation(pairs):
    values = pairs[0]
    mean, *bounds = intervals.mean_interval(values)
    t = (mean - np.array(bounds)) / stats.sem(values)
    skew = stats.skew(values, bias=False) / np.sqrt(80)
    assert t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6 == pytest.approx(
        stats.t.ppf([0.975, 0.025], 79)
    )
    assert bounds[1] - mean > mean - bounds[0]


def test_an_outlier_among_few_runs_does_not_push_the_interval_beyond_them():
    assert intervals.mean_interval(np.array([0, 7, 7, 7.5, 8, 8]))[1] == 0


@pytest.mark.parametrize("scale", [1e-300, 1e290])
def test_extreme_fitness_changes_only_the_scale(pairs, scale):
    assert np.array(intervals.mean_interval(pairs[0] * scale)) / scale == pytest.approx(
        intervals.mean_interval(pairs[0])
    )
    assert paired.difference_test(np.subtract(*pairs) * scale).p == pytest.approx(
        stats.ttest_rel(*pairs).pvalue
    )


def test_a_cell_without_success_keeps_an_interval():
    mean, low, high = intervals.capped_mean_interval(np.full(30, 50.0), np.zeros(30, bool), 50)
    assert (mean, high) == (50, 50)
    assert low == pytest.approx(50 * (1 - stats.binomtest(0, 30).proportion_ci().high))


def test_difference_is_the_paired_t_test(pairs):
    ours, theirs = pairs
    result, expected = paired.difference_test(ours - theirs), stats.ttest_rel(ours, theirs)
    assert result.p == pytest.approx(expected.pvalue)
    assert result.effect[1:] == pytest.approx(expected.confidence_interval())
    above = stats.ttest_rel(ours + 9, theirs, alternative="greater").pvalue
    below = stats.ttest_rel(ours - 9, theirs, alternative="less").pvalue
    assert paired.p_difference_within(ours - theirs, -9, 9) == pytest.approx(max(above, below))


def test_ratio_interval_ends_where_the_t_test_rejects(pairs):
    ours, theirs = pairs
    result = paired.ratio_test(ours, theirs)
    assert result.effect[0] == pytest.approx(ours.mean() / theirs.mean())
    assert result.effect[1] < result.effect[0] < result.effect[2]
    assert [stats.ttest_rel(ours, bound * theirs).pvalue for bound in result.effect[1:]] == pytest.approx(
        [0.05] * 2
    )
    assert result.p == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert paired.p_ratio_within(ours, theirs, 0.15) == pytest.approx(
        stats.ttest_rel(ours, 1.15 * theirs, alternative="less").pvalue
    )


def test_ratio_has_no_bounds_if_the_baseline_may_be_zero():
    assert np.isnan(paired.ratio_test(np.array([5.0, 9]), np.array([1.0, 90])).effect[1:]).all()


@pytest.mark.parametrize("count", [2, 4, 20])
def test_constant_differences_give_the_exact_sign_test(count):
    assert paired.difference_test(np.ones(count)).p == stats.binomtest(0, count).pvalue
    assert paired.difference_test(np.zeros(count)).p == 1
    assert paired.p_difference_within(np.zeros(count), -0.5, 0.5) == 0.5**count


@pytest.mark.parametrize(("won", "lost"), [(3, 14), (9, 9), (12, 0)])
def test_sign_test_is_binomial(won, lost):
    seeds = np.arange(40)
    result = paired.sign_test(1.0 * (seeds < won) - (seeds >= 40 - lost))
    assert result.p == pytest.approx(stats.binomtest(won, won + lost).pvalue)
    assert result.effect[1] < (won - lost) / 40 == result.effect[0] < result.effect[2]


def test_sign_test_of_nothing_but_ties():
    assert paired.sign_test(np.zeros(9)).p == 1


@pytest.mark.parametrize("shift", [0.1, 0.4, 0.8])
def test_scores_of_many_sizes_agree_with_the_test_by_sign_flips(shift):
    scores = np.random.default_rng(3).uniform(-1, 1, 13) + shift
    expected = stats.permutation_test([scores], np.mean, permutation_type="samples", vectorized=True).pvalue
    assert 0.9 * expected <= paired.sign_p(scores) <= max(1.1 * expected, expected + 0.005)


def test_a_missing_seed_is_as_if_it_had_not_been_asked_for(pairs):
    padded = np.insert(pairs, [0, 7], np.nan, axis=1)
    for test in (
        paired.ratio_test,
        lambda a, b: paired.difference_test(a - b),
        lambda a, b: paired.sign_test(a - b),
    ):
        assert np.hstack(test(*padded)) == pytest.approx(np.hstack(test(*pairs)))
    assert intervals.mean_interval(padded) == pytest.approx(intervals.mean_interval(pairs))


def test_product_test_agrees_with_the_bootstrap():
    samples = paired_lengths(np.random.default_rng(2), [90, 40, 30, 20], 400)

    def ratio(joint, first, second, baseline, axis=-1):
        return joint.mean(axis) * baseline.mean(axis) / first.mean(axis) / second.mean(axis)

    result = paired.product_test([1, -1, -1, 1] @ paired.linear_logs(samples))
    expected = stats.bootstrap(
        tuple(samples), ratio, paired=True, method="percentile", n_resamples=3000, rng=0
    )
    assert result.effect[0] == pytest.approx(ratio(*samples))
    assert result.effect[1:] == pytest.approx(expected.confidence_interval, rel=0.02)


def test_a_change_that_does_nothing_does_not_interact(pairs):
    assert paired.product_test([1, -1, -1, 1] @ paired.linear_logs(pairs[[0, 1, 0, 1]])).p == 1


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_follows_its_definition(p_values):
    ordered = sorted(p_values)
    expected = [
        min(1, max((len(ordered) - i) * q for i, q in enumerate(ordered) if q <= p)) for p in p_values
    ]
    assert paired.holm(p_values, [1] * len(p_values)) == pytest.approx(expected)


def test_holm_shares_the_level_by_weight():
    assert paired.holm([0.01, 0.02, 0.5], [1, 8, 1]) == pytest.approx([0.025, 0.025, 0.5])


def test_seeds_needed_ignore_the_observed_difference(pairs):
    ours, theirs = pairs
    assert power.ratio_spreads(ours, theirs, 0.15) == pytest.approx(
        power.ratio_spreads(4 * ours, theirs, 0.15)
    )
    assert power.difference_spreads(ours - theirs) == pytest.approx(
        power.difference_spreads(ours + 64 - theirs)
    )
