"""Intervals that a reader can believe, and that never gainsay the verdict beside them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.interval_coverage import SCORES, coverage
from rldeck.cli import terminal
from rldeck.features.compare.statistics.estimates import agreeing, center_and_interval, welch_interval
from rldeck.features.compare.statistics.permutation import permutation_test
from rldeck.features.compare.statistics.verdicts import difference_interval
from rldeck.features.compare.wording import aligned, number, p_value
from rldeck.text import rounded

some_scores = st.lists(st.sampled_from([500.0, 499.5, 200, 120, 90, 9, 8, -3]), min_size=2, max_size=7)


def test_the_interval_of_five_seeds_iqm_is_their_range_and_fewer_have_none():
    scores = np.array([150, 160, 170, 410, 500.0])
    assert center_and_interval(scores, "iqm") == (pytest.approx(740 / 3), (150, 500))
    assert center_and_interval(scores[:4], "iqm") == (165, None)


def test_the_interval_of_the_iqm_by_hand():
    # Sixteen ranks, and t(15) is 2.1314: the middle eight slide by 4.263, which is 0.263 past either end.
    _, interval = center_and_interval(np.arange(1.0, 17), "iqm")
    low = (1.263 * 1 + sum(range(2, 8)) + 0.737 * 8) / 8
    assert interval == pytest.approx((low, 17 - low), abs=1e-3)


@given(st.lists(st.floats(-1e6, 1e6), min_size=5, max_size=40))
def test_the_interval_of_the_iqm_holds_it_and_stays_within_the_scores(scores):
    iqm, (low, high) = center_and_interval(np.array(scores), "iqm")
    assert min(scores) <= low <= high <= max(scores)
    assert low - 1e-6 <= iqm <= high + 1e-6


@pytest.mark.parametrize("scores", ["normal", "log-normal"])
def test_the_interval_of_the_iqm_covers_the_truth(scores):
    assert 0.94 < coverage(SCORES[scores], "iqm", seeds=10, samples=4000) < 0.995


def test_a_verdict_that_welch_would_not_give_gets_the_tests_own_bound(lab):
    a, b = [500, 200, 120, 90], [9, 8, 9, 7]
    assert welch_interval(np.array(a, float), np.array(b, float))[0] < 0
    comparison = lab.compare(lab.trained("a", a), lab.trained("b", b))
    (pair,) = comparison["pairs"]
    # With four seeds each, the test decides for as long as every score of one is above all of the other.
    assert (pair["verdict"], pair["ci"][0]) == ("a", pytest.approx(90 - 9, abs=0.05))
    assert "(95% interval 81 to 518, p = 0.029)" in comparison["summary"]


def test_without_a_verdict_the_interval_reaches_zero(lab):
    high, low = lab.trained("high", [500, 490, 480]), lab.trained("low", [9, 10, 11])
    (pair,) = lab.compare(low, high)["pairs"]
    assert (pair["reason"], pair["ci"][1]) == ("too_few_seeds", 0)

    lenient = lab.compare(low, high, level=0.1)
    expected = stats.ttest_ind([9, 10, 11], [500, 490, 480], equal_var=False).confidence_interval(0.9)
    assert lenient["pairs"][0]["ci"] == pytest.approx(expected)
    assert "(90% interval" in lenient["summary"]


@given(some_scores, some_scores, st.sampled_from([0.05, 0.2]))
def test_the_interval_of_a_difference_excludes_zero_exactly_where_the_test_decides(first, second, level):
    a, b = np.array(first, float), np.array(second, float)
    difference = a.mean() - b.mean()
    lead = int(np.sign(difference)) if permutation_test(a, b).p_value <= level else 0
    low, high = difference_interval(a, b, level, lead)
    assert low - 1e-9 <= difference <= high + 1e-9
    assert (low > 0) - (high < 0) == lead


def test_an_interval_that_cannot_be_made_to_agree_is_withheld():
    # As when seeds that came after a sequential test's verdict point the other way.
    assert difference_interval(np.array([1.0, 2, 3]), np.array([2.0, 3, 4]), 0.05, lead=1) is None
    assert agreeing((0.4, 0.9), 1, no_difference=0.5) is None


def test_across_environments_an_undecided_pair_reaches_a_half(lab):
    ids = [
        lab.trained(f"{algo} {env_id}", scores, algo=algo, env_id=env_id)
        for algo, scores in (("ppo", [3, 4]), ("a2c", [1, 2]))
        for env_id in ("CartPole-v1", "Acrobot-v1")
    ]
    (pair,) = lab.compare(*ids)["across"]["pairs"]
    assert (pair["verdict"], pair["probability_of_improvement"]) == (
        "undecided",
        {"value": 1, "ci": [0.5, 1]},
    )


def test_ties_are_rounded_as_on_the_page():
    """The cases of `format.test.ts`."""
    assert aligned([240.5, -2.5, 482.5], 485) == ["241", "-3", "483"]
    assert aligned([1.005, 0.125, 2.675], 2.55) == ["1.01", "0.13", "2.68"]
    assert aligned([300, 0.25, 955], 954.75) == ["300", "0.3", "955"]
    assert [p_value(0.0625), rounded(0.285, ".0%")] == ["0.063", "29%"]
    assert [number(12.25), number(1.125e-7), terminal.number(487.25)] == ["12.3", "1.13e-07", "487.3"]
