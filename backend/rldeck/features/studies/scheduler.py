"""Moves a study on. Any process may do so at any time; with nothing to do, it only reads."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.features.studies import confirmation, outcomes, service, trials
from rldeck.spec import Resolution, SpecError
from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Study, Trial, utc_now

logger = logging.getLogger(__name__)

MAX_FAILURES_BEFORE_A_SUCCESS = 10

Move = Callable[[Session, Study], None]


def advance_all(database: Database) -> None:
    with database.read() as session:
        active = session.scalars(select(Study.id).where(Study.status.in_(ACTIVE))).all()
    for study_id in active:
        advance(database, study_id)


def advance_unattended(database: Database) -> None:
    """With no worker to do it. Or a study would queue no job, and no autoscaler would start one for it."""
    with database.read() as session:
        attended = workers.alive(session)
    if not attended:
        advance_all(database)


def advance(database: Database, study_id: str) -> None:
    try:
        while _make_a_move(database, study_id):
            pass
    except OperationalError:
        raise
    except Exception as error:  # so that its owner hears of it, and other studies go on
        logger.exception("A study could not go on.", extra={"study": study_id})
        with database.write() as session:
            study = session.get(Study, study_id, with_for_update=True)
            if study and study.status in ACTIVE:
                service.end(session, study, "failed", f"The study could not go on: {error}")


def _make_a_move(database: Database, study_id: str) -> bool:
    # The sampler thinks here, where it keeps no writer waiting.
    with database.read() as session:
        seen = session.get(Study, study_id)
        if seen is None or seen.status not in ACTIVE:
            return False
        before = _position(session, seen)
        move = _next_move(session, seen)
    if move is None:
        return False
    with database.acting_as(seen.created_by).write() as session:
        study = session.get(Study, study_id, with_for_update=True)
        if study and _position(session, study) == before:  # else another process came first
            move(session, study)
    return True


def _position(session: Session, study: Study) -> tuple[object, ...]:
    tally = trials.tally_of(session, study.id)
    return study.status, study.phase, study.n_trials, study.max_total_trials, tally


def _next_move(session: Session, study: Study) -> Move | None:
    under_way = trials.open_trials(session, study.id)
    if any(map(outcomes.outcome_of, under_way)):
        return _settle
    if study.status == "paused":
        return None
    if study.phase == "confirmation":
        return None if confirmation.under_way(session, study) else _conclude
    if trials.trials_to_come(study, trials.tally_of(session, study.id)):
        return _propose(session, study) if _has_room(session, study, under_way) else None
    return None if under_way else _end_search


def _has_room(session: Session, study: Study, under_way: Sequence[Trial]) -> bool:
    if study.n_jobs is not None:
        return len(under_way) < study.n_jobs
    busy = sum(run.status in ACTIVE for trial in under_way for run in outcomes.runs_of(trial))
    return busy < max(sum(worker.slots for worker in workers.ready(session)), 1)


def _propose(session: Session, study: Study) -> Move:
    from rldeck.features.studies.optimizer import suggest

    earlier = trials.trials_of(session, study.id)
    number, params = len(earlier), suggest(study, earlier)
    try:
        resolution: Resolution | SpecError = trials.resolve_for_search(
            study,
            params,
            name=trials.name_for(study, f"trial {number}"),
            eval_freq=0 if study.script else trials.evaluation_interval(study),
            n_final_episodes=0,
        )
    except SpecError as error:
        resolution = error
    return partial(_add_trial, number=number, params=params, resolution=resolution)


def _add_trial(
    session: Session, study: Study, number: int, params: dict[str, Any], resolution: Resolution | SpecError
) -> None:
    study.status = "running"
    evaluations: dict[str, Any] = {str(seed): [] for seed in study.seeds}
    trial = Trial(study_id=study.id, number=number, params=params, evaluations=evaluations)
    session.add(trial)
    if isinstance(resolution, SpecError):
        trial.outcome, trial.error = "failed", str(resolution)
        _give_up_if_hopeless(session, study)
    else:
        trial.experiment_id = trials.queue(session, study, resolution).id


def _settle(session: Session, study: Study) -> None:
    if any(trial.outcome == "failed" for trial in outcomes.settle(session, study.id)):
        _give_up_if_hopeless(session, study)


def _give_up_if_hopeless(session: Session, study: Study) -> None:
    tally = trials.tally_of(session, study.id)
    # Failures come sooner than successes, so a trial that has a score so far is hope enough.
    if tally["failed"] < MAX_FAILURES_BEFORE_A_SUCCESS or tally["complete"]:
        return
    if not any(trials.curve_of(trial) for trial in trials.open_trials(session, study.id)):
        _fail_for_want_of_trials(session, study)


def _end_search(session: Session, study: Study) -> None:
    study.searched_at = utc_now()
    if trials.tally_of(session, study.id)["complete"]:
        study.phase = "confirmation"
        confirmation.queue_missing(session, study)
    else:
        _fail_for_want_of_trials(session, study)


def _fail_for_want_of_trials(session: Session, study: Study) -> None:
    failed = [trial for trial in trials.trials_of(session, study.id) if trial.error]
    cause = f" Trial {failed[-1].number} failed with: {failed[-1].error}" if failed else ""
    service.end(session, study, "failed", f"No trial was completed.{cause}")


def _conclude(session: Session, study: Study) -> None:
    confirmation.name_winner(session, study)
    if study.winner is None:
        service.end(session, study, "failed", "None of the top trials gave a score on the new seeds.")
    else:
        study.phase = "done"
        service.end(session, study, "finished")
