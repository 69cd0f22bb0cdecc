import tempfile
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError, model_validator
from sqlalchemy import func, select
from starlette.concurrency import run_in_threadpool

from rldeck.features.experiments.views import ExperimentView, experiment_view
from rldeck.features.transfer.imports import moves, splits
from rldeck.features.transfer.imports.cleanup import IS_LIVE
from rldeck.features.transfer.imports.uploads import Upload, receiving_folder
from rldeck.features.transfer.imports.views import (
    KIND,
    ImportOptions,
    ImportTask,
    ImportView,
    ResumeView,
    SplitView,
    import_view,
)
from rldeck.schemas.base import Body, CountedPage, Offset, Page, Text, body_limit
from rldeck.schemas.runs import RunView
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, SettingsDep
from rldeck.server.routing.idempotency import Idempotency, IdempotencyDep
from rldeck.spec.values import Line
from rldeck.store import jobs, runs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Job, new_id

router = APIRouter(tags=["imports"])

_SHOWN_NAMES = 5


class Move(Body):
    runs: list[Text] = Field(min_length=1, max_length=1000)
    experiment_id: Text | None = Field(default=None, description="The experiment that takes the runs.")
    name: Line | None = Field(default=None, description="Or the name of a new one, in the runs' project.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.experiment_id is None) == (self.name is None):
            raise ValueError("Give either `experiment_id` or `name`.")
        return self


class Split(Body):
    file: Text | None = Field(
        default=None,
        description="The later training's first file; by default the one that replaced the most.",
    )


def _form_body() -> dict[str, Any]:
    fields = ImportOptions.model_json_schema()["properties"]
    fields["mapping"] = {"type": "string", "description": fields["mapping"]["description"]}
    fields["files"] = {"type": "array", "items": {"type": "string", "format": "binary"}}
    schema = {"type": "object", "required": ["files"], "properties": fields}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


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
        upload = Upload(Path(folder))
        await upload.receive(request, settings.max_upload_size)
        return await run_in_threadpool(_queue, upload, database, artifacts, idempotency)


def _queue(upload: Upload, database: Database, artifacts: Artifacts, idempotency: Idempotency) -> ImportView:
    try:
        options = ImportOptions.model_validate(upload.fields)
    except ValidationError as error:
        raise RequestValidationError([{**e, "loc": ("body", *e["loc"])} for e in error.errors()]) from None
    names = [options.name] if options.name else list({path.partition("/")[0]: 0 for path in upload.paths})
    task = ImportTask(
        options=options,
        folder=f"uploads/{new_id()}",
        files=len(upload.paths),
        bytes=sum(upload.sizes),
        names=names[:_SHOWN_NAMES],
    )
    is_queued = False
    try:
        upload.store(artifacts, task.folder)
        with database.write() as session:

            def create() -> ImportView:
                return import_view(jobs.enqueue(session, KIND, task.model_dump(mode="json")))

            view = idempotency.once(session, [options, upload.paths, upload.sizes], ImportView, create)
            job = session.get(Job, view.id)
        is_queued = job is not None and job.payload["folder"] == task.folder
        return view
    finally:
        if not is_queued:
            artifacts.delete(task.folder)


@router.get("/imports")
def list_imports(
    database: DatabaseDep, cursor: Offset = 0, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> CountedPage[ImportView]:
    """The newest first, without the repeated uploads of `--follow`."""
    listed = (Job.kind == KIND, ~IS_LIVE)
    with database.read() as session:
        page = session.scalars(
            select(Job).where(*listed).order_by(Job.created_at.desc()).offset(cursor).limit(limit)
        )
        total = session.scalar(select(func.count()).select_from(Job).where(*listed)) or 0
        return CountedPage[ImportView].at(cursor, [import_view(job) for job in page], total)


@router.get("/imports/{import_id}")
def get_import(import_id: str, database: DatabaseDep) -> ImportView:
    """The import's status, and what it found. Poll it to wait for the end."""
    with database.read() as session:
        return import_view(jobs.get(session, import_id, KIND, "import"))


@router.post("/imports/{import_id}/cancel", status_code=202)
def cancel_import(import_id: str, database: DatabaseDep) -> ImportView:
    """Stops the import, and removes the runs that it has made so far."""
    with database.write() as session:
        jobs.lock(session, Job.id == import_id)
        job = jobs.get(session, import_id, KIND, "import")
        jobs.request_stop(session, job, "cancelled")
        return import_view(job)


@router.post("/runs/move")
def move_runs(body: Move, database: DatabaseDep, idempotency: IdempotencyDep) -> ExperimentView:
    """Regroups imported and logged runs. Seeds are kept where they are free; an emptied experiment goes."""
    with database.write() as session:

        def move() -> ExperimentView:
            chosen = [runs.get_run(session, run_id) for run_id in body.runs]
            if body.experiment_id is not None:
                target = runs.get_experiment(session, body.experiment_id)
            else:
                origin = chosen[0].experiment
                target = Experiment(name=body.name, project=origin.project, source=origin.source)
                session.add(target)
            moves.move(session, chosen, target)
            session.refresh(target)
            return experiment_view(target)

        return idempotency.once(session, body, ExperimentView, move)


@router.get("/runs/{run_id}/resumes")
def list_resumes(run_id: str, database: DatabaseDep) -> Page[ResumeView]:
    """Where an imported run can be split."""
    with database.read() as session:
        rows = splits.resumes(session, runs.get_run(session, run_id).id)
        return Page(items=[ResumeView.of(row, file=row.paths[0], step=row.first_step) for row in rows])


@router.post("/runs/{run_id}/split")
def split_run(
    run_id: str,
    database: DatabaseDep,
    settings: SettingsDep,
    idempotency: IdempotencyDep,
    body: Split | None = None,
) -> SplitView:
    """Makes two runs of one whose later event file is of another training. Replaced points come back."""
    file = body.file if body else None
    settings.scratch_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=settings.scratch_dir) as spool, database.write() as session:

        def split() -> SplitView:
            halves = splits.split(session, spool, runs.get_run(session, run_id), file)
            earlier, later = map(RunView.model_validate, halves)
            return SplitView(earlier=earlier, later=later)

        return idempotency.once(session, [run_id, file], SplitView, split)
