from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.schemas.base import Body, CountedPage, Offset, Page
from rldeck.schemas.runs import JobView, Time, View
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.spec import Catalogue
from rldeck.store import jobs, workers
from rldeck.store.database import Database, wake_workers_after_commit
from rldeck.store.tables import Experiment, Job, Run, Worker
from rldeck.store.tables.jobs import Drain

router = APIRouter(tags=["workers"])


class WorkerView(View):
    id: str
    host: str
    version: str
    state: Literal["starting", "ready"]
    drain: Drain | None = Field(description="Set while it takes no new job.")
    slots: int = Field(description="Trainings at a time. Short jobs have slots of their own.")
    busy: int = Field(description="Trainings now.")
    devices: list[str]
    memory: int | None = Field(description="In bytes.")
    environments: int
    started_at: Time


class DrainRequest(Body):
    running: Drain = Field(
        default="finish", description="Running jobs `finish` here, or save their state and `hand_over`."
    )


class QueuedJob(JobView):
    experiment_name: str | None
    seed: int | None


@router.get("/workers")
def list_workers(database: DatabaseDep) -> Page[WorkerView]:
    """The workers that are alive."""
    with database.read() as session:
        return Page(items=[_view(session, worker) for worker in workers.alive(session)])


@router.post("/workers/{worker_id}/drain", status_code=202)
def drain_worker(worker_id: str, database: DatabaseDep, body: DrainRequest | None = None) -> WorkerView:
    """The worker takes no new job until it is resumed or restarted."""
    return _set_drain(database, worker_id, (body or DrainRequest()).running)


@router.post("/workers/{worker_id}/resume", status_code=202)
def resume_worker(worker_id: str, database: DatabaseDep) -> WorkerView:
    """A drained worker takes jobs again."""
    return _set_drain(database, worker_id, None)


@router.get("/jobs")
def list_jobs(
    database: DatabaseDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100, cursor: Offset = 0
) -> CountedPage[QueuedJob]:
    """The queue: what is running, then what waits, in the order it will start."""
    pending = Job.status.in_(["running", "queued"])
    query = (
        select(Job, Experiment.name, Run.seed)
        .outerjoin(Run, Run.id == Job.run_id)
        .outerjoin(Experiment, Experiment.id == Job.experiment_id)
        .where(pending)
        .order_by(case((Job.status == "running", 0), else_=1), *jobs.QUEUE_ORDER)
    )
    with database.read() as session:
        total = session.execute(select(func.count()).where(pending)).scalar_one()
        rows = session.execute(query.offset(cursor).limit(limit))
        items = [QueuedJob.of(job, experiment_name=name, seed=seed) for job, name, seed in rows]
    return CountedPage.at(cursor, items, total)


def _set_drain(database: Database, worker_id: str, drain: Drain | None) -> WorkerView:
    with database.write() as session:
        worker = next((each for each in workers.alive(session) if each.id == worker_id), None)
        if worker is None:
            raise NotFoundError(f"There is no live worker {worker_id!r}.")
        worker.drain = drain
        wake_workers_after_commit(session)
        return _view(session, worker)


def _view(session: Session, worker: Worker) -> WorkerView:
    digest = worker.catalogue_digest
    catalogue = workers.catalogue_of(session, digest) if digest else Catalogue()
    training = select(func.count(Job.id)).filter_by(status="running", lane="training", worker_id=worker.id)
    return WorkerView.of(
        worker,
        busy=session.scalar(training),
        devices=catalogue.devices,
        memory=catalogue.memory,
        environments=len(catalogue.environments),
    )
