"""One run's series as x and y."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.points import Points

Axis = Literal["step", "time", "index"]


class Line(NamedTuple):
    x: NDArray[Any]  # integers for steps and indices, which floats would round past 2**53
    y: NDArray[np.float64]

    def at(self, selection: slice | NDArray[Any]) -> "Line":
        return Line(self.x[selection], self.y[selection])


def line_of(points: Points, axis: Axis, origin: float | None = None) -> Line:
    """Time is in seconds since `origin`, by default the first point's; points with no time are left out."""
    values = np.ascontiguousarray(points["value"])
    if axis == "step":
        return Line(np.ascontiguousarray(points["step"]), values)
    if axis == "index":
        return Line(np.arange(len(points)), values)
    timed = Line(points["wall_time"], values).at(np.isfinite(points["wall_time"]))
    if origin is None:
        origin = timed.x[0] if len(timed.x) else 0.0
    return Line(timed.x - origin, timed.y)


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
