"""One number for each run, and the step at which it first reached a threshold."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations import under
from rldeck.features.compare.measures import Measure
from rldeck.features.compare.metrics import Result, was_measured
from rldeck.features.curves.statistics import Floats
from rldeck.points import Points
from rldeck.schemas.answers.compare import ScoreSource, SeedScore
from rldeck.store import series
from rldeck.store.tables import Run, Series

_EPISODES_TO_SOLVE = 100  # one lucky episode does not solve an environment

Answer = TypeVar("Answer")


class Extent(NamedTuple):
    length: int
    last_step: int
    last: float | None
    minimum: float | None
    maximum: float | None


class Scorer:
    """Reads the runs of one experiment."""

    def __init__(self, session: Session, experiment_id: str, measure: Measure) -> None:
        self._session, self._experiment_id, self.measure = session, experiment_id, measure
        self._tag, self._closing, self._metric = measure.tag or "", measure.closing, measure.metric
        columns = (Series.run_id, Series.count, Series.last_step, Series.last, Series.minimum, Series.maximum)
        query = select(*columns).join(Run).where(Run.experiment_id == experiment_id, Series.tag == self._tag)
        self.extents = {row[0]: Extent._make(row[1:]) for row in session.execute(query)}
        self.evaluations = under.find(session, measure.under, experiment_id) if measure.under else {}

    def by(self, measure: Measure) -> "Scorer":
        return Scorer(self._session, self._experiment_id, measure)

    def results(self, runs: Iterable[Run]) -> list[Result]:
        """The evaluations that score them, of those that have one."""
        return [result for run in runs if (result := self._result(run))]

    def scores(self, runs: Iterable[Run]) -> list[SeedScore]:
        """Of the runs that have a finite one."""
        return [score for run in runs if (score := self._score(run)) and math.isfinite(score.score)]

    def up_to(self, run_id: str, step: int) -> float:
        """The tag's last tenth as it stood at this step; NaN if there was none."""
        return self._once(self._last_tenth_at, run_id, step) if run_id in self.extents else math.nan

    def ending_early(self, run_id: str, steps: int) -> float:
        """The mean over a tenth of the run's steps, which ends this many before the run does."""
        return self._once(self._tenth_of_steps, run_id, steps)

    def diverged(self, run: Run) -> bool:
        score = self._score(run)
        return score is not None and not math.isfinite(score.score)

    def steps_to(self, run_id: str, threshold: float, sign: int) -> int | None:
        """The first step at which the tag is at least the threshold; with a `sign` of -1, at most."""
        extent = self.extents.get(run_id)
        best = extent and (extent.maximum if sign > 0 else extent.minimum)
        if best is None or sign * best < sign * threshold:
            return None
        return self._once(self._first_step_at, run_id, threshold, sign)

    def _once(self, read: Callable[..., Answer], run_id: str, *arguments: Hashable) -> Answer:
        """A live page asks again every second or two, and few of its runs' series have changed by then."""
        held: list[Answer] = _slot(read.__name__, run_id, self.measure, self.extents[run_id], *arguments)
        if not held:
            held.append(read(run_id, *arguments))
        return held[0]

    def _first_step_at(self, run_id: str, threshold: float, sign: int) -> int | None:
        for steps, values in self._progress(run_id):
            reached = (sign * values >= sign * threshold) & np.isfinite(values)
            if reached.any():
                return int(steps[reached.argmax()])
        return None

    def _progress(self, run_id: str) -> Iterator[tuple[NDArray[np.int64], Floats]]:
        """The steps and values that are held against a threshold, in blocks, so that a search stops early."""
        if not self.measure.of_single_episodes:
            for block in series.read_blocks(self._session, run_id, self._tag):
                yield block["step"], block["value"]
            return
        points = series.read(self._session, run_id, self._tag)
        points = points[np.isfinite(points["value"])]
        if window := min(_EPISODES_TO_SOLVE, len(points)):
            totals = np.insert(points["value"], 0, 0).cumsum()
            yield points["step"][window - 1 :], (totals[window:] - totals[:-window]) / window

    def _result(self, run: Run) -> Result | None:
        if not self.measure.under:
            return run.score
        job = self.evaluations.get(run.id)
        return job.result if job and job.status == "finished" else None

    def _score(self, run: Run) -> SeedScore | None:
        if self._closing:
            result = self._result(run)
            if not result or (self._metric and not was_measured(result)):
                return None
            mean = float(result["metrics"].get(self._metric, "nan") if self._metric else result["mean"])
            source: ScoreSource = "evaluation_under" if self.measure.under else "closing_evaluation"
            return SeedScore(run_id=run.id, seed=run.seed, score=mean, source=source)
        if run.id not in self.extents:
            return None
        mean = self._once(self._last_tenth, run.id, self.extents[run.id].length)
        return SeedScore(run_id=run.id, seed=run.seed, score=mean, source="last_tenth")

    def _last_tenth_at(self, run_id: str, step: int) -> float:
        count = 0
        for block in series.read_blocks(self._session, run_id, self._tag):
            if (later := block["step"] > step).any():
                count += int(later.argmax())
                break
            count += len(block)
        return self._last_tenth(run_id, count)

    def _tenth_of_steps(self, run_id: str, early: int) -> float:
        points = series.read(self._session, run_id, self._tag)
        points = points[np.isfinite(points["value"])]
        steps = np.maximum.accumulate(points["step"])
        end = max(steps[-1] - early, steps[0])
        count = int(np.searchsorted(steps, end, side="right"))
        if self.measure.window:
            return _last_tenth_of_running_mean(points[:count], self.measure.window)
        # The first point stands for some steps too. At even steps, this is then the last tenth of the points.
        tenth = (steps[-1] - steps[0] + np.ptp(steps[:2])) / 10
        values = points["value"][min(np.searchsorted(steps, end - tenth, side="right"), count - 1) : count]
        return float(values[0] + np.mean(values - values[0]))

    def _last_tenth(self, run_id: str, count: int) -> float:
        if self.measure.window:
            points = series.read(self._session, run_id, self._tag, 0, count)
            return _last_tenth_of_running_mean(points[np.isfinite(points["value"])], self.measure.window)
        mean = series.last_tenth_mean(self._session, run_id, self._tag, count)
        return math.nan if mean is None else mean


def _last_tenth_of_running_mean(episodes: Points, window: int) -> float:
    """As if it had been logged at even steps. Episodes are not: the better ones may well be longer."""
    if not len(episodes):
        return math.nan
    steps, values = np.maximum.accumulate(episodes["step"]), episodes["value"]
    moments = steps[0] + (steps[-1] - steps[0]) * np.linspace(0.9, 1, 101)[1:]
    ended = np.searchsorted(steps, moments, side="right").clip(1)
    begun = np.maximum(ended - window, 0)
    totals = np.insert(values - values[-1], 0, 0).cumsum()  # about a value, so that a flat line stays exact
    return float(values[-1] + np.mean((totals[ended] - totals[begun]) / (ended - begun)))


@lru_cache(maxsize=20_000)
def _slot(*_key: Hashable) -> list[Any]:
    return []
