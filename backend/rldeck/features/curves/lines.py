"""One run's series as x and y."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Line(NamedTuple):
    x: NDArray[Any]  # integers for steps and indices, which floats would round past 2**53
    y: NDArray[np.float64]

    def at(self, selection: slice | NDArray[Any]) -> "Line":
        return Line(self.x[selection], self.y[selection])


def placed(x: NDArray[Any], values: NDArray[np.float64]) -> Line:
    """Without the points that have no x, as some have no time."""
    known = np.isfinite(x)
    return Line(x, values) if known.all() else Line(x, values).at(known)


def as_function(line: Line) -> Line:
    """With x strictly rising. Where an x was logged more than once, the last value counts."""
    if np.all(line.x[1:] > line.x[:-1]):
        return line
    ordered = line.at(np.argsort(line.x, kind="stable"))
    return ordered.at(np.append(ordered.x[1:] != ordered.x[:-1], True))


def window(line: Line, low: float | None, high: float | None) -> Line:
    """The points within the bounds, and those next to them, so that the line runs off the chart's edges."""
    if (low is None and high is None) or len(line.x) == 0:
        return line
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    before, after = line.x < low, line.x > high
    crossing = ~((before[1:] & before[:-1]) | (after[1:] & after[:-1]))
    return line.at(~(before | after) | np.append(crossing, False) | np.insert(crossing, 0, False))
