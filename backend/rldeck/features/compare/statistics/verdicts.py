"""The p-values of a family of pairs, some of whose runs may have failed, and the intervals beside them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rldeck.features.compare.statistics.estimates import Interval, agreeing, mean_difference, welch_interval
from rldeck.features.compare.statistics.permutation import holm, permutation_test
from rldeck.features.curves.statistics import Floats

LEADS = {"a": 1, "b": -1, "undecided": 0}
_HALVINGS = 14


class Sample(NamedTuple):
    scores: Floats
    failures: int  # runs that failed or diverged, and so have no score


class Evidence(NamedTuple):
    p_value: float
    p_uncorrected: float
    p_without_failures: float
    exact: bool


def with_failures(a: Sample, b: Sample) -> tuple[Floats, Floats]:
    """Each failure counts as the lowest score of the two."""
    worst = min((*a.scores, *b.scores), default=0.0)
    return np.append(a.scores, [worst] * a.failures), np.append(b.scores, [worst] * b.failures)


def weigh(pairs: Mapping[int, tuple[Sample, Sample]], level: float) -> dict[int, Evidence]:
    """For the pairs with two scores a side. Higher is better, and a lead must outlast counting failures."""
    # In a row, pairs of the same sizes share their random splits, which cost far more than a test.
    by_size = sorted((sorted(len(side.scores) for side in pair), key) for key, pair in pairs.items())
    keys = [key for (fewest, _), key in by_size if fewest >= 2]
    plain = [permutation_test(*(side.scores for side in pairs[key])) for key in keys]
    strict = [
        max(p_value, _p_with_failures(*pairs[key])) if p_value <= level else p_value
        for key, (p_value, _) in zip(keys, plain, strict=True)
    ]
    columns = holm(strict), strict, holm([each.p_value for each in plain]), [each.exact for each in plain]
    return dict(zip(keys, map(Evidence, *columns), strict=True))


def difference_interval(a: Floats, b: Floats, level: float, lead: int) -> Interval | None:
    """For the mean of `a` minus that of `b`. It excludes 0 exactly where there is a verdict.

    `lead` is the verdict's sign, or 0. This is Welch's interval, but for the end nearer to 0 if that would
    gainsay the verdict: with few or skewed scores, the permutation test is the one to believe.
    """
    welch = welch_interval(a, b, level)
    if (interval := agreeing(welch, lead)) or welch is None:
        return interval
    least = _least_lead(lead * a, lead * b, level)
    if least is None:
        return None
    return (least, welch[1]) if lead > 0 else (welch[0], -least)


def _least_lead(a: Floats, b: Floats, level: float) -> float | None:
    """What can be taken from each score of `a` before the test loses its verdict. None if it has none."""
    ruled_out, possible = 0.0, mean_difference(a, b)
    if not 0 < possible < np.inf or permutation_test(a, b).p_value > level:
        return None
    for _ in range(_HALVINGS):
        middle = (ruled_out + possible) / 2
        if permutation_test(a - middle, b).p_value <= level:
            ruled_out = middle
        else:
            possible = middle
    return possible


def _p_with_failures(a: Sample, b: Sample) -> float:
    if not (a.failures or b.failures):
        return 0.0
    whole = with_failures(a, b)
    same_leader = (mean_difference(*whole) > 0) == (mean_difference(a.scores, b.scores) > 0)
    return permutation_test(*whole).p_value if same_leader else 1.0
