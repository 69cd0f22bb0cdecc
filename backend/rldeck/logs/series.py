"""Series of any length, kept in a scratch file so that reading logs needs little memory."""

from array import array
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from rldeck.points import POINT, Points, join_points

CHUNK_POINTS = 65_536
EARLIEST_DATE = 1e8
"""A wall time below this is no date, but seconds since the run began."""


class _Segment(NamedTuple):
    offset: int
    size: int
    highest_step: int


class Series:
    """The points of one tag, in logged order. All series of an import share one scratch file."""

    def __init__(self, spool: IO[bytes], points: Points | None = None) -> None:
        self._spool = spool
        self._clear()
        if points is not None:
            self.append(points)

    def __len__(self) -> int:
        return self._length

    @property
    def first_step(self) -> int:
        return int(self._read(self._index[0], 1)["step"][0])

    def append(self, points: Points) -> None:
        for start in range(0, len(points), CHUNK_POINTS):
            self._write(self._spool.seek(0, 2), points[start : start + CHUNK_POINTS])

    def followed_by(self, later: "Series") -> "Series":
        joined = Series(self._spool)
        joined._index = self._index + later._index
        joined._length = len(self) + len(later)
        joined.highest_step = max(self.highest_step, later.highest_step)
        return joined

    def before(self, step: int) -> "Series":
        """The points whose step is lower. This series stays whole."""
        if self.highest_step < step:
            return self
        earlier = Series(self._spool)
        for segment in self._segments():
            if segment.highest_step < step:
                earlier._add(segment)
            else:
                points = self._read(segment.offset, segment.size)
                earlier.append(points[points["step"] < step])
        return earlier

    def index_of(self, step: int) -> int:
        """Of the first point at or after the step; the length if there is none."""
        index = 0
        for offset, size, highest_step in self._segments():
            if highest_step >= step:
                return index + int((self._read(offset, size)["step"] >= step).argmax())
            index += size
        return index

    def drop_from(self, step: int) -> int:
        """Removes the points at or after `step`, and returns how many. Only for a series being read."""
        if self.highest_step < step:
            return 0
        before, segments = len(self), list(self._segments())
        self._clear()
        for segment in segments:
            if segment.highest_step < step:
                self._add(segment)
            else:
                points = self._read(segment.offset, segment.size)
                self._write(segment.offset, points[points["step"] < step])
        return before - len(self)

    def chunks(self, start: int = 0) -> Iterator[Points]:
        """The points from this index on."""
        for offset, size, _ in self._segments():
            if start < size:
                yield self._read(offset, size)[start:]
            start = max(0, start - size)

    def load(self) -> Points:
        return join_points(self.chunks())

    def _clear(self) -> None:
        self._index = array("q")  # the segments, flat: logs with thousands of tags have millions
        self._length, self.highest_step = 0, -(2**63)

    def _segments(self) -> Iterator[_Segment]:
        return map(_Segment, self._index[::3], self._index[1::3], self._index[2::3])

    def _add(self, segment: _Segment) -> None:
        self._index.extend(segment)
        self._length += segment.size
        self.highest_step = max(self.highest_step, segment.highest_step)

    def _write(self, offset: int, points: Points) -> None:
        if len(points):
            self._spool.seek(offset)
            self._spool.write(points.tobytes())
            self._add(_Segment(offset, len(points), int(points["step"].max())))

    def _read(self, offset: int, size: int) -> Points:
        self._spool.seek(offset)
        return np.frombuffer(self._spool.read(size * POINT.itemsize), POINT)
