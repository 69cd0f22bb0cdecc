from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.checkpoints.evaluations import service
from rldeck.features.checkpoints.evaluations.service import EVALUATE
from rldeck.features.checkpoints.evaluations.views import EvaluationRequest, EvaluationView, evaluation_view
from rldeck.schemas.base import CountedPage, Offset
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.idempotency import IdempotencyDep
from rldeck.store import jobs, runs
from rldeck.store.tables import Job

router = APIRouter(tags=["evaluations"])


@router.post("/runs/{run_id}/evaluations", status_code=202)
def create_evaluation(
    run_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: EvaluationRequest | None = None
) -> EvaluationView:
    """Queues whole episodes of a checkpoint, with its own frozen normaliser and raw rewards."""
    request, catalogue = body or EvaluationRequest(), current_catalogue(database)
    with database.write() as session:

        def create() -> EvaluationView:
            return evaluation_view(service.order(session, runs.get_run(session, run_id), request, catalogue))

        return idempotency.once(session, request, EvaluationView, create)


@router.get("/runs/{run_id}/evaluations")
def list_evaluations(
    run_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Annotated[int, Query(ge=1, le=200)] = 50
) -> CountedPage[EvaluationView]:
    """Newest first."""
    of_run = (Job.run_id == run_id, Job.kind == EVALUATE)
    with database.read() as session:
        runs.get_run(session, run_id)
        total = session.scalar(select(func.count(Job.id)).where(*of_run)) or 0
        query = select(Job).where(*of_run).order_by(Job.created_at.desc(), Job.id).offset(cursor).limit(limit)
        return CountedPage[EvaluationView].at(
            cursor, list(map(evaluation_view, session.scalars(query))), total
        )


@router.get("/evaluations/{evaluation_id}")
def read_evaluation(evaluation_id: str, database: DatabaseDep) -> EvaluationView:
    """The evaluation's status, and its result once it has finished."""
    with database.read() as session:
        return evaluation_view(_find(session, evaluation_id))


@router.post("/evaluations/{evaluation_id}/cancel", status_code=202)
def cancel_evaluation(evaluation_id: str, database: DatabaseDep) -> EvaluationView:
    """Asks the evaluation to stop. Its status changes when it has."""
    with database.write() as session:
        [job] = jobs.lock(session, Job.id == _find(session, evaluation_id).id)
        jobs.request_stop(session, job, "cancelled")
        return evaluation_view(job)


def _find(session: Session, evaluation_id: str) -> Job:
    job = jobs.get(session, evaluation_id, EVALUATE, "evaluation")
    runs.get_run(session, job.run_id or "")  # those of an experiment in the trash are gone too
    return job
