"""A worker's row: that it is alive, and what it can run."""

import socket
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

import rldeck
from rldeck.schemas.vocabulary import Drain
from rldeck.spec import Catalogue
from rldeck.store import jobs, workers
from rldeck.store.database import Database, clock, note_queue_change
from rldeck.store.tables import Worker, utc_now

_BEAT_SECONDS = 2
_MISSED_AFTER_SECONDS = 10


class Presence:
    def __init__(self, database: Database, worker_id: str, slots: int) -> None:
        self.worker_id = worker_id
        self.slots = slots
        self.catalogue = Catalogue()
        self.digest = ""
        self.drain: Drain | None = None
        self._database = database
        self._left = threading.Event()

    def arrive(self) -> None:
        """Whoever had this id before is gone, so its jobs are queued again at once."""
        with self._database.write() as session:
            worker = Worker(
                id=self.worker_id,
                host=socket.gethostname(),
                slots=self.slots,
                version=rldeck.__version__,
                state="starting",
                drain=None,
                catalogue_digest=None,
                started_at=utc_now(),
                alive_until=clock(session) + _MISSED_AFTER_SECONDS,
            )
            session.merge(worker)
            jobs.recover_orphans(session, self.worker_id)
        threading.Thread(target=self._beat, name="presence", daemon=True).start()

    def publish(self, catalogue: Catalogue) -> None:
        with self._database.write() as session:
            digest = workers.publish_catalogue(session, catalogue.model_dump_json())
            session.get_one(Worker, self.worker_id).catalogue_digest = digest
            note_queue_change(session)
        self.catalogue, self.digest = catalogue, digest

    def become_ready(self) -> None:
        self._update(state="ready")

    def read_drain(self) -> None:
        with self._database.read() as session:
            self.drain = session.scalar(select(Worker.drain).filter_by(id=self.worker_id))

    def leave(self) -> None:
        self._left.set()
        with suppress(OperationalError):
            self._update(state="stopped")

    def _beat(self) -> None:
        while not self._left.wait(_BEAT_SECONDS):
            with suppress(OperationalError):
                self._update()

    def _update(self, **values: Any) -> None:
        with self._database.write() as session:
            values["alive_until"] = clock(session) + _MISSED_AFTER_SECONDS
            session.execute(update(Worker).filter_by(id=self.worker_id).values(values))
