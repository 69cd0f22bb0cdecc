"""The centre and band of each column of a matrix, whose rows are seeds. NaN marks a seed that is absent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, stdtrit

from rldeck.schemas.requests.curves import Band, Statistic

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

_INTERVALS: dict[Statistic, str] = {
    "mean": "95% confidence interval of the mean (Student's t)",
    "median": "95% confidence interval of the median (order statistics; the range, below 6 seeds)",
    "iqm": "95% confidence interval of the interquartile mean (order statistics; the range, below 6 seeds)",
}


class Summary(NamedTuple):
    center: Floats
    low: Floats
    high: Floats
    n: Counts


def band_label(statistic: Statistic, band: Band) -> str:
    labels = {"ci95": _INTERVALS[statistic], "std": "± one standard deviation", "minmax": "lowest to highest"}
    return labels[band]


def summarise(matrix: Floats, statistic: Statistic, band: Band) -> Summary:
    """A spread needs two seeds; with one, `ci95` and `std` are NaN."""
    ordered = np.sort(matrix, axis=0)  # NaN sorts last
    n = np.count_nonzero(~np.isnan(matrix), axis=0)
    cut = {"mean": 0 * n, "iqm": n // 4, "median": np.maximum(n - 1, 0) // 2}[statistic]
    with np.errstate(all="ignore"):
        center = _trimmed_mean(ordered, n, cut)
        if band == "minmax":
            low, high = _ranked(ordered, 0 * n), _ranked(ordered, n - 1)
        elif band == "ci95" and statistic == "median":
            low, high = _median_interval(ordered, n)
        elif band == "ci95" and statistic == "iqm":
            low, high = _iqm_interval(ordered, n)
        else:
            spread = _deviation(ordered, n)
            if band == "ci95":
                spread *= _t_quantiles(len(ordered))[n] / np.sqrt(n)
            low, high = center - spread, center + spread
    return Summary(center, low, high, n)


def _ranked(ordered: Floats, ranks: Counts) -> Floats:
    return ordered[ranks, np.arange(len(ranks))]


def _trimmed_mean(ordered: Floats, n: Counts, cut: Counts) -> Floats:
    rank = np.arange(len(ordered))[:, np.newaxis]
    total: Floats = ordered.sum(axis=0, where=(rank >= cut) & (rank < n - cut))
    return total / (n - 2 * cut)


def _deviation(matrix: Floats, n: Counts) -> Floats:
    squares: Floats = np.nansum((matrix - np.nansum(matrix, axis=0) / n) ** 2, axis=0)
    return np.where(n > 1, np.sqrt(squares / (n - 1)), np.nan)


def _t_quantiles(most: int) -> Floats:
    """By the number of seeds."""
    quantiles: Floats = stdtrit(np.arange(most + 1) - 1, 0.975)
    return quantiles


def _iqm_interval(ordered: Floats, n: Counts) -> tuple[Floats, Floats]:
    """The means of the middle half, slid down and up the ranks, as Woodruff (1952) bounds a median.

    Sliding by a share d moves the mean by about 2d times the interquartile range, and its standard error is
    at most that range over the root of n. So the slide is enough for any distribution, given many seeds.
    The ends stay within the scores, and follow their skew.
    """
    low, high = np.full((2, len(n)), np.nan)
    for size in np.unique(n[n > 1]):
        slide = _t_quantiles(size)[size] / (2 * np.sqrt(size))
        # Each rank's share of the window. What slides off the end falls to the lowest.
        tops = np.clip(np.arange(1, size + 1) / size, 0.25 - slide, 0.75 - slide)
        weights = 2 * np.diff(tops, prepend=0.25 - slide)
        scores = ordered[:size, n == size]
        bounds = np.clip([weights @ scores, weights[::-1] @ scores], scores[0], scores[-1])
        low[n == size], high[n == size] = bounds
    return low, high


def _median_interval(ordered: Floats, n: Counts) -> tuple[Floats, Floats]:
    ranks = np.zeros_like(n)
    for size in np.unique(n[n > 0]):
        ranks[n == size] = max(int((bdtr(np.arange(size), size, 0.5) <= 0.025).sum()) - 1, 0)
    low, high = _ranked(ordered, ranks), _ranked(ordered, n - 1 - ranks)
    return np.where(n > 1, low, np.nan), np.where(n > 1, high, np.nan)
