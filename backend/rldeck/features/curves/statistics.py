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
    "iqm": "95% confidence interval of the interquartile mean (Tukey–McLaughlin)",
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
        else:
            spread = _deviation(ordered, n) if band == "std" else _t_half_width(ordered, n, cut)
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


def _t_half_width(ordered: Floats, n: Counts, cut: Counts) -> Floats:
    """For a mean with `cut` seeds trimmed from each end. With none trimmed this is Student's interval."""
    winsorised = np.clip(ordered, _ranked(ordered, cut), _ranked(ordered, n - 1 - cut))
    kept = n - 2 * cut
    quantiles: Floats = stdtrit(np.arange(len(ordered) + 1) - 1, 0.975)
    half_width: Floats = quantiles[kept] * _deviation(winsorised, n) * np.sqrt(n) / kept
    return half_width


def _median_interval(ordered: Floats, n: Counts) -> tuple[Floats, Floats]:
    ranks = np.zeros_like(n)
    for size in np.unique(n[n > 0]):
        ranks[n == size] = max(int((bdtr(np.arange(size), size, 0.5) <= 0.025).sum()) - 1, 0)
    low, high = _ranked(ordered, ranks), _ranked(ordered, n - 1 - ranks)
    return np.where(n > 1, low, np.nan), np.where(n > 1, high, np.nan)
