"""Turns wall times into seconds of training, which stand still while a run does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rldeck.features.curves.statistics import Floats
from rldeck.logs.points import EARLIEST_DATE
from rldeck.points import Points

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
