"""One agent over several environments, by the stratified bootstrap of Agarwal et al. 2021."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rldeck.features.compare.statistics.estimates import wins
from rldeck.features.curves.statistics import Floats

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


class Bootstrap:
    """Resamples the runs within each environment. Every environment weighs the same, whatever its runs.

    A resample is a row of weights on the runs, and row 0 is the sample itself.
    """

    def __init__(self, scores: Sequence[Floats], seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._scores = [np.sort(runs) for runs in scores]
        self._weights = [_resampled_weights(rng, len(runs)) for runs in scores]
        self._means = np.stack([w @ runs for w, runs in zip(self._weights, self._scores, strict=True)], 1)
        pooled = np.concatenate(self._scores)
        order = np.argsort(pooled)
        self._ordered = pooled[order]
        weights = np.concatenate(self._weights, axis=1)[:, order] / len(scores)
        # Column i is the share of the runs that lie before the i-th lowest.
        self._shares = np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))

    def mean(self) -> Estimate:
        return _percentile_interval(self._means.mean(axis=1))

    def median(self) -> Estimate:
        """Of the environments' means."""
        return _percentile_interval(np.median(self._means, axis=1))

    def iqm(self) -> Estimate:
        """Of all runs. Whole runs are trimmed, as by `scipy.stats.trim_mean`."""
        cut = len(self._ordered) // 4 / len(self._ordered)
        kept = np.diff(self._shares.clip(cut, 1 - cut), axis=1)
        return _percentile_interval(kept @ self._ordered / (1 - 2 * cut))

    def optimality_gap(self) -> Estimate:
        """How far runs fall short of a score of 1, on average."""
        return _percentile_interval(np.diff(self._shares, axis=1) @ np.maximum(1 - self._ordered, 0))

    def profile(self, thresholds: Floats) -> Estimate:
        """The share of runs that score above each threshold."""
        below = self._shares[:, np.searchsorted(self._ordered, thresholds, side="right")]
        return _percentile_interval((1 - below).round(12).clip(0, 1))

    def improvement_over(self, other: "Bootstrap") -> Estimate:
        """The chance that a run beats one of `other` in an environment drawn at random."""
        strata = zip(self._scores, other._scores, self._weights, other._weights, strict=True)
        chances = [((w_a @ wins(a, b)) * w_b).sum(axis=1) for a, b, w_a, w_b in strata]
        return _percentile_interval(np.mean(chances, axis=0))


def _resampled_weights(rng: np.random.Generator, runs: int) -> Floats:
    even = np.full(runs, 1 / runs)
    return np.vstack([even, rng.multinomial(runs, even, RESAMPLES) / runs])


def _percentile_interval(values: Floats) -> Estimate:
    return Estimate(values[0], *np.quantile(values[1:], [0.025, 0.975], axis=0))
