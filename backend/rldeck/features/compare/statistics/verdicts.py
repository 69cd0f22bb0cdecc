"""The p-values of a family of pairs, some of whose runs may have failed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rldeck.features.compare.statistics.estimates import mean_difference
from rldeck.features.compare.statistics.permutation import holm, permutation_test
from rldeck.features.curves.statistics import Floats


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


def _p_with_failures(a: Sample, b: Sample) -> float:
    if not (a.failures or b.failures):
        return 0.0
    whole = with_failures(a, b)
    same_leader = (mean_difference(*whole) > 0) == (mean_difference(a.scores, b.scores) > 0)
    return permutation_test(*whole).p_value if same_leader else 1.0
