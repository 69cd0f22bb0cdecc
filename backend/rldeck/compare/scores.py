"""One number for each run, and the step at which it first reached a threshold."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.compare.views import SeedScore
from rldeck.store import series
from rldeck.store.tables import Run, Series

# These hold single episodes, and one lucky episode does not solve an environment.
_EPISODE_TAGS = ("episode/return", "episodic_return", "episode_reward", "episode_rewards")
_EPISODES_TO_SOLVE = 100


class Extent(NamedTuple):
    length: int
    last_step: int
    minimum: float | None
    maximum: float | None


class Scorer:
    """Reads the runs of one experiment."""

    def __init__(self, session: Session, experiment_id: str, tag: str | None, *, evaluations: bool) -> None:
        """With `evaluations`, a closing evaluation goes before the tag."""
        self._session, self._tag, self._evaluations = session, tag or "", evaluations
        columns = (Series.run_id, Series.count, Series.last_step, Series.minimum, Series.maximum)
        query = select(*columns).join(Run).where(Run.experiment_id == experiment_id, Series.tag == self._tag)
        self.extents = {row[0]: Extent._make(row[1:]) for row in session.execute(query)}

    def scores(self, runs: Iterable[Run]) -> list[SeedScore]:
        """Of the runs that have a finite one."""
        return [score for run in runs if (score := self._score(run)) and math.isfinite(score.score)]

    def steps_to(self, run_id: str, threshold: float, sign: int) -> int | None:
        """The first step at which the tag is at least the threshold; with a `sign` of -1, at most."""
        extent = self.extents.get(run_id)
        best = extent and (extent.maximum if sign > 0 else extent.minimum)
        if best is None or sign * best < sign * threshold:
            return None
        points = series.read(self._session, run_id, self._tag)
        steps, values = points["step"], points["value"]
        if self._tag.endswith(_EPISODE_TAGS):
            finite = np.isfinite(values)
            window = min(_EPISODES_TO_SOLVE, int(finite.sum()))
            totals = np.insert(values[finite], 0, 0).cumsum()
            steps, values = steps[finite][window - 1 :], (totals[window:] - totals[:-window]) / window
        reached = (values >= threshold if sign > 0 else values <= threshold) & np.isfinite(values)
        return int(steps[reached.argmax()]) if reached.any() else None

    def _score(self, run: Run) -> SeedScore | None:
        if self._evaluations and run.score:
            mean = float(run.score["mean"])
            return SeedScore(run_id=run.id, seed=run.seed, score=mean, source="closing_evaluation")
        if run.id not in self.extents:
            return None
        start = self.extents[run.id].length * 9 // 10
        values = series.read(self._session, run.id, self._tag, start)["value"]
        finite = values[np.isfinite(values)]
        if not len(finite):
            return None
        # About the first value, so that a flat line scores exactly that, and ties stay ties.
        mean = finite[0] + np.mean(finite - finite[0])
        return SeedScore(run_id=run.id, seed=run.seed, score=mean, source="last_tenth")
