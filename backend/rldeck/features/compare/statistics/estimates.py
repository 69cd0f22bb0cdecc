"""Estimates from one or two samples, with intervals that are 95% unless a level is given."""

import math

import numpy as np
from scipy.special import stdtrit

from rldeck.features.curves.statistics import Floats, summarise
from rldeck.schemas.requests.curves import Statistic

Interval = tuple[float, float]

# The range of five seeds holds the middle of their distribution 94% of the time, and that of four only 88%.
_FEWEST_SEEDS: dict[Statistic, int] = {"mean": 2, "median": 5, "iqm": 5}


def center_and_interval(scores: Floats, statistic: Statistic) -> tuple[float, Interval | None]:
    """By the curves' own rules, so that a table agrees with the chart beside it."""
    summary = summarise(scores[:, np.newaxis], statistic, "ci95")
    interval = (float(summary.low[0]), float(summary.high[0]))
    return float(summary.center[0]), interval if len(scores) >= _FEWEST_SEEDS[statistic] else None


def deviation(scores: Floats) -> float:
    """The sample's standard deviation: exactly 0 for equal scores, and with no overflow for huge ones."""
    scale = float(np.abs(scores).max()) or 1.0
    return float(np.std(scores / scale, ddof=1)) * scale


def mean_difference(a: Floats, b: Floats) -> float:
    """Exactly 0 where all scores are equal, which the rounding of two sums would not give."""
    return float(np.mean(a - b[0]) - np.mean(b - b[0]))


def welch_interval(a: Floats, b: Floats, level: float = 0.05) -> Interval | None:
    """For the difference of the means, with no assumption of equal variances."""
    if min(len(a), len(b)) < 2:
        return None
    difference = mean_difference(a, b)
    error_a, error_b = (deviation(scores) / math.sqrt(len(scores)) for scores in (a, b))
    error = math.hypot(error_a, error_b)
    if error == 0:
        return difference, difference
    freedom = 1 / ((error_a / error) ** 4 / (len(a) - 1) + (error_b / error) ** 4 / (len(b) - 1))
    half_width = float(stdtrit(freedom, 1 - level / 2)) * error
    return difference - half_width, difference + half_width


def agreeing(interval: Interval | None, lead: int, no_difference: float = 0.0) -> Interval | None:
    """What may stand beside a verdict, whose direction is `lead`: 1, -1, or 0 for none.

    With no verdict it is widened to reach `no_difference`. One that gainsays a verdict is withheld.
    """
    if interval is None:
        return None
    if not lead:
        return min(interval[0], no_difference), max(interval[1], no_difference)
    return interval if all(lead * (end - no_difference) > 0 for end in interval) else None


def wins(a: Floats, b: Floats) -> Floats:
    """For each run of `a` and each of `b`: 1 where the first scores higher, and a half for a tie."""
    outcomes: Floats = (a[:, np.newaxis] > b) + 0.5 * (a[:, np.newaxis] == b)
    return outcomes


def probability_of_improvement(a: Floats, b: Floats) -> float:
    return float(wins(a, b).mean())
