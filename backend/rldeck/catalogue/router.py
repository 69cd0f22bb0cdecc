from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import case, func, select

from rldeck.catalogue.current import current_catalogue
from rldeck.spec import AlgorithmInfo, Catalogue, EnvInfo, PresetInfo, describe_algorithms, list_presets
from rldeck.store import workers
from rldeck.store.tables import Experiment, Job, Run, WorkerCatalogue
from rldeck.store.views import JobView, Time, View
from rldeck.web.dependencies import DatabaseDep
from rldeck.web.models import CountedPage, Offset, Page

router = APIRouter(tags=["catalogues"])


class WorkerView(View):
    id: str
    host: str
    version: str
    state: Literal["starting", "ready"]
    slots: int = Field(description="Trainings at a time. Short jobs have slots of their own.")
    busy: int = Field(description="Trainings now.")
    devices: list[str]
    memory: int | None = Field(description="In bytes.")
    environments: int
    started_at: Time


class QueuedJob(JobView):
    experiment_name: str | None
    seed: int | None


@router.get("/environments")
def list_environments(database: DatabaseDep) -> Page[EnvInfo]:
    """The environments that a worker can really make."""
    return Page(items=list(current_catalogue(database).environments.values()))


@router.get("/algorithms")
def list_algorithms() -> Page[AlgorithmInfo]:
    return Page(items=list(describe_algorithms()))


@router.get("/presets", name="list_presets")
def get_presets() -> Page[PresetInfo]:
    return Page(items=list(list_presets()))


@router.get("/workers")
def list_workers(database: DatabaseDep) -> Page[WorkerView]:
    """The workers that are alive."""
    training = select(Job.worker_id, func.count()).filter_by(status="running", lane="training")
    items = []
    with database.read() as session:
        busy = dict(session.execute(training.group_by(Job.worker_id)).all())
        for worker in workers.alive(session):
            published = worker.catalogue_digest and session.get(WorkerCatalogue, worker.catalogue_digest)
            catalogue = Catalogue.model_validate_json(published.document) if published else Catalogue()
            described = {
                "busy": busy.get(worker.id, 0),
                "devices": catalogue.devices,
                "memory": catalogue.memory,
                "environments": len(catalogue.environments),
            }
            items.append(WorkerView.of(worker, **described))
    return Page(items=items)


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
        .order_by(case((Job.status == "running", 0), else_=1), Job.created_at)
    )
    with database.read() as session:
        total = session.execute(select(func.count()).where(pending)).scalar_one()
        rows = session.execute(query.offset(cursor).limit(limit))
        items = [QueuedJob.of(job, experiment_name=name, seed=seed) for job, name, seed in rows]
    return CountedPage.at(cursor, items, total)
