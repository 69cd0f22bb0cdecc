"""The job protocol: queue, claim, lease, fence, stop, end. Rows are locked job first, then run."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.store import events, runs
from rldeck.store.database import clock, note_queue_change
from rldeck.store.tables import ACTIVE, Experiment, Job, Run, Status, new_id, utc_now
from rldeck.store.tables.jobs import StopRequest

TRAIN = "train"
CONVERT = "convert"
TRACE = "trace"
MAX_CRASHES = 5
QUEUE_ORDER = (Job.priority.desc(), Job.created_at)


class FencedError(Exception):
    """The job has passed to another attempt, or is gone, so this attempt may write nothing more."""


def enqueue(
    session: Session,
    kind: str,
    payload: dict[str, Any] | None = None,
    *,
    run: Run | None = None,
    experiment_id: str | None = None,
) -> Job:
    """Queues `rldeck_worker.jobs.<kind>`."""
    experiment_id = run.experiment_id if run else experiment_id
    priority = session.get_one(Experiment, experiment_id).priority if kind == TRAIN else 0
    job = Job(kind=kind, payload=payload or {}, run_id=run.id if run else None, priority=priority)
    _add(session, [job], experiment_id)
    return job


def enqueue_trainings(session: Session, experiment: Experiment, new: Sequence[Run]) -> None:
    """In one statement. They start in the order given."""
    added = [Job(kind=TRAIN, run_id=run.id, priority=experiment.priority) for run in new]
    _add(session, added, experiment.id)


def add_finished(
    session: Session, job_id: str, kind: str, run: Run, payload: dict[str, Any], result: dict[str, Any]
) -> Job:
    """The record of work that a training's own job has done."""
    job = Job(id=job_id, kind=kind, run_id=run.id, experiment_id=run.experiment_id, attempt=1)
    job.payload, job.result = payload, result
    job.status, job.finished_at = "finished", utc_now()
    session.add(job)
    return job


def _add(session: Session, added: Sequence[Job], experiment_id: str | None) -> None:
    now = utc_now()
    for position, job in enumerate(added):
        job.id, job.experiment_id = new_id(), experiment_id
        job.created_at = now + timedelta(microseconds=position)  # the clock may not tell them apart
        events.announce_job(session, job)
    session.add_all(added)
    session.flush()
    note_queue_change(session)


def get(session: Session, job_id: str, kind: str, noun: str) -> Job:
    job = session.get(Job, job_id)
    if job is None or job.kind != kind:
        raise NotFoundError(f"There is no {noun} {job_id!r}.")
    return job


def lock(session: Session, *conditions: ColumnElement[bool]) -> Sequence[Job]:
    query = select(Job).where(*conditions).order_by(Job.id).with_for_update()
    return session.scalars(query.execution_options(populate_existing=True)).all()


def claim(
    session: Session, worker_id: str, lease_seconds: float, *conditions: ColumnElement[bool]
) -> Job | None:
    """The first queued job that meets the conditions."""
    first = select(Job).where(Job.status == "queued", *conditions).order_by(*QUEUE_ORDER).limit(1)
    job = session.scalar(first.with_for_update(skip_locked=True))
    if job is not None:
        job.attempt += 1
        job.started_at = job.started_at or utc_now()
        _set_status(session, job, "running")
        job.worker_id = worker_id
        job.lease_until = clock(session) + lease_seconds
    return job


def fence(session: Session, job_id: str, attempt: int) -> Job:
    """Locks the job for this transaction, if the attempt still holds it."""
    held = lock(session, Job.id == job_id, Job.attempt == attempt, Job.status == "running")
    if not held:
        raise FencedError(f"Attempt {attempt} no longer holds job {job_id}.")
    return held[0]


def renew_leases(session: Session, worker_id: str, lease_seconds: float) -> Sequence[Job]:
    held = lock(session, Job.status == "running", Job.worker_id == worker_id)
    lease_until = clock(session) + lease_seconds
    for job in held:
        job.lease_until = lease_until
    return held


def finish(session: Session, job: Job, result: dict[str, Any] | None = None) -> None:
    job.result = result
    _set_status(session, job, "finished")


def fail(session: Session, job: Job, error: str, traceback: str | None = None) -> None:
    _set_status(session, job, "failed", error, traceback)


def release(session: Session, job: Job) -> None:
    """The attempt has stopped unfinished: do what was asked of it, or else queue it again."""
    _set_status(session, job, job.requested or "queued")


def crash(session: Session, job: Job, cause: str) -> None:
    """The attempt vanished. It is tried again, unless that keeps happening with no progress between."""
    job.crashes += 1
    if job.crashes >= MAX_CRASHES and not job.requested:
        fail(session, job, f"Gave up after {job.crashes} attempts that made no progress. Last, {cause}.")
    else:
        release(session, job)


def recover_expired(session: Session) -> None:
    for job in lock(session, Job.status == "running", Job.lease_until < clock(session)):
        crash(session, job, "its worker stopped answering")


def recover_orphans(session: Session, worker_id: str) -> None:
    """For a worker that knows its earlier self is dead, and so need not wait for the leases."""
    for job in lock(session, Job.status == "running", Job.worker_id == worker_id):
        crash(session, job, "its worker was killed")


def request_stop(session: Session, job: Job, request: StopRequest) -> None:
    """A running job is stopped by its worker, a waiting one at once. An ended job stays as it is."""
    if job.status == "running":
        if job.requested != "cancelled":
            job.requested = request
    elif job.status in ACTIVE:
        _set_status(session, job, request)


def resume(session: Session, job: Job) -> None:
    if job.status == "paused":
        _set_status(session, job, "queued")
    elif job.requested == "paused":
        job.requested = None


def retry(session: Session, job: Job) -> None:
    if job.status in ("failed", "cancelled"):
        job.crashes = 0
        _set_status(session, job, "queued")
    elif job.requested == "cancelled":
        # If its worker has already told it to stop, it is then queued again.
        job.crashes, job.requested = 0, None


def suspend(session: Session, job: Job) -> None:
    """Cancels in a way that `carry_on` undoes. What a user has cancelled stays so."""
    if job.status in ACTIVE and job.requested != "cancelled":
        job.status_before_trash = "paused" if "paused" in (job.status, job.requested) else "queued"
        request_stop(session, job, "cancelled")


def carry_on(session: Session, job: Job) -> None:
    before, job.status_before_trash = job.status_before_trash, None
    if before and job.status == "cancelled":
        _set_status(session, job, before)
    elif before and job.status == "running":
        # If its worker has already told it to stop, it is then queued again, or paused.
        job.requested = "paused" if before == "paused" else None


def set_waiting(session: Session, queued: Sequence[Job], reason: str | None) -> None:
    for job in queued:
        job.waiting = reason
        events.announce_job(session, job)
    for run in session.scalars(
        select(Run).where(Run.id.in_(job.run_id for job in queued if job.kind == TRAIN))
    ):
        run.waiting = reason
        events.announce_run(session, run)


def set_priority(session: Session, experiment: Experiment, priority: int) -> None:
    for job in lock(session, Job.experiment_id == experiment.id, Job.kind == TRAIN):
        job.priority = priority
    experiment.priority = priority


def _set_status(
    session: Session, job: Job, status: Status, error: str | None = None, traceback: str | None = None
) -> None:
    if "queued" in (job.status, status):
        note_queue_change(session)
    job.status, job.error, job.traceback = status, error, traceback
    job.requested = job.lease_until = job.waiting = None
    job.finished_at = None if status in ACTIVE else utc_now()
    events.announce_job(session, job)
    if job.kind == TRAIN:
        run = session.get_one(Run, job.run_id)
        run.attempt = job.attempt
        runs.set_status(session, run, status, error, traceback)
