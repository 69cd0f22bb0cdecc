"""A point, as logs are read and series are stored. Its 24 bytes are part of the stored format."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

POINT = np.dtype([("step", "<i8"), ("value", "<f8"), ("wall_time", "<f8")])
Points = NDArray[np.void]
"""An array of POINT. A wall time that a log does not give is NaN."""


def make_points(step: ArrayLike, value: ArrayLike, wall_time: ArrayLike = np.nan) -> Points:
    points = np.empty(np.shape(step), POINT)
    points["step"], points["value"], points["wall_time"] = step, value, wall_time
    return points


def join_points(pieces: Iterable[Points]) -> Points:
    """As bytes, since `numpy.concatenate` compares the fields of each piece. The result is read-only."""
    return np.frombuffer(b"".join(piece.tobytes() for piece in pieces), POINT)
