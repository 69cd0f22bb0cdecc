from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.checkpoints.evaluations import scores, service
from rldeck.schemas.answers.checkpoints import EvaluationView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.checkpoints import EvaluationRequest
from rldeck.server.routing.dependencies import DatabaseDep, IdempotencyDep
from rldeck.server.routing.limits import Offset

router = APIRouter(tags=["evaluations"])


@router.post("/runs/{run_id}/evaluations", status_code=202)
def create_evaluation(
    run_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: EvaluationRequest | None = None
) -> EvaluationView:
    """Queues whole episodes of a checkpoint, with its own frozen normaliser and raw rewards."""
    request, catalogue = body or EvaluationRequest(), current_catalogue(database)
    code = service.code_for(database, run_id, request)
    with database.write() as session:
        return idempotency.once(
            session, request, EvaluationView, lambda: service.order(session, run_id, request, code, catalogue)
        )


@router.get("/runs/{run_id}/evaluations")
def list_evaluations(
    run_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Annotated[int, Query(ge=1, le=200)] = 50
) -> CountedPage[EvaluationView]:
    """Newest first."""
    with database.read() as session:
        return service.page(session, run_id, cursor, limit)


@router.get("/runs/{run_id}/score/evaluation")
def read_scored_evaluation(
    run_id: str,
    database: DatabaseDep,
    checkpoint: Annotated[str | None, Query(max_length=100, description="`final`, `best` or a step.")] = None,
) -> EvaluationView:
    """The closing evaluation, or the periodic one behind a checkpoint's score.

    Where only its mean was kept, the first call queues it to be played again. It must then meet that.
    """
    return scores.behind(database, run_id, checkpoint)


@router.get("/evaluations/{evaluation_id}")
def read_evaluation(evaluation_id: str, database: DatabaseDep) -> EvaluationView:
    """The evaluation's status, and its result once it has finished."""
    with database.read() as session:
        return service.get(session, evaluation_id)


@router.post("/evaluations/{evaluation_id}/cancel", status_code=202)
def cancel_evaluation(evaluation_id: str, database: DatabaseDep) -> EvaluationView:
    """Asks the evaluation to stop. Its status changes when it has."""
    with database.write() as session:
        return service.cancel(session, evaluation_id)
