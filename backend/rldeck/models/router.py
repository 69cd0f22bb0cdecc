from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from rldeck.store import checkpoints, runs
from rldeck.store.tables.experiments import CheckpointKind
from rldeck.store.views import Time, View
from rldeck.web.dependencies import ArtifactsDep, DatabaseDep
from rldeck.web.downloads import artifact_response, file_name
from rldeck.web.models import Page

router = APIRouter(tags=["models"])


class CheckpointView(View):
    id: str
    kind: CheckpointKind
    step: int
    score: float | None = Field(description="The mean return that was measured when it was kept.")
    size: int = Field(description="Of the bundle, in bytes.")
    sha256: str
    created_at: Time


@router.get("/runs/{run_id}/checkpoints")
def list_checkpoints(run_id: str, database: DatabaseDep) -> Page[CheckpointView]:
    with database.read() as session:
        runs.get_run(session, run_id)
        return Page(items=[CheckpointView.of(row) for row in checkpoints.of_run(session, run_id)])


@router.get(
    "/runs/{run_id}/model", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def download_model(
    run_id: str,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    checkpoint: Annotated[
        str | None,
        Query(description="`final`, `best` or a step. By default final, else best, else the latest."),
    ] = None,
    format: Literal["bundle"] = "bundle",
) -> Response:
    with database.read() as session:
        run = runs.get_run(session, run_id)
        found = checkpoints.find(session, run_id, checkpoint)
        name = file_name(run.experiment.name, f"seed{run.seed}", found.step, suffix=".zip")
    return artifact_response(
        artifacts, found.key, name=name, media_type="application/zip", sha256=found.sha256
    )
