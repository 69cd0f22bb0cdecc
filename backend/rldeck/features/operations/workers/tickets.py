"""Keeps each of the broker's queues as long as the line of jobs that wait for it.

Tickets name no job, so one rule covers a submission, a cancel, a lost or doubled message and an emptied
broker: count what waits, and publish or take back the difference. Whoever changes the line or takes a ticket
counts again afterwards, so two processes that get in each other's way also put it right.
"""

import logging
import math
import threading
import time
from collections import Counter
from contextlib import suppress

from kombu import Connection, Producer
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.features.operations.workers.fit import Fits, waiting_needs
from rldeck.settings import Settings
from rldeck.store import broker, workers
from rldeck.store.database import Database
from rldeck.store.tables import Job, WorkerCatalogue

logger = logging.getLogger(__name__)

_RECOUNT_SECONDS = 1
_REST_SECONDS = 0.01
_SWEEP_SECONDS = 60
# Bounds what several processes that see the same shortfall publish twice.
_BATCH = 200


class Tickets:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.broker_is_down = False
        self._database = database
        self._app = broker.create_app(settings)
        self._connection: Connection | None = None
        self._fits = Fits()
        self._in_use: set[str] = set()
        self._swept = -math.inf

    def start(self) -> None:
        """In a thread of its own, so that a broker that is down delays no request."""
        threading.Thread(target=self._run, name="tickets", daemon=True).start()

    def level(self) -> bool:
        """Whether to count again at once."""
        with self._database.read() as session:
            wanted = self._wanted(session)
            if time.monotonic() >= self._swept + _SWEEP_SECONDS:
                self._in_use |= _every_queue(session)
                self._swept = time.monotonic()
        queues = self._in_use = wanted.keys() | self._in_use
        try:
            connection = self._connection = self._connection or broker.connect(self._app)
            unsettled = {queue for queue in queues if self._level(connection, queue, wanted[queue])}
        except Exception as error:
            self._note_outage(error)
            return False
        self._in_use = wanted.keys() | unsettled
        self.broker_is_down = False
        return bool(unsettled)

    def _run(self) -> None:
        changed = self._database.queue_changed
        while True:
            changed.clear()
            try:
                if self.level():
                    changed.set()
            except OperationalError:
                pass
            except Exception:  # nothing may end this thread: no job would ever start again
                logger.exception("The waiting jobs could not be counted. It will be tried again.")
                time.sleep(_RECOUNT_SECONDS)
            time.sleep(_REST_SECONDS)
            changed.wait(_RECOUNT_SECONDS)

    def _wanted(self, session: Session) -> Counter[str]:
        wanted: Counter[str] = Counter()
        if not (waiting := waiting_needs(session)):
            return wanted
        digests = workers.digests_of(workers.ready(session))
        for need, fit in self._fits.of(session, waiting, digests).items():
            if fit.takers == digests:  # also with no worker at all, so that an autoscaler starts the first
                queues = [broker.common_queue(need.kind)]
            else:
                queues = [broker.catalogue_queue(need.kind, digest) for digest in fit.takers]
            for queue in queues or [broker.unfit_queue(need.kind)]:
                wanted[queue] += waiting[need]
        return wanted

    def _level(self, connection: Connection, queue: str, wanted: int) -> bool:
        channel, kind = connection.default_channel, broker.kind_of(queue)
        missing = wanted - broker.length(connection, queue)
        producer = Producer(channel)
        for _ in range(min(missing, _BATCH)):
            self._app.send_task(broker.TASK, [kind], queue=queue, producer=producer, ignore_result=True)
        if missing < 0 and not wanted:
            channel.queue_purge(queue)
        else:
            for _ in range(min(-missing, _BATCH)):
                channel.basic_get(queue, no_ack=True)
        # What was taken back may have been for a job that came after the count.
        return missing < 0 or missing > _BATCH

    def _note_outage(self, error: Exception) -> None:
        if not self.broker_is_down:
            logger.warning("The broker is down, and waiting jobs start when it is back: %s", error)
        self.broker_is_down = True
        if self._connection:
            with suppress(Exception):
                self._connection.collect()
        self._connection = None


def _every_queue(session: Session) -> set[str]:
    """Those in which a process that has gone, or a Redis back from its snapshot, may have left tickets."""
    digests = session.scalars(select(WorkerCatalogue.digest)).all()
    queues: set[str] = set()
    for kind in session.scalars(select(Job.kind).distinct()):
        queues |= {broker.common_queue(kind), broker.unfit_queue(kind)}
        queues |= {broker.catalogue_queue(kind, digest) for digest in digests}
    return queues
