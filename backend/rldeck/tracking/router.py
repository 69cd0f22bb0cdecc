from fastapi import APIRouter
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from rldeck.logs.limits import MIB
from rldeck.store.views import RunView, View
from rldeck.tracking import recording
from rldeck.tracking.bodies import Ending, Metrics, NewRun
from rldeck.web.dependencies import DatabaseDep
from rldeck.web.idempotency import IdempotencyDep
from rldeck.web.models import body_limit

router = APIRouter(tags=["tracking"])


class Stored(View):
    points: int = Field(description="How many points the batch held.")


@router.post("/runs", status_code=201)
def create_run(body: NewRun, database: DatabaseDep, idempotency: IdempotencyDep) -> RunView:
    """A run for a script of your own to log to."""
    with database.write() as session:
        return idempotency.once(session, body, RunView, lambda: RunView.of(recording.start(session, body)))


@router.post("/runs/{run_id}/metrics", openapi_extra=body_limit(64 * MIB))
async def log_metrics(
    run_id: str, body: Metrics, database: DatabaseDep, idempotency: IdempotencyDep
) -> Stored:
    """Adds all of the points or none. With an `Idempotency-Key`, a batch can safely be sent again."""

    def store() -> Stored:
        with database.write() as session:
            return idempotency.once(
                session, body, Stored, lambda: Stored(points=recording.record(session, run_id, body.series))
            )

    # For a route that is not async, FastAPI would go to a thread a second time, to check the answer.
    return await run_in_threadpool(store)


@router.post("/runs/{run_id}/finish")
def finish_run(run_id: str, database: DatabaseDep, body: Ending | None = None) -> RunView:
    with database.write() as session:
        return RunView.of(recording.finish(session, run_id, body or Ending()))
