from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from rldeck.features.checkpoints.models import service
from rldeck.schemas.answers.checkpoints import CheckpointView, FormatView
from rldeck.schemas.base import Page
from rldeck.schemas.requests.checkpoints import CHECKPOINT_HELP, MAX_WAIT_SECONDS
from rldeck.schemas.vocabulary import ModelFormat
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import artifact_response

router = APIRouter(tags=["models"])

_MEDIA_TYPES = {"bundle": "application/zip", "onnx": "application/octet-stream", "sb3": "application/zip"}

CheckpointName = Annotated[str | None, Query(max_length=100, description=CHECKPOINT_HELP)]


@router.get("/runs/{run_id}/checkpoints")
def list_checkpoints(run_id: str, database: DatabaseDep) -> Page[CheckpointView]:
    """The run's checkpoints, by step."""
    with database.read() as session:
        return Page(items=service.list_checkpoints(session, run_id))


@router.get("/runs/{run_id}/model/formats")
def list_formats(run_id: str, database: DatabaseDep, checkpoint: CheckpointName = None) -> Page[FormatView]:
    """The ways in which a checkpoint can be downloaded. Nothing is converted yet.

    Where its score was of sampled actions, the first call queues an evaluation of deterministic ones.
    """
    return Page(items=service.list_formats(database, run_id, checkpoint))


@router.get(
    "/runs/{run_id}/model",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def download_model(
    run_id: str,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    checkpoint: CheckpointName = None,
    format: ModelFormat = "bundle",
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a worker to make the file.")
    ] = MAX_WAIT_SECONDS,
) -> Response:
    """The file, with its SHA-256 in `ETag` and `Repr-Digest`. A 503 means that it is still being made."""
    name, file = await service.model_file(database, run_id, checkpoint, format, wait)
    return await run_in_threadpool(
        artifact_response, artifacts, file.key, name=name, media_type=_MEDIA_TYPES[format], sha256=file.sha256
    )
