"""How many seeds a verdict would take."""

import math
from bisect import bisect_left
from itertools import count

from scipy.special import nctdtr, stdtrit

from rldeck.features.compare.statistics.estimates import deviation, mean_difference
from rldeck.features.compare.statistics.permutation import smallest_p_value
from rldeck.features.curves.statistics import Floats
from rldeck.spec.submission import MAX_SEEDS

POWER = 0.8
_FIRST_SEEDS = 5


def fewest_seeds(level: float) -> int:
    """Per side. With fewer, no scores at all could make the permutation test reach the level."""
    return next(n for n in count(2) if smallest_p_value(n, n) <= level)


def seeds_to_start(level: float) -> int:
    """Per side, where there is nothing to plan with yet."""
    return max(fewest_seeds(level), _FIRST_SEEDS)


def seeds_needed(a: Floats, b: Floats, level: float) -> int | None:
    """Per side, for a verdict 4 times in 5 if the difference and spread are as seen; None past the limit."""
    least = max(fewest_seeds(level), min(len(a), len(b)) + 1)
    difference, spread = abs(mean_difference(a, b)), math.hypot(deviation(a), deviation(b))
    if not difference > 0:
        return None
    effect = difference / spread if spread else math.inf
    sizes = range(least, MAX_SEEDS + 1)
    index = bisect_left(sizes, True, key=lambda n: _t_test_suffices(n, effect, level))
    return sizes[index] if index < len(sizes) else None


def _t_test_suffices(n: int, effect: float, level: float) -> bool:
    freedom = 2 * n - 2
    missed = nctdtr(freedom, effect * math.sqrt(n), stdtrit(freedom, 1 - level / 2))
    return not missed > 1 - POWER  # far in its tail, the function gives NaN for 0
