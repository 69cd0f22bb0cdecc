"""Removing what an import that did not finish has left behind."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select

from rldeck.features.transfer.imports import following
from rldeck.features.transfer.imports.moves import refresh_or_remove
from rldeck.features.transfer.imports.uploads import KIND
from rldeck.store import needed_files
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, ImportedRun, Job, Run, utc_now

IS_LIVE = Job.payload["options"]["live"].as_boolean()
_FOLLOWER = Job.payload["options"]["follower"].as_string()
ABANDONED = ImportedRun.pending_job_id.is_not(None) & ImportedRun.pending_job_id.not_in(
    select(Job.id).filter_by(kind=KIND, status="running")
)


def discard_runs(database: Database, artifacts: Artifacts, which: ColumnElement[bool]) -> None:
    chosen = select(Run.id, Run.experiment_id).join(ImportedRun).where(which).limit(1)
    # A transaction each, so that other writers get their turn.
    while True:
        with database.write() as session:
            run = session.execute(chosen).first()
            if run is None:
                return
            session.execute(delete(Run).where(Run.id == run.id))
            spared = needed_files.spare_in_run(session, run.id)
            if not session.execute(chosen.where(Run.experiment_id == run.experiment_id)).first():
                refresh_or_remove(session, run.experiment_id)
        needed_files.delete_run_folder(artifacts, run.id, spared)


def sweep(database: Database, artifacts: Artifacts) -> None:
    """For jobs that were killed or cancelled, and so could not tidy up; and what `--follow` has left."""
    discard_runs(database, artifacts, ABANDONED)
    an_hour_ago = utc_now() - timedelta(hours=1)
    ended = (Job.kind == KIND) & Job.status.not_in(ACTIVE)
    copies = following.kept_folders(artifacts)
    with database.write() as session:
        recent = (Job.kind == KIND) & (Job.status.in_(ACTIVE) | (Job.finished_at > an_hour_ago))
        copies -= following.folders_of(filter(None, session.scalars(select(_FOLLOWER).where(recent))))
        payloads = session.scalars(
            select(Job.payload).where(ended, Job.status != "finished", Job.finished_at > an_hour_ago)
        ).all()
        session.execute(delete(Job).where(ended, IS_LIVE, Job.finished_at < an_hour_ago))
    for folder in (*(payload["folder"] for payload in payloads), *copies):
        artifacts.delete(folder)
