from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.compare.sequential import service
from rldeck.schemas.answers.compare import SequentialView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.compare import MAX_EXPERIMENTS, SequentialRequest
from rldeck.server.routing.dependencies import DatabaseDep, IdempotencyDep
from rldeck.server.routing.limits import Offset

router = APIRouter(prefix="/sequential-tests", tags=["comparisons"])


@router.post("", status_code=201)
def create_sequential_test(
    body: SequentialRequest, database: DatabaseDep, idempotency: IdempotencyDep
) -> SequentialView:
    """Run until decided: adds seeds in batches, until every pair has a verdict or the budget is spent."""
    with database.write() as session:
        return idempotency.once(session, body, SequentialView, lambda: service.create(session, body))


@router.get("")
def list_sequential_tests(
    database: DatabaseDep,
    experiment: Annotated[list[str] | None, Query(max_length=MAX_EXPERIMENTS)] = None,
    cursor: Offset = 0,
) -> CountedPage[SequentialView]:
    """Newest first. With several `experiment`s, the tests that compare at least two of them."""
    with database.read() as session:
        return service.page(session, experiment or [], cursor)


@router.get("/{test_id}")
def get_sequential_test(test_id: str, database: DatabaseDep) -> SequentialView:
    """The test's progress, and its decision once it has one."""
    with database.read() as session:
        return service.get(session, test_id)


@router.post("/{test_id}/cancel", status_code=202)
def cancel_sequential_test(test_id: str, database: DatabaseDep) -> SequentialView:
    """Adds no more seeds, and cancels the unfinished ones that it added. Verdicts so far stand."""
    with database.write() as session:
        return service.stop(session, test_id)
