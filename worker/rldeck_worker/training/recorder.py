"""Holds a training's points, media and kept checkpoints until they are stored, a batch at a time."""

import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.media.items import Item
from rldeck.media.methods import MediaMethods
from rldeck.points import POINT
from rldeck.store import checkpoints, events, series
from rldeck.store.checkpoints import KeptModel
from rldeck.store.tables import Run
from rldeck_worker.running_job import RunningJob, say
from rldeck_worker.stopwatch import Stopwatch
from rldeck_worker.training.held_media import HeldMedia

Addition = Callable[[Session, Run], None]

PATIENCE_SECONDS = 600


class Recorder(MediaMethods):
    def __init__(
        self, job: RunningJob, stored_counts: dict[str, int], media: HeldMedia, stopwatch: Stopwatch
    ) -> None:
        self.stopwatch, self.media = stopwatch, media
        self._job = job
        self._stored_counts = stored_counts
        self._points: defaultdict[str, list[tuple[int, float, float]]] = defaultdict(list)
        self._models: list[KeptModel] = []
        self._in_doubt = self._store_is_down = False

    def add_scalar(self, tag: str, value: float, step: int) -> None:
        self._points[tag].append((step, value, self.stopwatch.wall_time()))

    def add_model(self, model: KeptModel) -> None:
        self._models.append(model)

    @property
    def counts(self) -> dict[str, int]:
        """Points per tag so far, stored or not."""
        held = {tag: self._stored_counts.get(tag, 0) + len(points) for tag, points in self._points.items()}
        return self._stored_counts | held

    def flush(self, also: Addition, *, wait: bool) -> bool:
        """Stores what is held and calls `also`, in one transaction. An outage loses nothing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._try_flush(also):
            if not wait:
                return False
            if time.monotonic() > deadline:
                part = "artifact store" if self._store_is_down else "database"
                raise TimeoutError(f"The {part} has not taken a write for ten minutes.")
            self.stopwatch.wait(1)
        return True

    def _add_media(self, item: Item) -> None:
        self.media.add(item)

    def _warn_of_media(self, message: str) -> None:
        self.media.notes[message] = None

    def _try_flush(self, also: Addition) -> bool:
        try:
            self.media.pack()
        except OSError as error:
            if not self._store_is_down:
                say(f"Holding points and media until the artifact store takes a file: {error}")
            self._store_is_down = True
            self._job.pulse()
            return False
        self._store_is_down = False
        try:
            with self._job.write() as session:
                run = session.get_one(Run, self._job.run_id)
                self._store(session, run)
                also(session, run)
                self.media.note(run)
                events.announce_run(session, run)
        except OperationalError as error:
            if not self._in_doubt:
                say(f"Holding points until the database answers: {error.orig}")
            self._in_doubt = True
            return False
        self._stored_counts, self._in_doubt = self.counts, False
        self._points.clear()
        self._models.clear()
        self.media.mark_stored()
        return True

    def _store(self, session: Session, run: Run) -> None:
        if self._in_doubt:  # the last commit may have gone through, and only its answer been lost
            series.truncate(session, run, {tag: self._stored_counts.get(tag, 0) for tag in self._points})
        series.append(session, run, {tag: np.array(held, POINT) for tag, held in self._points.items()})
        run.clock, run.training_seconds = self.stopwatch.marks, self.stopwatch.seconds
        checkpoints.add_all(session, run.id, self._models)
        self.media.store(session, run)
