from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from rldeck.features.transfer.imports import service
from rldeck.features.transfer.imports.uploads import Upload
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.answers.transfer import ImportView, ResumeView, RunSettings, SplitView
from rldeck.schemas.base import CountedPage, Page
from rldeck.schemas.requests.transfer import ImportOptions, Move, Split
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep, SettingsDep
from rldeck.server.routing.limits import Offset, body_limit
from rldeck.server.routing.multipart import FormReader, receiving_folder

router = APIRouter(tags=["imports"])


def _form_body() -> dict[str, Any]:
    fields = ImportOptions.model_json_schema()["properties"]
    for name in ("mapping", "pieces"):
        fields[name] = {"type": "string", "description": fields[name]["description"]}
    fields["files"] = {"type": "array", "items": {"type": "string", "format": "binary"}}
    schema = {"type": "object", "required": ["files"], "properties": fields}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def _options(fields: dict[str, str]) -> ImportOptions:
    try:
        return ImportOptions.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError([{**e, "loc": ("body", *e["loc"])} for e in error.errors()]) from None


@router.post("/imports", status_code=202, openapi_extra=body_limit(None) | _form_body())
async def create_import(
    request: Request,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    settings: SettingsDep,
    idempotency: IdempotencyDep,
) -> ImportView:
    """Takes logs and models, loose or in archives, for a worker to read. File names may hold folders."""
    with await run_in_threadpool(receiving_folder, settings.scratch_dir / "uploads") as folder:
        form = FormReader(Path(folder))
        await form.receive(request, settings.max_upload_size)
        options = await run_in_threadpool(_options, form.fields)
        upload = Upload(Path(folder), form.paths, form.sizes)
        return await run_in_threadpool(service.queue, database, artifacts, upload, options, idempotency)


@router.get("/imports")
def list_imports(
    database: DatabaseDep, cursor: Offset = 0, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> CountedPage[ImportView]:
    """The newest first, without the repeated uploads of `--follow`."""
    with database.read() as session:
        return service.page(session, cursor, limit)


@router.get("/imports/{import_id}")
def get_import(import_id: str, database: DatabaseDep) -> ImportView:
    """The import's status, and what it found. Poll it to wait for the end."""
    with database.read() as session:
        return service.get(session, import_id)


@router.post("/imports/{import_id}/cancel", status_code=202)
def cancel_import(import_id: str, database: DatabaseDep) -> ImportView:
    """Stops the import, and removes the runs that it has made so far."""
    with database.write() as session:
        return service.cancel(session, import_id)


@router.post("/runs/move")
def move_runs(body: Move, database: DatabaseDep, idempotency: IdempotencyDep) -> ExperimentView:
    """Regroups imported and logged runs. Seeds are kept where they are free; an emptied experiment goes."""
    with database.write() as session:
        return idempotency.once(session, body, ExperimentView, lambda: service.move(session, body))


@router.get("/experiments/{experiment_id}/settings")
def list_run_settings(experiment_id: str, database: DatabaseDep) -> Page[RunSettings]:
    """Its runs by their settings. There is more than one item only where unlike runs were put together."""
    with database.read() as session:
        return Page(items=service.settings(session, experiment_id))


@router.post("/experiments/{experiment_id}/split")
def split_experiment(
    experiment_id: str, database: DatabaseDep, artifacts: ArtifactsDep, idempotency: IdempotencyDep
) -> Page[ExperimentView]:
    """Makes an experiment of each of its runs' settings, named by them. The first keeps the id."""
    with database.write() as session:
        return idempotency.once(
            session,
            experiment_id,
            Page[ExperimentView],
            lambda: service.split_experiment(session, artifacts, experiment_id),
        )


@router.get("/runs/{run_id}/resumes")
def list_resumes(run_id: str, database: DatabaseDep) -> Page[ResumeView]:
    """Where an imported run can be split."""
    with database.read() as session:
        return Page(items=service.resumes(session, run_id))


@router.post("/runs/{run_id}/split")
def split_run(
    run_id: str,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    settings: SettingsDep,
    idempotency: IdempotencyDep,
    body: Split | None = None,
) -> SplitView:
    """Makes two runs of one whose later event file is of another training. Replaced points come back."""
    file = body.file if body else None
    return service.split(database, artifacts, settings.scratch_dir, run_id, file, idempotency)
