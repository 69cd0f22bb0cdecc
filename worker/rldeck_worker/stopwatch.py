"""Keeps a run's clock while it trains: pauses, outages, a machine's sleep and lost work do not count."""

import time
from collections.abc import Sequence

import numpy as np
from sqlalchemy.orm import Session

from rldeck.features.curves.clocks import Clock, Mark, clock_of_attempts
from rldeck.store import series
from rldeck.store.tables import Run

_LARGEST_DRIFT_SECONDS = 0.5


class Stopwatch:
    def __init__(self, marks: Sequence[Mark], seconds: float) -> None:
        self._earlier = [mark for mark in marks if mark[1] < seconds]
        self._own: list[Mark] = []
        self._seconds_at_start = seconds
        self.start()

    def start(self) -> None:
        """Counts from now, so what it took to set the training up is left out."""
        self._zero = time.monotonic() - self._seconds_at_start
        self._own = [(time.time(), self._seconds_at_start)]

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._zero

    @property
    def marks(self) -> list[list[float]]:
        return [list(mark) for mark in (*self._earlier, *self._own)]

    def wall_time(self) -> float:
        """For a point. A sleep of the machine shows as a drift, since it stops the monotonic clock."""
        now, seconds = time.time(), self.seconds
        marked_time, marked_seconds = self._own[-1]
        if abs((now - marked_time) - (seconds - marked_seconds)) > _LARGEST_DRIFT_SECONDS:
            self._own.append((now, seconds))
        return now

    def wait(self, seconds: float) -> None:
        """Sleeps without counting it."""
        time.sleep(seconds)
        self._zero += seconds


def stopwatch_for(session: Session, run: Run) -> Stopwatch:
    """Set to where the run's recovery checkpoint left it. The series must be cut back to that already."""
    if run.recovery is None:
        return Stopwatch([], 0.0)
    if run.clock and "seconds" in run.recovery:
        return Stopwatch(run.clock, run.recovery["seconds"])
    clock = Clock(run.clock) if run.clock else clock_of_attempts(session, run, run.attempt - 1)
    lasts = [
        series.read(session, run.id, tag, count - 1) for tag, count in series.counts(session, run.id).items()
    ]
    return Stopwatch(clock.marks, float(np.max([clock.seconds(last)[0] for last in lasts], initial=0.0)))
