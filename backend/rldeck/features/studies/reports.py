"""What a trial's runs tell their study as they train."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.studies import optimizer, trials
from rldeck.store.tables import Confirmation, Study, Trial


def lock_trial(session: Session, experiment_id: str) -> Trial | None:
    return session.scalar(select(Trial).filter_by(experiment_id=experiment_id).with_for_update())


def study_of(session: Session, experiment_id: str) -> Study | None:
    """The study that the experiment is a trial of."""
    return session.scalar(select(Study).join(Trial).where(Trial.experiment_id == experiment_id))


def is_confirmation(session: Session, experiment_id: str) -> bool:
    return session.get(Confirmation, experiment_id) is not None


def record(trial: Trial, seed: int, stage: int, score: float) -> None:
    """Stores the seed's evaluation number `stage`, from 1. A resumed run may give it a second time."""
    earlier = trial.evaluations[str(seed)][: stage - 1]
    # Many environments can step past several evaluations at once.
    trial.evaluations = trial.evaluations | {str(seed): earlier + [score] * (stage - len(earlier))}


def falls_behind(session: Session, study: Study, trial: Trial, stage: int) -> bool:
    """The seed that reaches an evaluation last asks the pruner, about the mean of them all."""
    if study.pruner == "none" or stage == study.n_evaluations or len(trials.curve_of(trial)) != stage:
        return False
    return optimizer.should_prune(study, trial, trials.trials_of(session, study.id))
