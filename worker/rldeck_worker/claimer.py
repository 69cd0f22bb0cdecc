"""Takes the first job in line that this worker has the means for."""

from collections import defaultdict

from rldeck.features.operations.workers.cores import lacks_cores
from rldeck.features.operations.workers.fit import Fits, Need, waiting_needs
from rldeck.store import jobs, workers
from rldeck.store.database import Database
from rldeck.store.tables import Job, Worker


class NoCoresError(Exception):
    """The first job in line waits for cores. None may pass it, or a steady stream of small ones would."""


class Claimer:
    def __init__(self, database: Database, worker_id: str, lease_seconds: float) -> None:
        self._database = database
        self._worker_id = worker_id
        self._lease_seconds = lease_seconds
        self._fits: defaultdict[str, Fits] = defaultdict(Fits)

    def first_in_line(self, kind: str) -> Need | None:
        with self._database.read() as session:
            worker = session.get(Worker, self._worker_id)
            if worker is None or worker.drain:
                return None
            line = waiting_needs(session, Job.kind == kind)
            fits = self._fits[kind].of(session, line, workers.digests_of([worker]))
        return next((need for need in line if fits[need].takers), None)

    def claim(self, kind: str) -> Job | None:
        # Looked at before any lock is taken, so that a ticket with no job behind it costs no write.
        if (need := self.first_in_line(kind)) is None:
            return None
        with self._database.read() as session:
            if lacks_cores(session, session.get_one(Worker, self._worker_id), need):
                raise NoCoresError
        with self._database.write() as session:
            return jobs.claim(session, self._worker_id, self._lease_seconds, *need.conditions())
