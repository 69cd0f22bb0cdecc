"""The points and media that a Writer has not delivered yet."""

import secrets
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import pydantic_core

from rldeck.client.media_parcels import MediaBodies, Span
from rldeck.media.items import Item, batches

_BATCH_POINTS = 20_000
_BATCH_SERIES = 5_000


class Parcel(NamedTuple):
    """Points, or else media, that were packed together."""

    number: int
    packed_at: float
    series: bytes
    """As JSON, without the brackets of their list."""
    positions: list[int]
    """For each series, how many points of its tag came before."""
    points: int
    media: Span | None = None


class Batch(NamedTuple):
    route: str
    key: str
    """The same on every try, so that the server stores the batch once."""
    body: bytes
    parcels: int


class Outbox:
    """Any thread adds to `points` and `media`, with no lock. The rest is for the Writer's own threads."""

    def __init__(self) -> None:
        self.points: deque[tuple[str, int, float, float]] = deque()
        self.media: deque[Item] = deque()
        self.packed = self.delivered = 0
        """Counts of parcels."""
        self.points_waiting = 0
        """In the parcels. An item of media counts as one."""
        self._parcels: deque[Parcel] = deque()
        self._counts: Counter[str] = Counter()
        self._batch: Batch | None = None
        self._bodies = MediaBodies()
        self._lock = threading.Lock()

    def pack(self) -> None:
        with self._lock:
            left = len(self.points)
            while left:
                left -= self._pack_parcel(min(left, _BATCH_POINTS))
            if self.media:
                with suppress(OSError):  # the disk is full, so they wait in memory
                    self._pack_media()

    def next_batch(self) -> Batch:
        """The oldest parcels, so that a backlog takes few requests. It is the same until delivered."""
        with self._lock:
            if self._batch is None and (span := self._parcels[0].media):
                self._batch = Batch("media", "", self._bodies.read(span), 1)
            if self._batch is None:
                taken, points, series = [], 0, 0
                for parcel in takewhile(lambda parcel: not parcel.media, self._parcels):
                    points, series = points + parcel.points, series + len(parcel.positions)
                    if points > _BATCH_POINTS or series > _BATCH_SERIES:
                        break
                    taken.append(parcel.series)
                body = b'{"series":[%b]}' % b",".join(taken)
                self._batch = Batch("metrics", secrets.token_hex(16), body, len(taken))
            return self._batch

    def mark_delivered(self, batch: Batch) -> None:
        with self._lock:
            for _ in range(batch.parcels):
                self.points_waiting -= self._parcels.popleft().points
            self.delivered += batch.parcels
            self._batch = None
            if not self._parcels:
                self._bodies.clear()

    def media_of(self, parcel: Parcel) -> bytes:
        """Nothing, once it is delivered."""
        with self._lock:
            return (
                self._bodies.read(parcel.media) if parcel.media and parcel.number >= self.delivered else b""
            )

    def waiting(self, start: int = 0) -> list[Parcel]:
        """The parcels from this number on."""
        with self._lock:
            return list(takewhile(lambda parcel: parcel.number >= start, reversed(self._parcels)))[::-1]

    def seconds_waited(self) -> float:
        with self._lock:
            return time.monotonic() - self._parcels[0].packed_at if self._parcels else 0.0

    def _pack_media(self) -> None:
        for batch in batches(self.media.copy()):
            span = self._bodies.add(batch)
            self._parcels.append(Parcel(self.packed, time.monotonic(), b"", [], len(batch), span))
            self.packed += 1
            self.points_waiting += len(batch)
            for _ in batch:
                self.media.popleft()

    def _pack_parcel(self, most: int) -> int:
        series: dict[str, dict[str, Any]] = {}
        points = 0
        while points < most and len(series) < _BATCH_SERIES:
            tag, step, value, wall_time = self.points.popleft()
            points += 1
            if tag not in series:
                series[tag] = {"tag": tag, "step": [], "value": [], "wall_time": []}
            columns = series[tag]
            columns["step"].append(step)
            columns["value"].append(value)
            columns["wall_time"].append(wall_time)
        content = pydantic_core.to_json(list(series.values()), inf_nan_mode="strings")[1:-1]
        positions = [self._counts[tag] for tag in series]
        self._counts.update({tag: len(columns["step"]) for tag, columns in series.items()})
        self._parcels.append(Parcel(self.packed, time.monotonic(), content, positions, points))
        self.packed += 1
        self.points_waiting += points
        return points
