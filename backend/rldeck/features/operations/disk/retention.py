"""Lets old periodic checkpoints go. A run's best and final models always stay, and so do its points."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from rldeck.schemas.answers.operations import Freed
from rldeck.store import events, jobs, needed_files
from rldeck.store.artifacts import Artifacts, StoredFile
from rldeck.store.database import Database
from rldeck.store.tables import Checkpoint, Job, Run, utc_now

_BATCH = 500


def prune_checkpoints(database: Database, artifacts: Artifacts, older_than_days: float) -> Freed:
    """Of runs that finished that long ago. Any other run may go on, or have nothing but periodic ones.

    A checkpoint that a training starts from, or that a job waits for, stays until a later pruning.
    """
    cutoff = utc_now() - timedelta(days=older_than_days)
    old = (
        select(Checkpoint.id, Checkpoint.key, Checkpoint.size, Checkpoint.run_id, Run.experiment_id)
        .join(Run)
        .where(Checkpoint.kind == "periodic", Run.status == "finished", Run.finished_at < cutoff)
        .where(Run.id.in_(select(Checkpoint.run_id).filter_by(kind="final").correlate(None)))
        .where(Run.source.is_(None))  # an uploaded model may be the only copy
    )
    freed, after = Freed(), ""
    while True:
        with database.write() as session:
            batch = old.where(Checkpoint.id > after).order_by(Checkpoint.id).limit(_BATCH)
            due = session.execute(batch.with_for_update(of=Checkpoint, skip_locked=True)).all()
            needed = needed_files.needed_keys(session, {row.run_id for row in due})
            rows = [row for row in due if row.key not in needed]
            session.execute(delete(Checkpoint).where(Checkpoint.id.in_([row.id for row in rows])))
            converted = _forget_conversions(session, {row.run_id for row in rows}, {row.key for row in rows})
            for row in rows:
                events.announce_experiment(session, row.experiment_id)
        for key, size in [(row.key, row.size) for row in rows] + [
            (file.key, file.size) for file in converted
        ]:
            artifacts.delete(key)
            freed.bytes += size
        freed.checkpoints += len(rows)
        if len(due) < _BATCH:
            return freed
        after = due[-1].id


def _forget_conversions(session: Session, run_ids: set[str], keys: set[str]) -> list[StoredFile]:
    """The ONNX and SB3 files that were made of these checkpoints, which nothing can ask for without them."""
    results = session.scalars(
        delete(Job)
        .where(Job.run_id.in_(run_ids), Job.kind == jobs.CONVERT, Job.status == "finished")
        .where(Job.payload["key"].as_string().in_(keys))
        .returning(Job.result)
    )
    return [StoredFile(**result["file"]) for result in results if result and result["file"]]
