"""Deletes the rows that are kept only for a while."""

import sqlite3
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete

from rldeck.settings import Settings
from rldeck.store import broker, events, workers
from rldeck.store.database import Database
from rldeck.store.tables import IdempotencyKey, utc_now

_IDEMPOTENCY_KEY_LIFE = timedelta(days=1)


def prune_rows(settings: Settings, database: Database) -> None:
    with database.write() as session:
        events.prune(session)
        workers.prune(session)
        too_old = IdempotencyKey.created_at < utc_now() - _IDEMPOTENCY_KEY_LIFE
        session.execute(delete(IdempotencyKey).where(too_old))
    with suppress(sqlite3.OperationalError):
        broker.prune_embedded(settings)
