"""Changing many jobs at once, in as many statements as one job takes."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from rldeck.store import jobs, runs
from rldeck.store.tables import Job, Run
from rldeck.store.tables.jobs import StopRequest

Change = Callable[[Session, Job], None]


def change_jobs(session: Session, change: Change, *conditions: ColumnElement[bool]) -> None:
    """Locks the jobs, and calls a function of the job protocol on each."""
    locked = jobs.lock(session, *conditions)
    if not locked:
        return
    trained = select(Run).join(Job).where(Job.kind == jobs.TRAIN, *conditions)
    # The session finds these without a query while they are held. Any read before the lock may be stale.
    _held = session.scalars(trained.execution_options(populate_existing=True)).all()
    with runs.refreshing_once(session):
        for job in locked:
            change(session, job)


def retry_cancelled(session: Session, *conditions: ColumnElement[bool]) -> None:
    """Trainings, and also those that are yet to stop. Failed ones stay failed."""
    cancelled = or_(Job.status == "cancelled", Job.requested == "cancelled")
    change_jobs(session, jobs.retry, Job.kind == jobs.TRAIN, cancelled, *conditions)


def stop_jobs(session: Session, request: StopRequest, *conditions: ColumnElement[bool]) -> None:
    change_jobs(session, partial(jobs.request_stop, request=request), *conditions)
