"""Takes the first job in line that this worker has the means for."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import and_, select

from rldeck.features.operations.workers.fit import obstacle
from rldeck.spec import Catalogue
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Job, Lane

_MAX_PASSED_OVER = 10_000


class Claimer:
    def __init__(
        self, database: Database, worker_id: str, catalogue: Catalogue, lease_seconds: float
    ) -> None:
        self._database = database
        self._worker_id = worker_id
        self._catalogue = catalogue
        self._lease_seconds = lease_seconds
        # Neither a spec nor this worker's catalogue ever changes, so what did not fit never will.
        self._passed_over: set[tuple[str, Lane]] = set()
        is_onnx = and_(Job.kind == jobs.CONVERT, Job.payload["format"].as_string() == "onnx")
        self._within_means = () if catalogue.writes_onnx else (~is_onnx,)

    def claim(self, lanes: Collection[Lane]) -> tuple[Job, dict[str, Any] | None] | None:
        """The job and, for a training, its spec."""
        if len(self._passed_over) > _MAX_PASSED_OVER:
            self._passed_over.clear()
        while lanes:
            # Looked at before any lock is taken: an idle worker then never writes.
            with self._database.read() as session:
                first = session.scalar(jobs.next_in_line(lanes, self._passed_over).where(*self._within_means))
                if first is None:
                    break
                experiment = session.get(Experiment, first.experiment_id) if first.experiment_id else None
            if experiment and obstacle(experiment, first.lane, self._catalogue):
                self._passed_over.add((experiment.id, first.lane))
                continue
            alike = jobs.next_in_line([first.lane]).where(
                Job.experiment_id == first.experiment_id, *self._within_means
            )
            with self._database.write() as session:
                job = jobs.claim(session, self._worker_id, alike, self._lease_seconds)
            if job:
                return job, experiment.spec if experiment and job.lane == "training" else None
            # Another worker holds the row. If it is still first in line, that worker is slow to commit.
            with self._database.read() as session:
                if session.scalar(select(Job.status).filter_by(id=first.id)) == "queued":
                    break
        return None
