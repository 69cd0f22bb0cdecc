"""Puts seeds that logged at different x on one grid."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rldeck.features.curves.lines import Line


def shared_grid(lines: Sequence[Line], max_size: int) -> NDArray[Any]:
    """Every x that a line has; or, past `max_size`, an even choice of them that keeps each line's ends."""
    axes = [line.x for line in lines]
    if all(np.array_equal(axis, axes[0]) for axis in axes[1:]):
        return _evenly(axes[0], max_size)
    # The choice is made per line first, so that a hundred long lines are never sorted together.
    per_line = max_size if sum(map(len, axes)) <= 8 * max_size else max(8 * max_size // len(axes), 2)
    union = distinct([_evenly(axis, per_line) for axis in axes])
    return distinct([_evenly(union, max_size), *(axis[[0, -1]] for axis in axes)])


def gaps_between(lines: Sequence[Line]) -> list[int | float]:
    """An x within each stretch that no line reaches, or a curve would be drawn straight across it."""
    spans = sorted(line.x[[0, -1]].tolist() for line in lines)
    reached = accumulate((last for _, last in spans), max)
    middles = (
        (end, (end + start) // 2 if isinstance(end, int) else (end + start) / 2, start)
        for end, (start, _) in zip(reached, spans[1:], strict=False)
    )
    return [middle for end, middle, start in middles if end < middle < start]


def values_on(grid: NDArray[Any], line: Line) -> NDArray[np.float64]:
    """Exact at the line's own x, linear between them, and NaN outside the line or by a non-finite value."""
    right = np.minimum(np.searchsorted(line.x, grid), len(line.x) - 1)
    left = np.maximum(right - 1, 0)
    with np.errstate(all="ignore"):
        share = (grid - line.x[left]) / (line.x[right] - line.x[left])
        between = line.y[left] + share * (line.y[right] - line.y[left])
    values = np.where(line.x[right] == grid, line.y[right], between)
    return np.where((grid >= line.x[0]) & (grid <= line.x[-1]) & np.isfinite(values), values, np.nan)


def _evenly(axis: NDArray[Any], size: int) -> NDArray[Any]:
    return axis if len(axis) <= size else axis[np.linspace(0, len(axis) - 1, size).round().astype(np.intp)]


def distinct(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """`np.unique` hashes integers, which is many times slower than this sort."""
    ordered = np.sort(np.concatenate(parts))
    kept: NDArray[Any] = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return kept
