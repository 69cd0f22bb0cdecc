"""What is done with one experiment or run: submitting, changing, steering and deleting it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError
from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.experiments import submissions, training_on, trash
from rldeck.features.experiments.overview import experiment_view
from rldeck.schemas.answers.experiments import ExperimentView, Log, RunView, StartingPoint, Validation
from rldeck.schemas.requests.experiments import Changes
from rldeck.schemas.vocabulary import Action
from rldeck.spec import Catalogue, Resolution
from rldeck.store import bulk, events, jobs, runs
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Job, Run
from rldeck.text import as_on_screen

_ON_JOB: dict[Action, bulk.Change] = {
    "pause": partial(jobs.request_stop, request="paused"),
    "cancel": partial(jobs.request_stop, request="cancelled"),
    "resume": jobs.resume,
    "retry": jobs.retry,
}


def validate(database: Database, submission: Mapping[str, Any]) -> Validation:
    resolution = submissions.pin(Pinner(database), submission)
    return Validation(spec=resolution.spec.model_dump(mode="json"), warnings=resolution.warnings)


def create(session: Session, resolution: Resolution, catalogue: Catalogue) -> ExperimentView:
    return experiment_view(submissions.create(session, resolution, catalogue))


def get(session: Session, experiment_id: str) -> ExperimentView:
    return experiment_view(runs.get_experiment(session, experiment_id))


def change(database: Database, experiment_id: str, changes: Changes) -> ExperimentView:
    known = current_catalogue(database).environments.get(changes.env_id) if changes.env_id else None
    with database.write() as session:
        experiment = runs.get_experiment(session, experiment_id)
        if changes.env_id is not None:
            if experiment.spec is not None:
                raise InvalidFieldError(
                    "env_id", "This experiment's spec names its environment, and never changes."
                )
            experiment.reward_threshold = known.reward_threshold if known else None
        if changes.priority is not None:
            jobs.set_priority(session, experiment, changes.priority)
        for field, value in changes.model_dump(mode="json", exclude_none=True).items():
            setattr(experiment, field, value)
        runs.refresh_experiment(session, experiment_id)
        return experiment_view(experiment)


def add_seeds(session: Session, experiment_id: str, count: int) -> ExperimentView:
    experiment = runs.get_experiment(session, experiment_id)
    submissions.add_seeds(session, experiment, count)
    return experiment_view(experiment)


def delete(session: Session, experiment_id: str) -> None:
    trash.move_to_trash(session, runs.get_experiment(session, experiment_id, trashed=True))


def restore(session: Session, experiment_id: str) -> ExperimentView:
    experiment = runs.get_experiment(session, experiment_id, trashed=True)
    trash.restore(session, experiment)
    return experiment_view(experiment)


def get_run(session: Session, run_id: str) -> RunView:
    return RunView.of(runs.get_run(session, run_id))


def set_removed(session: Session, run_id: str, removed: bool) -> RunView:
    """Nothing of the run is deleted."""
    run = runs.get_run(session, run_id)
    runs.take_experiment(session, run.experiment)
    session.refresh(run, with_for_update={"key_share": True})
    if removed and run.status not in runs.REMOVABLE:
        raise ConflictError(f"Only a failed or cancelled seed can be removed, and this is {run.status}.")
    session.expire(run.experiment, ["runs"])
    if removed and run.experiment.kept_runs == [run]:
        raise ConflictError(f"Seed {run.seed} is the experiment's only one. Delete the experiment instead.")
    run.removed = removed
    events.announce_run(session, run)
    runs.refresh_experiment(session, run.experiment_id)
    return RunView.of(run)


def starting_points(session: Session, run_id: str) -> list[StartingPoint]:
    return training_on.starting_points(session, runs.get_run(session, run_id))


def log_of(session: Session, run_id: str) -> Log:
    runs.get_run(session, run_id)
    output = session.scalar(select(Job.log).filter_by(run_id=run_id, kind=jobs.TRAIN))
    return Log(text=as_on_screen(output or ""))


def steer_experiment(session: Session, experiment_id: str, action: Action) -> ExperimentView:
    experiment = runs.get_experiment(session, experiment_id)
    steer(session, experiment, experiment.kept_runs, action)
    return experiment_view(experiment)


def steer_run(session: Session, run_id: str, action: Action) -> RunView:
    run = runs.get_run(session, run_id)
    steer(session, run.experiment, [run], action)
    return RunView.of(run)


def hold_back(session: Session, experiment: Experiment) -> None:
    """Pauses the runs that wait. A script's that have begun could not resume, and go on to their end."""
    runs.take_experiment(session, experiment)
    waiting = Job.kind == jobs.TRAIN, Job.experiment_id == experiment.id, Job.status == "queued"
    bulk.stop_jobs(session, "paused", *waiting)


def steer(session: Session, experiment: Experiment, chosen: Sequence[Run], action: Action) -> None:
    """Runs that the action does not apply to stay as they are, since any of them may have just ended."""
    runs.take_experiment(session, experiment)
    run_ids = [run.id for run in chosen]
    if action == "pause" and experiment.script:
        raise ConflictError(
            f"{experiment.algo} is a script, which cannot resume, so it cannot be paused. "
            "After a cancel, a retry starts it from the beginning."
        )
    if experiment.source == "trained":
        bulk.change_jobs(session, _ON_JOB[action], Job.kind == jobs.TRAIN, Job.run_id.in_(run_ids))
    elif action == "cancel":
        active = select(Run).where(Run.id.in_(run_ids), Run.status.in_(ACTIVE)).order_by(Run.id)
        locked = active.with_for_update(key_share=True).execution_options(populate_existing=True)
        with runs.refreshing_once(session):
            for run in session.scalars(locked).all():
                runs.set_status(session, run, "cancelled")
    else:
        raise ConflictError(f"Only runs that are trained here can {action}; these are {experiment.source}.")
