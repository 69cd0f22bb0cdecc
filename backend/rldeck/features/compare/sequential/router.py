from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.compare.requests import MAX_EXPERIMENTS
from rldeck.features.compare.sequential import service
from rldeck.features.compare.sequential.queries import get_test, tests_among
from rldeck.features.compare.sequential.views import SequentialRequest, SequentialView, sequential_view
from rldeck.schemas.base import CountedPage, Offset
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.idempotency import IdempotencyDep

router = APIRouter(prefix="/sequential-tests", tags=["comparisons"])

_PAGE_SIZE = 50


@router.post("", status_code=201)
def create_sequential_test(
    body: SequentialRequest, database: DatabaseDep, idempotency: IdempotencyDep
) -> SequentialView:
    """Run until decided: adds seeds in batches, until every pair has a verdict or the budget is spent."""
    with database.write() as session:

        def create() -> SequentialView:
            test = service.start(session, body)
            session.flush()
            return sequential_view(session, test)

        return idempotency.once(session, body, SequentialView, create)


@router.get("")
def list_sequential_tests(
    database: DatabaseDep,
    experiment: Annotated[list[str] | None, Query(max_length=MAX_EXPERIMENTS)] = None,
    cursor: Offset = 0,
) -> CountedPage[SequentialView]:
    """Newest first. With several `experiment`s, the tests that compare at least two of them."""
    with database.read() as session:
        tests = tests_among(session, experiment or [])
        shown = [sequential_view(session, test) for test in tests[cursor : cursor + _PAGE_SIZE]]
    return CountedPage[SequentialView].at(cursor, shown, len(tests))


@router.get("/{test_id}")
def get_sequential_test(test_id: str, database: DatabaseDep) -> SequentialView:
    """The test's progress, and its decision once it has one."""
    with database.read() as session:
        return sequential_view(session, get_test(session, test_id))


@router.post("/{test_id}/cancel", status_code=202)
def cancel_sequential_test(test_id: str, database: DatabaseDep) -> SequentialView:
    """Adds no more seeds, and cancels the unfinished ones that it added. Verdicts so far stand."""
    with database.write() as session:
        test = get_test(session, test_id, lock=True)
        service.cancel(session, test)
        return sequential_view(session, test)
