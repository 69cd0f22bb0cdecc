"""Deleting, which can be undone until the trash is emptied."""

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from rldeck.store import bulk, events, jobs, needed_files, runs
from rldeck.store.artifacts import Artifacts, job_folder
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Grid, Job, Run, utc_now


def move_to_trash(session: Session, experiment: Experiment) -> None:
    """Its jobs stop. A run that goes on elsewhere is not ours to stop, but takes no points meanwhile."""
    runs.take_experiment(session, experiment, trashed=True)
    bulk.change_jobs(session, jobs.suspend, Job.experiment_id == experiment.id, Job.status.in_(ACTIVE))
    experiment.deleted_at = experiment.deleted_at or utc_now()
    events.announce_experiment(session, experiment.id)


def restore(session: Session, experiment: Experiment) -> None:
    """What the deletion stopped carries on, trainings from their recovery checkpoints."""
    runs.take_experiment(session, experiment, trashed=True)
    suspended = Job.status_before_trash.is_not(None)
    bulk.change_jobs(session, jobs.carry_on, Job.experiment_id == experiment.id, suspended)
    experiment.deleted_at = None
    events.announce_experiment(session, experiment.id)


def empty(database: Database, artifacts: Artifacts) -> None:
    in_trash = Experiment.deleted_at.is_not(None)
    with database.read() as session:
        experiment_ids = session.scalars(select(Experiment.id).where(in_trash)).all()
    for experiment_id in experiment_ids:
        remove(database, artifacts, experiment_id, in_trash)
    with database.write() as session:
        # One whose file is being run again is locked, and about to have experiments.
        unused = select(Grid.id).where(~exists().where(Experiment.grid_id == Grid.id))
        session.execute(delete(Grid).where(Grid.id.in_(unused.with_for_update(skip_locked=True))))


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
        spared = needed_files.spare_in_runs(session, run_ids)
        events.announce_experiment(session, experiment_id)
    for run_id, keys in spared.items():
        needed_files.delete_run_folder(artifacts, run_id, keys)
    for job in own_jobs:
        if job.run_id is None:
            artifacts.delete(job_folder(job.id))
    needed_files.sweep(database, artifacts)  # it may have been the last to need a deleted run's model
