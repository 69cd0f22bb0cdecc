"""Keeps each queued job's reason for waiting true."""

from sqlalchemy import select

from rldeck.features.operations.workers.fit import waiting_reason
from rldeck.store import jobs, workers
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Job, Lane


class WaitingReasons:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._digests: set[str] = set()
        self._known: dict[tuple[str | None, Lane], str | None] = {}

    def __call__(self) -> None:
        queued = select(Job.experiment_id, Job.lane, Job.waiting).where(Job.status == "queued").distinct()
        with self._database.read() as session:
            digests = {digest for worker in workers.ready(session) if (digest := worker.catalogue_digest)}
            earlier = self._known if digests == self._digests else {}
            known, stale = {}, set()
            for experiment_id, lane, said in session.execute(queued).all():
                group = experiment_id, lane
                if group in earlier:
                    known[group] = earlier[group]
                else:
                    experiment = session.get(Experiment, experiment_id) if experiment_id else None
                    catalogues = [workers.catalogue_of(session, digest) for digest in digests]
                    known[group] = waiting_reason(experiment, lane, catalogues)
                if known[group] != said:
                    stale.add(group)
        self._digests, self._known = digests, known
        for experiment_id, lane in stale:
            with self._database.write() as session:
                for job in jobs.lock(
                    session, Job.status == "queued", Job.experiment_id == experiment_id, Job.lane == lane
                ):
                    jobs.set_waiting(session, job, known[experiment_id, lane])
