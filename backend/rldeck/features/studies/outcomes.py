"""Giving a trial its outcome, once its runs have shown it."""

from statistics import fmean

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from rldeck.features.studies.trials import curve_of, open_trials
from rldeck.schemas.vocabulary import Outcome
from rldeck.store import bulk, jobs
from rldeck.store.tables import ACTIVE, Experiment, Job, Run, Trial


def outcome_of(trial: Trial) -> Outcome | None:
    """None while it is under way."""
    statuses = {run.status for run in runs_of(trial)}
    if trial.doomed:
        return "pruned"
    if "failed" in statuses:
        return "failed"
    if "cancelled" in statuses or not statuses:
        return "cancelled"
    if statuses != {"finished"}:
        return None
    return "complete" if all(trial.evaluations.values()) else "failed"


def runs_of(trial: Trial) -> list[Run]:
    runs = trial.experiment.runs if trial.experiment else []
    return [run for run in runs if str(run.seed) in trial.evaluations]


def settle(session: Session, study_id: str, *, cancel_rest: bool = False) -> list[Trial]:
    """The trials that have just ended. Their other seeds are cancelled. The study must be locked."""
    seen = open_trials(session, study_id)
    ended = [trial for trial in seen if cancel_rest or outcome_of(trial)]
    leftovers = Job.experiment_id.in_([trial.experiment_id for trial in ended]) & Job.status.in_(ACTIVE)
    jobs.lock(session, leftovers)
    # On PostgreSQL the runs were read after their trials, and may have ended in between.
    reports = select(Trial, Trial.evaluations, Trial.doomed).filter_by(study_id=study_id, outcome=None)
    for trial, evaluations, doomed in session.execute(reports):
        set_committed_value(trial, "evaluations", evaluations)
        set_committed_value(trial, "doomed", doomed)
    for trial in ended:
        _record(trial, outcome_of(trial) or "cancelled")
    bulk.stop_jobs(session, "cancelled", leftovers)
    return ended


def reopen(session: Session, study_id: str) -> bool:
    """Takes the cancelled trials on from where they stopped, if there are any. The study must be locked."""
    cancelled = select(Trial).filter_by(study_id=study_id, outcome="cancelled")
    found = session.scalars(cancelled.join(Experiment).where(Experiment.deleted_at.is_(None))).all()
    bulk.retry_cancelled(session, Job.experiment_id.in_([trial.experiment_id for trial in found]))
    for trial in found:
        trial.outcome = trial.seconds = None
    return bool(found)


def _record(trial: Trial, outcome: Outcome) -> None:
    runs = runs_of(trial)
    trial.outcome = outcome
    trial.seconds = sum(run.training_seconds or 0.0 for run in runs)
    if outcome == "complete":
        trial.value = fmean(scores[-1] for scores in trial.evaluations.values())
    elif outcome == "pruned":
        trial.value = curve_of(trial)[-1]
    elif outcome == "failed":
        trial.error = next((run.error for run in runs if run.error), "It ended before its first evaluation.")
