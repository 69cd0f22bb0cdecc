"""Deletes the rows that are kept only for a while."""

from datetime import timedelta

from sqlalchemy import delete

from rldeck.store import events, notices, questions, workers
from rldeck.store.database import Database
from rldeck.store.tables import IdempotencyKey, utc_now

_IDEMPOTENCY_KEY_LIFE = timedelta(days=1)


def prune_rows(database: Database) -> None:
    with database.write() as session:
        events.prune(session)
        questions.prune(session)
        notices.prune(session)
        too_old = IdempotencyKey.created_at < utc_now() - _IDEMPOTENCY_KEY_LIFE
        session.execute(delete(IdempotencyKey).where(too_old))


def prune_workers(database: Database) -> None:
    with database.write() as session:
        workers.prune(session)
