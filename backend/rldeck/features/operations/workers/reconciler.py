"""Chores that any process may do for all, at any time, and in any number of processes at once."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy.exc import OperationalError

from rldeck.features.operations.workers.pruning import prune_rows, prune_workers
from rldeck.settings import Settings
from rldeck.store import jobs
from rldeck.store.database import Database, clock

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_SECONDS_AFTER_FAILURE = 10


@dataclass
class Chore:
    do: Callable[[], object]
    every_seconds: float
    judges_silence: bool = False
    """After an outage or a sleep all have been silent. Such a chore gives them a lease's time to speak."""
    due: float = 0.0


class Reconciler:
    def __init__(self, settings: Settings, database: Database, chores: Sequence[Chore]) -> None:
        self._database = database
        self._lease_seconds = settings.lease_seconds
        self._chores = [
            Chore(self._recover_expired, 1, judges_silence=True),
            Chore(partial(prune_rows, database), 60),
            Chore(partial(prune_workers, database), 60, judges_silence=True),
            *chores,
        ]
        self._last_contact = self._steady_since = 0.0

    def start(self) -> None:
        threading.Thread(target=self._run, name="reconciler", daemon=True).start()

    def tick(self) -> None:
        try:
            steady = self._is_steady()
        except Exception as error:  # nothing may end this thread: no lease would ever run out again
            if self._last_contact and not isinstance(error, OperationalError):
                logger.exception("The database cannot be read. Chores wait until it can.")
            self._last_contact = 0.0
            return
        for chore in self._chores:
            if time.monotonic() >= chore.due and (steady or not chore.judges_silence):
                chore.due = time.monotonic() + chore.every_seconds
                try:
                    chore.do()
                except OperationalError:
                    self._last_contact = 0.0
                except Exception:
                    logger.exception("A chore failed, and will be tried again.")
                    chore.due += _SECONDS_AFTER_FAILURE

    def _run(self) -> None:
        while True:
            self.tick()
            time.sleep(_TICK_SECONDS)

    def _is_steady(self) -> bool:
        with self._database.read() as session:
            now = clock(session)
        if not 0 <= now - self._last_contact < self._lease_seconds / 2:
            self._steady_since = now
        self._last_contact = now
        return now - self._steady_since > self._lease_seconds

    def _recover_expired(self) -> None:
        with self._database.write() as session:
            jobs.recover_expired(session)
