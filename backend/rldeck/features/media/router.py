from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from rldeck.features.media import service
from rldeck.media.items import Kind
from rldeck.schemas.answers.media import Distribution, MediaSteps, MediaTags, RenderedText
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import saved_as

router = APIRouter(tags=["media"])

_TYPES = ("image/png", "image/jpeg", "image/gif", "text/plain", "application/json")
_CONTENT: dict[str, Any] = {"content": {name: {} for name in _TYPES}}
# An item never changes. Even where it is opened by itself, nothing in it may run or load.
_HEADERS = {
    "Cache-Control": "private, max-age=600",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
}


@router.get("/runs/{run_id}/media")
def list_media(run_id: str, database: DatabaseDep) -> MediaTags:
    """The tags of the run's images, videos, histograms and texts."""
    with database.read() as session:
        return service.tags(session, run_id)


@router.get("/runs/{run_id}/media/items")
def list_media_items(run_id: str, tag: str, kind: Kind, database: DatabaseDep) -> MediaSteps:
    """Every item of one tag."""
    with database.read() as session:
        return service.steps(session, run_id, tag, kind)


@router.get("/runs/{run_id}/media/items/{item_id}", response_class=Response, responses={200: _CONTENT})
def download_media_item(
    run_id: str, item_id: str, database: DatabaseDep, artifacts: ArtifactsDep
) -> Response:
    """The image, the GIF, the plain text, or a histogram's `{edges, counts, total, sum, sum_squares}`."""
    data, media_type, name = service.content(database, artifacts, run_id, item_id)
    return Response(data, headers=_HEADERS | saved_as(name, inline=True), media_type=media_type)


@router.get("/runs/{run_id}/media/items/{item_id}/markdown")
def render_media_text(
    run_id: str, item_id: str, database: DatabaseDep, artifacts: ArtifactsDep
) -> RenderedText:
    """A text, also as HTML that is safe to put in a page."""
    return service.rendered(database, artifacts, run_id, item_id)


@router.get("/runs/{run_id}/media/distribution")
def get_distribution(
    run_id: str,
    tag: str,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    max_steps: Annotated[int, Query(ge=2, le=500)] = 200,
) -> Distribution:
    """How a tag's histograms change with the steps. The first and the last are always among them."""
    return service.distribution(database, artifacts, run_id, tag, max_steps)
