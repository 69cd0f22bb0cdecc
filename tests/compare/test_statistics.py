import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rldeck.features.compare.statistics.aggregates import Bootstrap
from rldeck.features.compare.statistics.estimates import (
    center_and_interval,
    probability_of_improvement,
    welch_interval,
)
from rldeck.features.compare.statistics.permutation import (
    holm,
    permutation_test,
    smallest_p_value,
    stratified_rank_test,
)
from rldeck.features.compare.statistics.power import fewest_seeds, seeds_needed


def samples(n_a, n_b, shift=1.0):
    rng = np.random.default_rng(n_a * 100 + n_b)
    return rng.normal(shift, 1, n_a), rng.normal(0, 2, n_b)


def floats(*values):
    return np.array(values, float)


def absolute_t(a, b, axis):
    return np.abs(stats.ttest_ind(a, b, equal_var=False, axis=axis).statistic)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 8), (10, 10), (40, 7)])
def test_estimates_match_scipy(sizes):
    a, b = samples(*sizes)
    mean, ci = center_and_interval(a, "mean")
    assert (mean, *ci) == pytest.approx((a.mean(), *stats.ttest_1samp(a, 0).confidence_interval()))
    assert center_and_interval(a, "iqm")[0] == pytest.approx(stats.trim_mean(a, 0.25))
    assert welch_interval(a, b) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).confidence_interval())
    assert probability_of_improvement(a, b) == pytest.approx(
        stats.mannwhitneyu(a, b).statistic / math.prod(sizes)
    )


def test_one_seed_has_no_interval_and_ties_count_half():
    assert center_and_interval(floats(3), "mean") == (3, None)
    assert welch_interval(floats(3), floats(1, 2)) is None
    assert welch_interval(floats(500, 500), floats(9, 9, 9)) == (491, 491)
    assert probability_of_improvement(floats(500, 500), floats(500, 400)) == 0.75


@pytest.mark.parametrize("n", [2, 4, 7])
def test_with_equal_sizes_the_exact_test_is_scipys_of_the_means(n):
    a, b = samples(n, n)
    expected = stats.permutation_test(
        (a, b), lambda x, y, axis: x.mean(axis) - y.mean(axis), n_resamples=np.inf
    )
    assert permutation_test(a, b) == (pytest.approx(expected.pvalue), True)


@pytest.mark.parametrize("sizes", [(2, 9), (8, 3), (5, 6), (2, 60)])
def test_with_unequal_sizes_the_exact_test_is_scipys_of_welchs_t(sizes):
    a, b = samples(*sizes)
    expected = stats.permutation_test((a, b), absolute_t, n_resamples=np.inf, alternative="greater")
    assert permutation_test(a, b) == (pytest.approx(expected.pvalue), True)


@pytest.mark.parametrize("sizes", [(15, 15), (9, 30)])
def test_the_monte_carlo_test_is_close_to_scipys_and_ignores_order(sizes):
    a, b = samples(*sizes)
    expected = stats.permutation_test((a, b), absolute_t, n_resamples=20_000, alternative="greater", rng=1)
    outcome = permutation_test(a, b)
    assert outcome == (pytest.approx(expected.pvalue, abs=0.01), False)
    assert permutation_test(b[::-1], a[::-1]) == outcome
    assert 0 < permutation_test(a + 100, b).p_value < 1e-4


@pytest.mark.parametrize(
    ("a", "b", "p_value"),
    [
        ([4, 5, 6], [1, 2, 3], 2 / 20),
        ([500] * 5, [500] * 5, 1),
        ([0.1] * 3, [0.1] * 7, 1),
        ([500] * 4, [9] * 4, 2 / 70),
        ([500] * 3, [9] * 5, 1 / 56),
        ([500] * 5, [500] * 4 + [100], 1),  # the one low score must fall on some side
        ([500] * 5, [500] * 3 + [100, 200], 2 * 56 / 252),  # both low scores on one side
        ([0.1, 0.2, 0.3], [0.3, 0.2, 0.1], 1),
        ([4e300, 5e300, 6e300], [-1e300, -2e300, -3e300], 2 / 20),
        ([1e9 + 4, 1e9 + 5, 1e9 + 6], [1e9 + 1, 1e9 + 2, 1e9 + 3], 2 / 20),
    ],
)
def test_hand_worked_p_values(a, b, p_value):
    assert permutation_test(floats(*a), floats(*b)).p_value == pytest.approx(p_value)


@given(
    st.lists(st.sampled_from([500.0, 499.9, 0.1, 0.2, 0.3, -3.0]), min_size=6, max_size=7), st.integers(2, 4)
)
def test_no_p_value_is_more_common_than_it_claims_even_with_ties(scores, size):
    pooled = np.array(scores)
    splits = [np.isin(np.arange(len(pooled)), c) for c in itertools.combinations(range(len(pooled)), size)]
    p_values = np.array([permutation_test(pooled[split], pooled[~split]).p_value for split in splits])
    assert p_values.min() >= smallest_p_value(size, len(pooled) - size)
    assert all(np.mean(p_values <= p) <= p + 1e-9 for p in p_values)


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_seeds_needed_agree_with_cohens_tables():
    assert (fewest_seeds(0.05), fewest_seeds(0.05 / 3)) == (4, 5)
    unit = floats(-1, 0, 1)
    assert [seeds_needed(unit + effect, unit, 0.05) for effect in (0.5, 0.8, 1, 50)] == [64, 26, 17, 4]
    assert seeds_needed(unit + 0.01, unit, 0.05) is None
    assert seeds_needed(unit, unit, 0.05) is None
    assert seeds_needed(floats(500, 500), floats(9, 9), 0.05) == 4


def test_the_seeds_needed_do_give_a_verdict_four_times_in_five():
    unit, rng = floats(-1, 0, 1), np.random.default_rng(0)
    n = seeds_needed(unit + 1.6, unit, 0.05)
    verdicts = [
        permutation_test(rng.normal(1.6, 1, n), rng.normal(0, 1, n)).p_value <= 0.05 for _ in range(500)
    ]
    assert 0.76 < np.mean(verdicts) < 0.9


@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        ("mean", lambda table: table.mean((0, -1))),
        ("median", lambda table: np.median(table.mean(-1), 0)),
        ("iqm", lambda table: stats.trim_mean(np.concatenate(list(table), -1), 0.25, axis=-1)),
        ("optimality_gap", lambda table: 1 - np.minimum(table, 1).mean((0, -1))),
    ],
)
def test_aggregates_match_scipys_stratified_bootstrap(name, statistic):
    table = np.random.default_rng(0).normal([[0.2], [0.6], [1.1]], 0.2, (3, 7))
    expected = stats.bootstrap(
        tuple(table), lambda *rows, axis: statistic(np.array(rows)), method="percentile", rng=0
    ).confidence_interval
    value, *interval = getattr(Bootstrap(list(table), seed=0), name)()
    assert value == pytest.approx(statistic(table))
    assert interval == pytest.approx(expected, abs=0.015)


def test_every_environment_weighs_the_same_whatever_its_runs():
    bootstrap = Bootstrap([np.zeros(2), np.ones(10)], seed=0)
    assert bootstrap.mean() == pytest.approx((0.5, 0.5, 0.5))
    assert bootstrap.iqm() == pytest.approx((0.5, 0.5, 0.5))
    assert bootstrap.profile(floats(-1, 0, 0.5, 1)).value.tolist() == [1, 0.5, 0.5, 0]


def test_improvement_across_environments_by_hand():
    a, b = [floats(1, 3), floats(5, 5, 5)], [floats(2, 2), floats(5, 0)]
    value, low, high = Bootstrap(a, seed=0).improvement_over(Bootstrap(b, seed=1))
    assert value == pytest.approx((0.5 + 0.75) / 2)
    assert (low, high) == pytest.approx((0.25, 1))


def test_the_stratified_test_by_hand_and_against_scipy():
    # Three environments, each won outright: 2 of the 6 * 6 * 6 dealings are as lopsided.
    assert stratified_rank_test([(floats(3, 4), floats(1, 2))] * 3) == pytest.approx(2 / 216, abs=0.003)
    a, b = samples(8, 5, shift=2)
    expected = stats.mannwhitneyu(a, b, method="exact").pvalue
    assert stratified_rank_test([(a, b)]) == pytest.approx(expected, abs=0.015)
