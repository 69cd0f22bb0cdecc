from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from rldeck.features.checkpoints.episodes.service import Inspection
from rldeck.schemas.answers.episodes import EpisodeView
from rldeck.schemas.requests.checkpoints import MAX_WAIT_SECONDS, EpisodeChoice
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import artifact_response, files_of

router = APIRouter(tags=["evaluations"], prefix="/evaluations/{evaluation_id}/episodes/{index}")

_MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "gif": "image/gif", "mp4": "video/mp4"}


async def _inspection(
    evaluation_id: str,
    index: Annotated[EpisodeChoice, Path(description="From 0, or `worst`, `median` or `best`.")],
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    run: Annotated[
        str | None, Query(max_length=100, description="Another run, to play it from the same start.")
    ] = None,
    checkpoint: Annotated[
        str | None, Query(max_length=100, description="Another checkpoint to play it: a kind, or a step.")
    ] = None,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a worker.")
    ] = MAX_WAIT_SECONDS,
) -> Inspection:
    return Inspection(database, artifacts, evaluation_id, index, run, checkpoint, wait)


InspectionDep = Annotated[Inspection, Depends(_inspection)]


@router.get("", response_model=EpisodeView)
async def read_episode(
    inspection: InspectionDep,
    packed: Annotated[
        bool, Query(description="Give the observations in `observation_parts`, as bytes.")
    ] = False,
) -> Response:
    """The very episode that was scored, step by step.

    A worker prepares it when it is first asked for. A 503 means that it is still at it, and a 409 says why
    the episode cannot be had again.
    """
    return Response(await inspection.as_json(packed), media_type="application/json")


@router.get(
    "/file",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def download_episode(
    inspection: InspectionDep, artifacts: ArtifactsDep, format: Literal["parquet", "gif", "mp4"] = "parquet"
) -> Response:
    """The episode with a row for each step, or its video. In the MP4, frame n is of step n."""
    name, file = await inspection.file(format)
    return await run_in_threadpool(
        artifact_response, artifacts, file.key, name=name, media_type=_MEDIA_TYPES[format], sha256=file.sha256
    )


@router.get("/pictures/{step}", **files_of("png"))
async def read_picture(
    inspection: InspectionDep,
    step: Annotated[int, Path(ge=0)],
    part: Annotated[str | None, Query(description="Its key in a Dict. By default the first picture.")] = None,
) -> Response:
    """An observation that is a picture."""
    headers = {"Cache-Control": "private, max-age=60"}
    return Response(await inspection.picture(part, step), headers=headers, media_type="image/png")
