"""Fewer points that draw the same line."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def thin(values: NDArray[np.float64], max_points: int) -> NDArray[np.intp]:
    """The indices, in order, of both ends and each bucket's extremes: at most `max_points` of them.

    A bucket with non-finite values also keeps the first of those, so that a chart can mark them.
    """
    count = len(values)
    if count <= max_points:
        return np.arange(count)
    finite = np.isfinite(values)
    all_finite = bool(finite.all())
    buckets = (max_points - 2) // (2 if all_finite else 3)
    kept = [np.array([0, count - 1])]
    if buckets:
        width = -(-count // buckets)
        if all_finite:
            lows = highs = np.ascontiguousarray(values)
        else:
            lows, highs = np.where(finite, values, np.inf), np.where(finite, values, -np.inf)
            first_gaps = _per_bucket(np.argmin, finite, width)
            kept.append(first_gaps[~finite[first_gaps]])
        kept += [_per_bucket(np.argmin, lows, width), _per_bucket(np.argmax, highs, width)]
    return np.unique(np.concatenate(kept))


def thin_together(columns: Sequence[NDArray[np.float64]], max_points: int) -> NDArray[np.intp]:
    """`thin` for lines that are given at the same x. They share the points, and all keep their extremes."""
    if len(columns[0]) <= max_points:
        return np.arange(len(columns[0]))
    share = max(max_points // len(columns), 2)
    return np.unique(np.concatenate([thin(column, share) for column in columns]))


def _per_bucket(pick: Callable[..., Any], values: NDArray[np.generic], width: int) -> NDArray[np.intp]:
    whole = len(values) // width * width
    picked: NDArray[np.intp] = pick(values[:whole].reshape(-1, width), axis=1) + np.arange(0, whole, width)
    return picked if whole == len(values) else np.append(picked, whole + pick(values[whole:]))
