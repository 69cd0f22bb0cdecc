"""Series of any length, kept in a scratch file so that reading logs needs little memory."""

from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

POINT = np.dtype([("step", "<i8"), ("value", "<f8"), ("wall_time", "<f8")])
Points = NDArray[np.void]
"""An array of POINT. A wall time that the log does not give is NaN."""

CHUNK_POINTS = 65_536
EARLIEST_DATE = 1e8
"""A wall time below this is no date, but seconds since the run began."""


def make_points(step: ArrayLike, value: ArrayLike, wall_time: ArrayLike = np.nan) -> Points:
    points = np.empty(np.shape(step), POINT)
    points["step"], points["value"], points["wall_time"] = step, value, wall_time
    return points


def join_points(chunks: Iterable[Points]) -> Points:
    return np.concatenate([np.empty(0, POINT), *chunks])


class _Segment(NamedTuple):
    offset: int
    size: int
    first_step: int
    highest_step: int


class Series:
    """The points of one tag, in logged order. All series of an import share one scratch file."""

    def __init__(self, spool: IO[bytes], points: Points | None = None) -> None:
        self._spool = spool
        self._segments: list[_Segment] = []
        self.highest_step = -(2**63)
        if points is not None:
            self.append(points)

    def __len__(self) -> int:
        return sum(segment.size for segment in self._segments)

    def __bool__(self) -> bool:
        return bool(self._segments)

    @property
    def first_step(self) -> int:
        return self._segments[0].first_step

    def append(self, points: Points) -> None:
        for start in range(0, len(points), CHUNK_POINTS):
            chunk = points[start : start + CHUNK_POINTS]
            offset = self._spool.seek(0, 2)
            self._spool.write(chunk.tobytes())
            self._add(_Segment(offset, len(chunk), int(chunk["step"][0]), int(chunk["step"].max())))

    def extend(self, later: "Series") -> None:
        for segment in later._segments:
            self._add(segment)

    def drop_from(self, step: int) -> int:
        """Remove the points at or after `step`, and return how many they were."""
        if self.highest_step < step:
            return 0
        before, segments = len(self), self._segments
        self._segments, self.highest_step = [], -(2**63)
        for segment in segments:
            if segment.highest_step < step:
                self._add(segment)
            else:
                points = self._read(segment)
                self.append(points[points["step"] < step])
        return before - len(self)

    def chunks(self) -> Iterator[Points]:
        return (self._read(segment) for segment in self._segments)

    def load(self) -> Points:
        return join_points(self.chunks())

    def _add(self, segment: _Segment) -> None:
        self._segments.append(segment)
        self.highest_step = max(self.highest_step, segment.highest_step)

    def _read(self, segment: _Segment) -> Points:
        self._spool.seek(segment.offset)
        return np.frombuffer(self._spool.read(segment.size * POINT.itemsize), POINT)
