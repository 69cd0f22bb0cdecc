import itertools

import numpy as np
import pytest
from scipy import stats

from rldeck.features.compare.statistics.group_sequential import Batch, can_decide, decide, level_spent

SCORES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "mostly perfect": lambda rng, n: np.where(rng.random(n) < 0.7, 500.0, rng.integers(9, 500, n)),
}


def looks(a, b, size):
    starts = range(0, len(a), size)
    return [Batch(a[at : at + size], b[at : at + size], (at + size) / len(a)) for at in starts]


@pytest.mark.parametrize("kind", SCORES)
def test_equal_agents_are_called_different_no_more_often_than_the_level(kind):
    rng, trials = np.random.default_rng(0), 1000
    draws = [(SCORES[kind](rng, 20), SCORES[kind](rng, 20)) for _ in range(trials)]
    false_verdicts = sum(decide(looks(a, b, 5), 0.05) is not None for a, b in draws)
    # A simulation has its own noise: a true rate of 5% stays within this count 199 times in 200.
    assert 0.02 * trials < false_verdicts <= stats.binom.ppf(0.995, trials, 0.05)


def test_the_level_holds_over_every_way_that_equal_agents_could_get_these_scores():
    batches = np.random.default_rng(0).normal(size=(2, 6))
    splits = [np.isin(np.arange(6), chosen) for chosen in itertools.combinations(range(6), 3)]
    verdicts = [
        decide([Batch(x[s], x[~s], spent) for x, s, spent in zip(batches, pair, (0.5, 1), strict=True)], 0.05)
        for pair in itertools.product(splits, repeat=2)
    ]
    assert verdicts.count("a") == verdicts.count("b")
    assert 0.04 <= 2 * verdicts.count("a") / len(verdicts) <= 0.05


def test_testing_at_the_full_level_after_each_batch_would_not_do():
    a, b = np.random.default_rng(0).normal(size=(2, 1000, 20))
    peeks = [stats.ttest_ind(a[:, :n], b[:, :n], axis=1).pvalue <= 0.05 for n in (5, 10, 15, 20)]
    assert np.any(peeks, axis=0).mean() > 0.1


def test_a_real_difference_is_found_and_mostly_early():
    rng = np.random.default_rng(0)
    trials = [looks(rng.normal(0, 1, 20), rng.normal(1.5, 1, 20), 5) for _ in range(100)]
    assert [decide(each, 0.05) for each in trials].count("b") >= 95
    assert [decide(each[:2], 0.05) for each in trials].count("b") >= 65


def test_the_first_look_by_hand():
    # Five against five can be dealt in 252 ways; two are this lopsided, and 0.0179 of them may stop.
    assert level_spent(0.05, 0.25) == pytest.approx(0.0179, abs=1e-4)
    assert level_spent(0.05, 1) == pytest.approx(0.05)
    assert decide([Batch(np.arange(5.0) + 10, np.arange(5.0), 0.25)], 0.05) == "a"
    # Four against four: 2 of 70 is more than that.
    assert decide([Batch(np.arange(4.0) + 10, np.arange(4.0), 0.25)], 0.05) is None


def test_ties_and_empty_batches_decide_nothing():
    tied = np.full(20, 0.1)
    assert decide(looks(tied, tied, 5), 0.05) is None
    huge = np.tile([1.7e308, -1.7e308], 10)
    assert decide(looks(huge, huge, 5), 0.05) is None
    lost = Batch(np.full(5, 500.0), np.empty(0), 0.5)
    assert decide([lost], 0.05) is None
    assert decide([lost, Batch(np.full(4, 9.0), np.full(5, 500.0), 1)], 0.05) == "b"


def test_a_budget_that_could_never_decide_is_known():
    assert [can_decide(sizes, 0.05) for sizes in ([3], [4], [1] * 5, [1] * 6)] == [False, True, False, True]
    assert not can_decide([5] * 6, 0.001 / 28)  # finer than one of the random dealings
