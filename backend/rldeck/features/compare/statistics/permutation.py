"""Two-sided permutation tests, and Holm's correction."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.features.compare.statistics.estimates import wins
from rldeck.features.curves.statistics import Floats

MAX_EXACT_SPLITS = 200_000  # covers 10 seeds against 10
_MAX_RESAMPLES = 49_999
_MIN_RESAMPLES = 9_999
_RESAMPLED_CELLS = 5_000_000
_ROWS_AT_ONCE = 2048
# Statistics here are of order 1. Closer than this, they differ by rounding only, and count as tied.
_TIE = 1e-12


class Outcome(NamedTuple):
    p_value: float
    exact: bool


def permutation_test(a: Floats, b: Floats) -> Outcome:
    """The share of ways to deal the pooled scores in which Welch's |t| is at least what was seen.

    With equal sizes that is the test of the difference of means. With unequal sizes, studentising keeps a
    difference in spread from passing for a difference in means (Janssen 1997). Each side needs two scores.
    """
    few, many = sorted((a, b), key=len)
    return _tested(few.astype(float).tobytes(), many.astype(float).tobytes())


# A live page asks again every second or two, and few of its pairs have new scores by then.
@lru_cache(maxsize=2048)
def _tested(few_scores: bytes, many_scores: bytes) -> Outcome:
    few, many = np.frombuffer(few_scores), np.frombuffer(many_scores)
    pooled = np.concatenate([few, many])
    exact = math.comb(len(pooled), len(few)) <= MAX_EXACT_SPLITS
    if pooled.min() == pooled.max():
        return Outcome(1.0, exact)
    values = _standardised(pooled)
    ordered = np.sort(values)  # so that the random splits do not depend on the order of the seeds
    seen = values[: len(few)]
    if len(few) == len(many):
        # |t| then rises with the sum alone, which is several times cheaper.
        null, observed = np.abs(_subset_sums(ordered, len(few))) / len(few), abs(seen.mean())
    else:
        sizes = (len(few), len(many))
        null = _studentised(_subset_sums(ordered, len(few)), _subset_sums(ordered**2, len(few)), *sizes)
        observed = _studentised(np.array([seen.sum()]), np.array([seen @ seen]), *sizes)[0]
    as_extreme = np.count_nonzero(null >= observed - _TIE)
    # The split that was seen counts among random ones, which keeps the level and p above zero.
    return Outcome(as_extreme / len(null) if exact else (as_extreme + 1) / (len(null) + 1), exact)


def stratified_rank_test(strata: Sequence[tuple[Floats, Floats]]) -> float:
    """Whether the probability of improvement, averaged over strata, is a half. Runs stay in their stratum."""
    rng = np.random.default_rng(0)
    null, observed = np.zeros(_MIN_RESAMPLES), 0.0
    for a, b in strata:
        pooled = np.concatenate([a, b])
        leads = (wins(pooled, pooled) - 0.5).sum(axis=1) / (len(a) * len(b))
        observed += leads[: len(a)].sum()
        sums = _subset_sums(np.sort(leads), min(len(a), len(b)))
        null += rng.choice(sums if len(a) <= len(b) else -sums, len(null))
    return (np.count_nonzero(np.abs(null) >= abs(observed) - _TIE) + 1) / (len(null) + 1)


def smallest_p_value(n_a: int, n_b: int) -> float:
    """What the test gives at best. With equal sizes every split ties with its mirror image."""
    return (2 if n_a == n_b else 1) / math.comb(n_a + n_b, n_a)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false verdict among them stays within the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def random_subsets(rng: np.random.Generator, size: int, chosen: int, count: int) -> NDArray[np.bool_]:
    """`count` rows of `size` flags, of which `chosen` are set."""
    subsets = np.tile(np.arange(size) < chosen, (count, 1))
    return rng.permuted(subsets, axis=1, out=subsets)


def _standardised(values: Floats) -> Floats:
    scaled = values / np.abs(values).max()
    scaled -= scaled[0]  # exact for close scores, so that the mean's rounding is of the spread's size
    standardised: Floats = (scaled - scaled.mean()) / scaled.std()
    return standardised


def _studentised(sums: Floats, squares: Floats, n_a: int, n_b: int) -> Floats:
    """|t| / sqrt(1 + t²), which is finite with no variance, from one side's sums of standardised values."""
    difference = sums * (1 / n_a + 1 / n_b)
    error_a = (squares - sums**2 / n_a) / (n_a * (n_a - 1))
    error_b = (n_a + n_b - squares - sums**2 / n_b) / (n_b * (n_b - 1))
    statistic: Floats = np.abs(difference) / np.sqrt(difference**2 + error_a + error_b)
    return statistic


def _subset_sums(values: Floats, size: int) -> Floats:
    """Of every subset of that size or, where there are too many, of the same random ones at each call."""
    if math.comb(len(values), size) > MAX_EXACT_SPLITS:
        subsets = _seeded_subsets(len(values), size)
        rows = range(0, len(subsets), _ROWS_AT_ONCE)
        return np.concatenate([subsets[row : row + _ROWS_AT_ONCE] @ values for row in rows])
    # Ordered by their last member, the subsets that lie before an index are a prefix of them all.
    sums = np.zeros(1)
    for members in range(1, size + 1):
        lasts = range(members - 1, len(values) - size + members)
        sums = np.concatenate([sums[: math.comb(last, members - 1)] + values[last] for last in lasts])
    return sums


@lru_cache(maxsize=4)
def _seeded_subsets(size: int, chosen: int) -> NDArray[np.bool_]:
    count = max(min(_RESAMPLED_CELLS // size, _MAX_RESAMPLES), _MIN_RESAMPLES)
    return random_subsets(np.random.default_rng(0), size, chosen, count)
