from fastapi import APIRouter, Request

from rldeck.features.transfer.tracking import media, service
from rldeck.features.transfer.tracking.batches import Batch
from rldeck.features.transfer.tracking.intake import Intake
from rldeck.logs.limits import MIB
from rldeck.schemas.answers.experiments import RunView
from rldeck.schemas.answers.media import StoredMedia
from rldeck.schemas.answers.transfer import Stored
from rldeck.schemas.requests.media import NewMedia
from rldeck.schemas.requests.transfer import Ending, Metrics, NewRun
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep
from rldeck.server.routing.limits import body_limit

router = APIRouter(tags=["tracking"])


@router.post("/runs", status_code=201)
def create_run(body: NewRun, database: DatabaseDep, idempotency: IdempotencyDep) -> RunView:
    """A run for a script of your own to log to."""
    with database.write() as session:
        return idempotency.once(session, body, RunView, lambda: RunView.of(service.start(session, body)))


@router.post("/runs/{run_id}/metrics", openapi_extra=body_limit(64 * MIB))
async def log_metrics(run_id: str, body: Metrics, request: Request, idempotency: IdempotencyDep) -> Stored:
    """Adds all of the points or none. With an `Idempotency-Key`, a batch can safely be sent again."""
    intake: Intake = request.app.state.intake
    return await intake.store(Batch(run_id, body, idempotency))


@router.post("/runs/{run_id}/media", openapi_extra=body_limit(64 * MIB))
def log_media(run_id: str, body: NewMedia, database: DatabaseDep, artifacts: ArtifactsDep) -> StoredMedia:
    """Adds images, videos, histograms and texts. One that is refused costs the whole batch."""
    return media.record(database.write, artifacts, run_id, body)


@router.post("/runs/{run_id}/finish")
def finish_run(run_id: str, database: DatabaseDep, body: Ending | None = None) -> RunView:
    """Ends a script's run. One that has ended stays as it is, so the request can be repeated."""
    with database.write() as session:
        return RunView.of(service.finish(session, run_id, body or Ending()))
