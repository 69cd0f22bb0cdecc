"""Giving a trial its outcome, once its runs have shown it."""

from statistics import fmean

from sqlalchemy.orm import Session

from rldeck.features.studies.trials import curve_of, open_trials
from rldeck.schemas.vocabulary import Outcome
from rldeck.store import jobs
from rldeck.store.tables import ACTIVE, Job, Run, Trial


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
    experiment_ids = [trial.experiment_id for trial in seen if cancel_rest or outcome_of(trial)]
    leftovers = jobs.lock(session, Job.experiment_id.in_(experiment_ids), Job.status.in_(ACTIVE))
    # On PostgreSQL the runs were read after their trials, and may have ended in between.
    for trial in seen:
        session.refresh(trial, ["evaluations", "doomed"])
    ended = [trial for trial in seen if trial.experiment_id in experiment_ids]
    for trial in ended:
        _record(trial, outcome_of(trial) or "cancelled")
    for job in leftovers:
        jobs.request_stop(session, job, "cancelled")
    return ended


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
