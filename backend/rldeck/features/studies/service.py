"""Pausing, resuming, extending, ending and deleting a study."""

from collections.abc import Sequence

from sqlalchemy import CompoundSelect, delete, or_, select, union_all
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.experiments import trash
from rldeck.features.studies import outcomes, trials
from rldeck.schemas.studies import Extension
from rldeck.store import jobs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Confirmation, Job, Status, Study, Trial, utc_now


def pause(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        study.status = "paused"
        for job in _active_trainings(session, study):
            jobs.request_stop(session, job, "paused")


def resume(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        study.status = "running"
        for job in _active_trainings(session, study):
            jobs.resume(session, job)


def cancel(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        end(session, study, "cancelled")


def end(session: Session, study: Study, status: Status, error: str | None = None) -> None:
    leftovers = _active_trainings(session, study)
    outcomes.settle(session, study.id, cancel_rest=True)
    for job in leftovers:
        jobs.request_stop(session, job, "cancelled")
    study.status, study.error, study.finished_at = status, error, utc_now()


def extend(session: Session, study: Study, extension: Extension) -> None:
    """A study that has ended searches again, and names its winner anew. A paused one stays paused."""
    tally = trials.tally_of(session, study.id)
    planned = tally.total() + (trials.trials_to_come(study, tally) if study.status in ACTIVE else 0)
    if extension.n_trials is not None:
        if planned + extension.n_trials > (capacity := trials.capacity(study)):
            limit = "Its grid has" if study.sampler == "grid" else "A study has at most"
            raise ConflictError(f"{limit} {capacity:,} trials, and {planned:,} are run or planned.")
        study.n_trials = planned + extension.n_trials
    study.max_total_trials = extension.max_total_trials
    if not trials.trials_to_come(study, tally):
        return
    study.status = "paused" if study.status == "paused" else "running"
    study.phase = "search"
    study.winner = study.standings = study.error = study.searched_at = study.finished_at = None
    confirmations = select(Confirmation.experiment_id).filter_by(study_id=study.id)
    stopped = or_(Job.status == "cancelled", Job.requested == "cancelled")
    for job in jobs.lock(session, Job.kind == jobs.TRAIN, Job.experiment_id.in_(confirmations), stopped):
        job.requested = None
        jobs.retry(session, job)


def remove(database: Database, artifacts: Artifacts, study_id: str) -> None:
    """For good, with its trials' points and files. If this is cut short, a cancelled study is left."""
    with database.write() as session:
        cancel(session, trials.get_study(session, study_id, lock=True))
        experiment_ids = session.scalars(_experiment_ids(study_id)).all()
    for experiment_id in filter(None, experiment_ids):
        trash.remove(database, artifacts, experiment_id)
    with database.write() as session:
        session.execute(delete(Study).filter_by(id=study_id))


def _experiment_ids(study_id: str) -> CompoundSelect[str | None]:
    return union_all(
        select(Trial.experiment_id).filter_by(study_id=study_id),
        select(Confirmation.experiment_id).filter_by(study_id=study_id),
    )


def _active_trainings(session: Session, study: Study) -> Sequence[Job]:
    of_study = Job.experiment_id.in_(_experiment_ids(study.id))
    return jobs.lock(session, Job.kind == jobs.TRAIN, Job.status.in_(ACTIVE), of_study)
