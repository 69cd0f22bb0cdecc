from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.operations.workers import service
from rldeck.schemas.answers.operations import QueuedJob, WorkerView
from rldeck.schemas.base import CountedPage, Page
from rldeck.schemas.requests.operations import DrainRequest
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.limits import Offset

router = APIRouter(tags=["workers"])


@router.get("/workers")
def list_workers(database: DatabaseDep) -> Page[WorkerView]:
    """The workers that are alive."""
    with database.read() as session:
        return Page(items=service.list_alive(session))


@router.post("/workers/{worker_id}/drain", status_code=202)
def drain_worker(worker_id: str, database: DatabaseDep, body: DrainRequest | None = None) -> WorkerView:
    """The worker takes no new job until it is resumed or restarted."""
    return service.set_drain(database, worker_id, (body or DrainRequest()).running)


@router.post("/workers/{worker_id}/resume", status_code=202)
def resume_worker(worker_id: str, database: DatabaseDep) -> WorkerView:
    """A drained worker takes jobs again."""
    return service.set_drain(database, worker_id, None)


@router.get("/jobs")
def list_jobs(
    database: DatabaseDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100, cursor: Offset = 0
) -> CountedPage[QueuedJob]:
    """The queue: what is running, then what waits, in the order it will start."""
    with database.read() as session:
        return service.queue(session, cursor, limit)
