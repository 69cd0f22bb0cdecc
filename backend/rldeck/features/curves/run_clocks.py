"""A run's clock: the one that its worker kept, or else what its logs tell of its start and its pauses."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import LargeBinary, bindparam, func, select
from sqlalchemy.orm import Session

from rldeck.features.curves.clock import Clock, clock_skipping
from rldeck.features.curves.statistics import Floats
from rldeck.logs.paths import start_time
from rldeck.logs.points import EARLIEST_DATE
from rldeck.points import POINT
from rldeck.store import series
from rldeck.store.tables import Chunk, ImportedRun, Run, Series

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
