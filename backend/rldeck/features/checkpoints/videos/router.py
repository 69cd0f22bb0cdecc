from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.checkpoints.videos import service
from rldeck.schemas.answers.checkpoints import RolloutView
from rldeck.schemas.base import CountedPage, Page
from rldeck.schemas.requests.checkpoints import RolloutRequest, StripRequest
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep
from rldeck.server.routing.downloads import artifact_response
from rldeck.server.routing.limits import Offset

router = APIRouter(tags=["rollouts"])

Limit = Annotated[int, Query(ge=1, le=1000)]
_MEDIA_TYPES = {"gif": "image/gif", "mp4": "video/mp4"}


@router.post("/runs/{run_id}/rollouts", status_code=202)
def create_rollout(
    run_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: RolloutRequest | None = None
) -> RolloutView:
    """Queues a video. The same request for the same checkpoint gets the same rollout, unless that failed."""
    request, catalogue = body or RolloutRequest(), current_catalogue(database)
    with database.write() as session:
        return idempotency.once(
            session, request, RolloutView, lambda: service.create(session, run_id, request, catalogue)
        )


@router.post("/runs/{run_id}/rollouts/strip", status_code=202)
def create_strip(
    run_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: StripRequest | None = None
) -> Page[RolloutView]:
    """How it learned: a rollout for each of several checkpoints from first to last, all on one seed."""
    request, catalogue = body or StripRequest(), current_catalogue(database)
    with database.write() as session:
        return idempotency.once(
            session,
            request,
            Page[RolloutView],
            lambda: service.create_strip(session, run_id, request, catalogue),
        )


@router.get("/runs/{run_id}/rollouts")
def list_run_rollouts(
    run_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Limit = 200
) -> CountedPage[RolloutView]:
    """Newest first."""
    with database.read() as session:
        return service.of_run(session, run_id, cursor, limit)


@router.get("/experiments/{experiment_id}/rollouts")
def list_experiment_rollouts(
    experiment_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Limit = 200
) -> CountedPage[RolloutView]:
    """Those of all its runs, newest first."""
    with database.read() as session:
        return service.of_experiment(session, experiment_id, cursor, limit)


@router.get("/rollouts/{rollout_id}")
def read_rollout(rollout_id: str, database: DatabaseDep) -> RolloutView:
    """The rollout's status. Its video can be fetched once it has finished."""
    with database.read() as session:
        return service.get(session, rollout_id)


@router.get(
    "/rollouts/{rollout_id}/video",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def download_video(rollout_id: str, database: DatabaseDep, artifacts: ArtifactsDep) -> Response:
    """The GIF or MP4. A 409 means that the rollout has not made one."""
    with database.read() as session:
        video = service.video_of(session, rollout_id)
    return artifact_response(
        artifacts,
        video.key,
        name=video.name,
        media_type=_MEDIA_TYPES[video.format],
        sha256=video.sha256,
        inline=True,
    )


@router.delete("/rollouts/{rollout_id}", status_code=204)
def delete_rollout(rollout_id: str, database: DatabaseDep, artifacts: ArtifactsDep) -> None:
    """Removes the video, or stops making it."""
    service.delete(database, artifacts, rollout_id)
