"""The chores of a worker, beside recovering the jobs of workers that vanished."""

import sqlite3
from contextlib import suppress
from datetime import timedelta
from functools import partial

from sqlalchemy import delete

from rldeck.scheduling.reconciler import Chore
from rldeck.settings import Settings
from rldeck.storage.retention import prune_checkpoints
from rldeck.store import broker, events, workers
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import IdempotencyKey, utc_now
from rldeck.studies.advancing import advance_all

_IDEMPOTENCY_KEY_LIFE = timedelta(days=1)


def chores(settings: Settings, database: Database) -> list[Chore]:
    found = [Chore(partial(_prune_rows, settings, database), 60), Chore(partial(advance_all, database), 0.4)]
    if (days := settings.keep_checkpoints_days) is not None:
        found.append(Chore(partial(prune_checkpoints, database, Artifacts(settings.artifacts), days), 3600))
    return found


def _prune_rows(settings: Settings, database: Database) -> None:
    with database.write() as session:
        events.prune(session)
        workers.prune(session)
        too_old = IdempotencyKey.created_at < utc_now() - _IDEMPOTENCY_KEY_LIFE
        session.execute(delete(IdempotencyKey).where(too_old))
    with suppress(sqlite3.OperationalError):
        broker.prune_embedded(settings)
