"""One run's series, read no further than a check needs."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.curves.statistics import Floats
from rldeck.points import Points
from rldeck.spec import Hyperparams, load_spec
from rldeck.spec.submission import built_in_reading
from rldeck.store import series
from rldeck.store.tables import Run, Series


def finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


class RunLog:
    def __init__(self, session: Session, run: Run) -> None:
        self.run = run
        self._session = session
        self._series = {row.tag: row for row in session.scalars(select(Series).filter_by(run_id=run.id))}

    def find(self, tags: Iterable[str | None]) -> Series | None:
        """The first of these that the run has logged."""
        return next((self._series[tag] for tag in tags if tag in self._series), None)

    def points(self, logged: Series) -> Points:
        return series.read(self._session, self.run.id, logged.tag)

    def early(self, logged: Series) -> Floats:
        """The first hundredth, or the first value."""
        return series.read(self._session, self.run.id, logged.tag, 0, logged.count // 100 + 1)["value"]

    def recent(self, logged: Series) -> Floats:
        """The last tenth, and at least three values if there are that many."""
        start = max(min(logged.count * 9 // 10, logged.count - 3), 0)
        return series.read(self._session, self.run.id, logged.tag, start)["value"]

    @property
    def hyperparams(self) -> Hyperparams | None:
        """None where the algorithm is not known here, as for imported logs or a script."""
        stored = self.run.experiment.spec
        return built_in_reading(load_spec(stored)) if stored else None

    @property
    def return_range(self) -> tuple[float, float] | None:
        returns = self.find([self.run.experiment.return_tag])
        if returns is None or returns.minimum is None or returns.maximum is None:
            return None
        return returns.minimum, returns.maximum

    @cached_property
    def has_learned(self) -> bool:
        """Whether the run is solved, or half way there from its start; with no threshold, to its own best."""
        threshold = self.run.experiment.reward_threshold
        if threshold is not None and self.run.score and float(self.run.score["mean"]) >= threshold:
            return True
        returns = self.find([self.run.experiment.return_tag])
        if returns is None or returns.maximum is None:
            return False
        early, recent = finite(self.early(returns)), finite(self.recent(returns))
        if not len(early) or not len(recent):
            return False
        start, now = early.mean(), recent.mean()
        if threshold is not None:
            return bool(now >= min((start + threshold) / 2, threshold))
        # A flat line is at its own best too, so the gain must also be more than noise.
        return bool(now - start > max((returns.maximum - start) / 2, 0.1 * abs(start)))
