"""Storing a script's batch of points: with others where it is routine, and otherwise alone."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Row, bindparam, select, update
from sqlalchemy.orm import Session

from rldeck.features.transfer.tracking import service
from rldeck.points import Points, make_points
from rldeck.schemas.answers.experiments import RunView
from rldeck.schemas.answers.transfer import Stored
from rldeck.schemas.requests.transfer import Metrics
from rldeck.store import events, series
from rldeck.store.database import Database, clock
from rldeck.store.idempotency import Idempotency, claim_all
from rldeck.store.tables import Experiment, LiveRun, Run

# A run that sends batches more often than this is announced, and its life extended, only this often.
_BUSY_SECONDS = 0.5

_RUNNING = (
    select(Run.__table__, LiveRun.alive_until, LiveRun.timeout_seconds)
    .join(LiveRun)
    .join(Experiment)
    .where(
        Run.id.in_(bindparam("ids", expanding=True)),
        Run.status == "running",
        Run.source.is_(None),
        LiveRun.alive_until.is_not(None),
        Experiment.deleted_at.is_(None),
    )
    # A group never waits for a row, so it cannot deadlock. The batch of a locked run goes alone.
    .with_for_update(of=(LiveRun.run_id, Run.id), key_share=True, skip_locked=True)
)
_ADVANCE = update(Run).where(Run.id == bindparam("run"))
_EXTEND = update(LiveRun).where(LiveRun.run_id == bindparam("run"))


@dataclass(eq=False)
class Batch:
    run_id: str
    body: Metrics
    idempotency: Idempotency

    @cached_property
    def points(self) -> dict[str, Points]:
        pieces = defaultdict(list)
        for each in self.body.series:
            if each.step:
                pieces[each.tag].append(make_points(each.step, each.value, each.wall_time or time.time()))
        return {tag: np.concatenate(parts) if len(parts) > 1 else parts[0] for tag, parts in pieces.items()}

    @cached_property
    def step(self) -> int:
        return max((max(each.step) for each in self.body.series if each.step), default=0)

    @cached_property
    def answer(self) -> Stored:
        return Stored(points=sum(len(each.step) for each in self.body.series))


def store_alone(database: Database, batch: Batch) -> Stored:
    with database.write() as session:

        def record() -> Stored:
            service.record(session, batch.run_id, batch.step, batch.points)
            return batch.answer

        # The run is locked before the key, in a group's order.
        session.get(LiveRun, batch.run_id, with_for_update=True)
        return batch.idempotency.once(session, batch.body, Stored, record)


def store_together(database: Database, batches: Sequence[Batch]) -> set[Batch]:
    """Stores and returns the routine ones: a running run's first here, with known tags and an unused key."""
    first = {batch.run_id: batch for batch in reversed(batches)}
    with database.write() as session:
        rows = {row.id: row for row in session.connection().execute(_RUNNING, {"ids": list(first)})}
        states = series.states(session, {run_id: first[run_id].points for run_id in rows})
        routine = [first[run_id] for run_id in rows if first[run_id].points.keys() <= states[run_id].keys()]
        unused = claim_all(session, [(batch.idempotency, batch.body, batch.answer) for batch in routine])
        taken = [batch for batch, is_unused in zip(routine, unused, strict=True) if is_unused]
        runs = _advance(session, [(rows[batch.run_id], batch.step) for batch in taken])
        series.extend(
            session, [(run, batch.points, states[run.id]) for run, batch in zip(runs, taken, strict=True)]
        )
    return set(taken)


def _advance(session: Session, steps: Sequence[tuple[Row[Any], int]]) -> list[RunView]:
    now = clock(session)
    runs, lives = [], []
    for row, step in steps:
        run = RunView.model_validate(row._asdict() | {"step": max(row.step, step)})
        runs.append(run)
        if now - (row.alive_until - row.timeout_seconds) > _BUSY_SECONDS:
            lives.append({"run": run.id, "alive_until": now + row.timeout_seconds})
            events.announce_run(session, run)
    if runs:
        session.connection().execute(_ADVANCE, [{"run": run.id, "step": run.step} for run in runs])
    if lives:
        session.connection().execute(_EXTEND, lives)
    return runs
