"""Lets old periodic checkpoints go. A run's best and final models always stay, and so do its points."""

from datetime import timedelta

from sqlalchemy import delete, select

from rldeck.store import events
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import Checkpoint, Run, utc_now
from rldeck.store.views import View

_BATCH = 500


class Freed(View):
    checkpoints: int = 0
    bytes: int = 0


def prune_checkpoints(database: Database, artifacts: Artifacts, older_than_days: float) -> Freed:
    """Of runs that finished that long ago. Any other run may go on, or have nothing but periodic ones."""
    cutoff = utc_now() - timedelta(days=older_than_days)
    old = (
        select(Checkpoint.id, Checkpoint.key, Checkpoint.size, Run.experiment_id)
        .join(Run)
        .where(Checkpoint.kind == "periodic", Run.status == "finished", Run.finished_at < cutoff)
        .where(Run.id.in_(select(Checkpoint.run_id).filter_by(kind="final").correlate(None)))
    )
    freed = Freed()
    while True:
        with database.write() as session:
            rows = session.execute(old.limit(_BATCH)).all()
            session.execute(delete(Checkpoint).where(Checkpoint.id.in_([row.id for row in rows])))
            for row in rows:
                events.announce_experiment(session, row.experiment_id)
        for row in rows:
            artifacts.delete(row.key)
        freed.checkpoints += len(rows)
        freed.bytes += sum(row.size for row in rows)
        if len(rows) < _BATCH:
            return freed
