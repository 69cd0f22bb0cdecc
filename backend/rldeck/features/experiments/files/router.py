from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.experiments.files import service
from rldeck.schemas.answers.experiments import FileView
from rldeck.schemas.base import CountedPage
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import artifact_response
from rldeck.server.routing.limits import Offset
from rldeck.text import file_name

router = APIRouter(tags=["experiments"])

# Whatever its name says, so that no browser shows a script's file as a page of this server.
_MEDIA_TYPE = "application/octet-stream"


@router.get("/runs/{run_id}/files")
def list_run_files(
    run_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> CountedPage[FileView]:
    """What a script has written in its folder, by path. Other runs have none."""
    with database.read() as session:
        return service.page(session, run_id, cursor, limit)


@router.get(
    "/runs/{run_id}/files/{path:path}",
    response_class=Response,
    responses={200: {"content": {_MEDIA_TYPE: {}}}},
)
def download_run_file(run_id: str, path: str, database: DatabaseDep, artifacts: ArtifactsDep) -> Response:
    """The file, with its SHA-256 in `ETag` and `Repr-Digest`."""
    with database.read() as session:
        file = service.find(session, run_id, path)
    name = file_name(PurePosixPath(path).name[-80:], suffix="")
    return artifact_response(artifacts, file.key, name=name, media_type=_MEDIA_TYPE, sha256=file.sha256)
