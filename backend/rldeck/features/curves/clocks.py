"""Turns wall times into seconds of training, which stand still while a run does.

A run's clock is the one that its worker kept, or else what its logs tell of its start and its pauses.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import LargeBinary, bindparam, func, select
from sqlalchemy.orm import Session

from rldeck.features.curves.statistics import Floats
from rldeck.logs.paths import start_time
from rldeck.logs.series import EARLIEST_DATE
from rldeck.points import POINT, Points
from rldeck.store import series
from rldeck.store.tables import Chunk, ImportedRun, Run, Series

Mark = Sequence[float]
"""A wall time at which the training went on, and the seconds that it had trained by then."""

_NEIGHBOURS = 8
_LEAST_PAUSE = 2.0
"""A gap holds a pause only if it is this many times as long as those around it."""


@dataclass(frozen=True)
class Clock:
    marks: Sequence[Mark]

    def at(self, wall_times: Floats) -> Floats:
        walls, seconds = np.array(self.marks, np.float64).T
        # Two workers' clocks may disagree, and a search needs its times in order.
        mark = np.searchsorted(np.maximum.accumulate(walls)[1:], wall_times, side="right")
        readings: Floats = np.minimum(
            wall_times - (walls - seconds)[mark], np.append(seconds[1:], np.inf)[mark]
        )
        return readings

    def timed(self, pieces: Iterable[Points]) -> Iterator[tuple[Points, Floats]]:
        """Each piece of one series, in order, with its points' seconds: NaN where a point has no time.

        Times that are no dates count from the start already. They fall back where the steps go on, as
        Stable-Baselines3's do at each call of `learn`, and then add to the time before.
        """
        offset, last_time, last_step = 0.0, 0.0, 0
        for points in pieces:
            times = np.ascontiguousarray(points["wall_time"])
            seconds = self.at(times)
            seconds[~np.isfinite(times)] = np.nan
            if len(undated := np.flatnonzero((times <= EARLIEST_DATE) & (times > -np.inf))):
                own, steps = times[undated], points["step"][undated]
                before = np.append(last_time, own[:-1])
                restarted = (own >= 0) & (own <= before / 2) & (steps > np.append(last_step, steps[:-1]))
                offsets = offset + np.cumsum(np.where(restarted, before, 0.0))
                seconds[undated] = own + offsets
                offset, last_time, last_step = offsets[-1], own[-1], steps[-1]
            yield points, seconds

    def seconds(self, series: Points) -> Floats:
        return next(self.timed([series]))[1]


def clock_skipping(times: Floats, gaps: Iterable[int]) -> Clock:
    """Counts from the first of the rising `times`. Gap `i` follows time `i`, and may hold a pause.

    When the training stopped within a gap is not known, so the gap counts as long as those around it.
    """
    lengths = np.diff(times)
    marks, paused = [(float(times[0]), 0.0)], 0.0
    for gap in sorted(set(gaps)):
        around = np.append(lengths[max(gap - _NEIGHBOURS, 0) : gap], lengths[gap + 1 : gap + 1 + _NEIGHBOURS])
        usual = float(np.median(around)) if len(around) else 0.0
        if lengths[gap] > _LEAST_PAUSE * usual:
            resumed = float(times[gap + 1]) - usual
            paused += resumed - float(times[gap])
            marks.append((resumed, resumed - float(times[0]) - paused))
    return Clock(marks)


_FIRST_CHUNK = select(Chunk.points).where(Chunk.series_id == Series.id).order_by(Chunk.stop).limit(1)
_FIRST_POINTS = select(
    Series.tag,
    Series.count,
    func.substr(
        func.coalesce(_FIRST_CHUNK.scalar_subquery(), Series.tail), 1, POINT.itemsize, type_=LargeBinary
    ),
).where(Series.run_id == bindparam("run_id"), Series.count > 0)


class _Dated(NamedTuple):
    points: int
    tag: str
    first_time: float


def clock_of(session: Session, run: Run) -> Clock:
    if run.clock:
        return Clock(run.clock)
    if run.experiment.source == "trained":
        return clock_of_attempts(session, run, run.attempt)
    dated = _dated_series(session, run)
    start = min((each.first_time for each in dated), default=0.0)
    resumes = _resumes(session, run)
    times = _times(session, run, start, dated if resumes else [])
    gaps = np.searchsorted(times, resumes) - 1
    return clock_skipping(times, gaps[(gaps >= 0) & (gaps < len(times) - 1)].tolist())


def clock_of_attempts(session: Session, run: Run, attempts: int) -> Clock:
    """For a training whose worker kept no clock: the longest gaps are taken to lie between its attempts."""
    start = run.started_at.timestamp() if run.started_at else first_date(session, run)
    times = _times(session, run, start, _dated_series(session, run) if attempts > 1 else [])
    return clock_skipping(times, np.argsort(-np.diff(times))[: attempts - 1].tolist())


def seconds_between_ends(session: Session, run: Run) -> float | None:
    """How long an imported run trained, from its `started_at` to its `finished_at`."""
    if run.started_at is None or run.finished_at is None:
        return None
    start, end = clock_of(session, run).at(
        np.array([run.started_at.timestamp(), run.finished_at.timestamp()])
    )
    return float(end - start)


def first_date(session: Session, run: Run) -> float:
    """The wall time of the run's first point; 0 if its points have no dates."""
    return min((each.first_time for each in _dated_series(session, run)), default=0.0)


def _resumes(session: Session, run: Run) -> list[float]:
    """When each of its files but the first was begun: a resumed training opens a new one."""
    imported = session.get(ImportedRun, run.id)
    starts = (
        file.get("began") or start_time(path) for path, file in (imported.files if imported else {}).items()
    )
    return sorted(set(filter(None, starts)))[1:]


def _dated_series(session: Session, run: Run) -> list[_Dated]:
    rows = session.execute(_FIRST_POINTS, {"run_id": run.id})
    every = (
        _Dated(count, tag, float(np.frombuffer(first, POINT)["wall_time"][0])) for tag, count, first in rows
    )
    return [each for each in every if EARLIEST_DATE < each.first_time < np.inf]


def _times(session: Session, run: Run, start: float, dated: list[_Dated]) -> Floats:
    """`start`, and the later times of the longest series, which shows a pause most sharply."""
    if not dated:
        return np.array([start])
    times = series.read(session, run.id, max(dated).tag)["wall_time"]
    return np.unique(np.append(start, times[(times > start) & np.isfinite(times)]))
