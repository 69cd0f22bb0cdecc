"""The outbox behind the event stream: an event is committed with the change that it announces."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from rldeck.schemas.answers.experiments import RunView
from rldeck.store.locks import take_turn
from rldeck.store.tables import Event, Job, Run

KEPT_EVENTS = 20_000
_POINTS = "announced_points"
_STATES = "announced_states"
_INSERT = insert(Event)

RunView.model_rebuild()  # now, and not once in every job's forked process


def announce_points(session: Session, run: Run | RunView, ranges: dict[str, tuple[int, int]]) -> None:
    """`ranges` gives, per tag, the index from which the series changed and its new length."""
    data = {"run_id": run.id, "experiment_id": run.experiment_id, "ranges": ranges}
    session.info.setdefault(_POINTS, []).append({"kind": "points", "data": data})


def announce_run(session: Session, run: Run | RunView) -> None:
    session.info.setdefault(_STATES, {})["run", run.id] = lambda: RunView.model_validate(run)


def announce_experiment(session: Session, experiment_id: str) -> None:
    session.info.setdefault(_STATES, {})["experiment", experiment_id] = lambda: {"id": experiment_id}


def announce_job(session: Session, job: Job) -> None:
    fields = ("id", "kind", "status", "run_id", "experiment_id")
    session.info.setdefault(_STATES, {})["job", job.id] = lambda: {key: getattr(job, key) for key in fields}


def store_announced(session: Session) -> None:
    """Must come last in its transaction. Points precede states, so `finished` is a run's last word."""
    rows: list[dict[str, Any]] = session.info.pop(_POINTS, [])
    rows += [{"kind": kind, "data": state()} for (kind, _), state in session.info.pop(_STATES, {}).items()]
    if not rows:
        return
    take_turn(session, "events")  # or a lower id could commit later, and readers would pass it by
    session.connection().execute(_INSERT, rows)


def after(session: Session, event_id: int, limit: int) -> Sequence[Event]:
    return session.scalars(select(Event).where(Event.id > event_id).order_by(Event.id).limit(limit)).all()


def oldest_id(session: Session) -> int:
    return session.scalar(select(func.min(Event.id))) or 0


def newest_id(session: Session) -> int:
    return session.scalar(select(func.max(Event.id))) or 0


def prune(session: Session) -> None:
    session.execute(delete(Event).where(Event.id <= newest_id(session) - KEPT_EVENTS))
