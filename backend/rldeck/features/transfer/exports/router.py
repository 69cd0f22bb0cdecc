from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import StreamingResponse

from rldeck.features.transfer.exports import service
from rldeck.logs.paths import Format
from rldeck.schemas.requests.transfer import ExportOptions, SelectionOptions
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import saved_as

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "tensorboard": "application/zip",
}
_FILE: dict[str, Any] = {"description": "The file", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}

router = APIRouter(tags=["exports"], default_response_class=StreamingResponse, responses={200: _FILE})


@router.get("/experiments/{experiment_id}/export")
def export_experiment(
    experiment_id: str,
    options: Annotated[ExportOptions, Query()],
    database: DatabaseDep,
    artifacts: ArtifactsDep,
) -> StreamingResponse:
    """Every point of every run, never sampled."""
    return _download(service.of_experiment(database, artifacts, experiment_id, options), options.format)


@router.get("/runs/{run_id}/export")
def export_run(
    run_id: str, options: Annotated[ExportOptions, Query()], database: DatabaseDep, artifacts: ArtifactsDep
) -> StreamingResponse:
    """The run's metrics, as a file."""
    return _download(service.of_run(database, artifacts, run_id, options), options.format)


@router.get("/export")
def export_selection(
    options: Annotated[SelectionOptions, Query()], database: DatabaseDep, artifacts: ArtifactsDep
) -> StreamingResponse:
    """The metrics of several experiments and runs, as one file. Name at least one."""
    return _download(service.of_selection(database, artifacts, options), options.format)


def _download(export: service.Export, file_format: Format) -> StreamingResponse:
    return StreamingResponse(
        export.pieces, headers=saved_as(export.name), media_type=_MEDIA_TYPES[file_format]
    )
