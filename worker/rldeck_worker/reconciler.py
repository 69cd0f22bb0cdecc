"""Housekeeping that any worker does for all: jobs of workers that vanished, and rows past their time."""

import sqlite3
import time
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete

from rldeck.settings import Settings
from rldeck.store import broker, events, jobs, workers
from rldeck.store.database import Database
from rldeck.store.tables import IdempotencyKey, utc_now

_RECOVERY_SECONDS = 2
_PRUNING_SECONDS = 60
_IDEMPOTENCY_KEY_LIFE = timedelta(days=1)


class Reconciler:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        # The wall clock, because the monotonic one stands still while a laptop sleeps.
        self._last_tick = self._steady_since = time.time()
        self._last_recovery = self._last_pruning = 0.0

    def note_outage(self) -> None:
        self._steady_since = time.time()

    def tick(self) -> None:
        now, lease = time.time(), self._settings.lease_seconds
        if not 0 <= now - self._last_tick < lease:
            self.note_outage()
        self._last_tick = now
        # After an outage or a sleep every lease has run out. Their holders get a lease's time to renew.
        if now - self._steady_since > lease and abs(now - self._last_recovery) > _RECOVERY_SECONDS:
            self._last_recovery = now
            self._recover()
        if abs(now - self._last_pruning) > _PRUNING_SECONDS:
            self._last_pruning = now
            self._prune()

    def _recover(self) -> None:
        with self._database.write() as session:
            jobs.recover_expired(session)

    def _prune(self) -> None:
        with self._database.write() as session:
            events.prune(session)
            workers.prune(session)
            too_old = IdempotencyKey.created_at < utc_now() - _IDEMPOTENCY_KEY_LIFE
            session.execute(delete(IdempotencyKey).where(too_old))
        with suppress(sqlite3.OperationalError):
            broker.prune_embedded(self._settings)
