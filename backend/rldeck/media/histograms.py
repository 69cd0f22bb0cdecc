"""Histograms: counts between edges, kept as JSON."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pydantic_core
from numpy.typing import ArrayLike, NDArray

from rldeck.media.items import MediaError, TooLargeError

Numbers = NDArray[np.float64]

MAX_BINS = 10_000
"""Of those that hold a value."""

_GROWING = 1e-12 * 1.1 ** np.arange(774)
_TENSORFLOW_EDGES = np.concatenate([-_GROWING[::-1], [0.0], _GROWING])
_EVEN_BINS = 64


class Histogram(NamedTuple):
    edges: list[float]
    """One more than the counts, or none. The first and the last bin hold values, and so does every other."""
    counts: list[float]
    total: float
    """How many values there were, with those in no bin, such as NaN."""
    sum: float | None
    sum_squares: float | None

    def encode(self) -> bytes:
        return pydantic_core.to_json(self._asdict())

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls(**pydantic_core.from_json(content))

    def quantiles(self, levels: Sequence[float]) -> list[float]:
        """As if each bin's values lay evenly in it. NaN where there are none."""
        if not self.counts:
            return [math.nan] * len(levels)
        edges, counts = np.array(self.edges), np.array(self.counts)
        reached = counts.cumsum()
        wanted = np.array(levels) * reached[-1]
        at = np.searchsorted(reached, wanted).clip(max=len(counts) - 1)
        share = (1 - (reached[at] - wanted) / counts[at]).clip(0, 1)
        return list((edges[at] * (1 - share) + edges[at + 1] * share).clip(edges[at], edges[at + 1]).tolist())


def of_bins(
    lefts: ArrayLike,
    rights: ArrayLike,
    counts: ArrayLike,
    total: float | None = None,
    sum: float | None = None,
    sum_squares: float | None = None,
) -> Histogram:
    """Empty bins at the ends are left out, and those in a row are joined."""
    bins = np.array([lefts, rights, counts], np.float64)
    bins = bins[:, bins[2] != 0]
    if bins.shape[1] > MAX_BINS:
        raise TooLargeError(f"it has more than {MAX_BINS:,} bins, the limit")
    ends = bins[:2].T.ravel()
    with np.errstate(over="ignore"):
        in_bins = float(bins[2].sum())
    if not (np.isfinite(ends).all() and math.isfinite(in_bins)):
        raise MediaError("its bins hold NaN or infinity")
    # A writer that computes both ends of each bin may let neighbours overlap by a rounding error.
    edges = np.maximum.accumulate(ends)
    if (bins[2] < 0).any() or not np.allclose(ends, edges, rtol=0, atol=1e-6 * np.abs(ends).max(initial=0)):
        raise MediaError("its edges must not fall, and its counts must not be negative")
    with_gaps = np.column_stack([bins[2], np.zeros_like(bins[2])]).ravel()[:-1]
    kept = (with_gaps > 0) | (edges[1:] > edges[:-1])
    return Histogram(
        [*edges[:1].tolist(), *edges[1:][kept].tolist()],
        with_gaps[kept].tolist(),
        max(_finite(total) or 0.0, in_bins),
        _finite(sum),
        _finite(sum_squares),
    )


def of_values(values: NDArray[Any], bins: Any, max_bins: int | None) -> Histogram:
    """`bins` is numpy's, or `tensorflow`."""
    if not values.size:
        raise MediaError("it has no values")
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        return Histogram([], [], float(values.size), None, None)
    low, high = finite.min(), finite.max()
    if isinstance(bins, str) and bins == "tensorflow":
        # Its bins grow by a tenth each, which would put all of 100 to 105 into one or two.
        inner = np.union1d(_TENSORFLOW_EDGES, np.linspace(low / 2, high / 2, _EVEN_BINS + 1) * 2)
        bins = np.concatenate([[low], inner[(low < inner) & (inner < high)], [high]])
    counts, edges = np.histogram(finite, bins)
    if (joined := math.ceil(len(counts) / min(max_bins or MAX_BINS, MAX_BINS))) > 1:
        starts = np.arange(0, len(counts), joined)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    edges = edges.clip(low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        return of_bins(edges[:-1], edges[1:], counts, values.size, finite.sum(), np.square(finite).sum())


def _finite(number: float | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None
