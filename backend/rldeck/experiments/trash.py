"""Deleting, which can be undone until the trash is emptied."""

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from rldeck.experiments.steering import steer
from rldeck.store import events, jobs
from rldeck.store.artifacts import Artifacts, job_folder, run_folder
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Job, Run, utc_now


def move_to_trash(session: Session, experiment: Experiment) -> None:
    for job in jobs.lock(session, Job.experiment_id == experiment.id, Job.status.in_(ACTIVE)):
        jobs.request_stop(session, job, "cancelled")
    steer(session, experiment, experiment.runs, "cancel")
    experiment.deleted_at = experiment.deleted_at or utc_now()
    events.announce_experiment(session, experiment.id)


def restore(session: Session, experiment: Experiment) -> None:
    """Runs that the deletion cancelled stay cancelled; a retry takes them on from their checkpoints."""
    experiment.deleted_at = None
    events.announce_experiment(session, experiment.id)


def empty(database: Database, artifacts: Artifacts) -> None:
    in_trash = Experiment.deleted_at.is_not(None)
    with database.read() as session:
        experiment_ids = session.scalars(select(Experiment.id).where(in_trash)).all()
    for experiment_id in experiment_ids:
        remove(database, artifacts, experiment_id, in_trash)


def remove(
    database: Database, artifacts: Artifacts, experiment_id: str, *only_if: ColumnElement[bool]
) -> None:
    """For good, in a transaction of its own, so that other writers get their turn."""
    with database.write() as session:
        own_jobs = jobs.lock(session, Job.experiment_id == experiment_id)
        run_ids = session.scalars(select(Run.id).filter_by(experiment_id=experiment_id)).all()
        still_there = delete(Experiment).where(Experiment.id == experiment_id, *only_if)
        if session.scalar(still_there.returning(Experiment.id)) is None:
            return
        events.announce_experiment(session, experiment_id)
    for folder in [*map(run_folder, run_ids), *(job_folder(job.id) for job in own_jobs if not job.run_id)]:
        artifacts.delete(folder)
