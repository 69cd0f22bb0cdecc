"""Queueing imports and reporting them, and mending how their runs were grouped."""

import tempfile
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.features.experiments.overview import experiment_view
from rldeck.features.experiments.run_settings import kinds_of
from rldeck.features.transfer.imports import moves, regrouping, splits
from rldeck.features.transfer.imports.cleanup import IS_LIVE
from rldeck.features.transfer.imports.uploads import KIND, ImportTask, Upload
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.transfer import (
    ImportedRunView,
    ImportResult,
    ImportView,
    ResumeView,
    RunSettings,
    SplitView,
)
from rldeck.schemas.base import CountedPage, Page
from rldeck.schemas.requests.transfer import ImportOptions, Move
from rldeck.store import jobs, media, runs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database, page_of
from rldeck.store.idempotency import Idempotency
from rldeck.store.tables import Experiment, Job, Run, new_id

_SHOWN_NAMES = 5


def queue(
    database: Database, artifacts: Artifacts, upload: Upload, options: ImportOptions, idempotency: Idempotency
) -> ImportView:
    sizes = [piece.stop - piece.start for piece in options.pieces if piece.start >= 0]
    if sizes != (upload.sizes if options.follower else []) or len(sizes) < len(options.pieces):
        raise InvalidFieldError(
            "pieces", "With a `follower`, and only then, give a piece of each file's size."
        )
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
                return _view(session, jobs.enqueue(session, KIND, task.model_dump(mode="json")))

            view = idempotency.once(session, [options, upload.paths, upload.sizes], ImportView, create)
            job = session.get(Job, view.id)
        is_queued = job is not None and job.payload["folder"] == task.folder
        return view
    finally:
        if not is_queued:
            artifacts.delete(task.folder)


def page(session: Session, offset: int, limit: int) -> CountedPage[ImportView]:
    query = select(Job).where(Job.kind == KIND, ~IS_LIVE).order_by(Job.created_at.desc())
    rows, total = page_of(session, query, offset, limit)
    return CountedPage[ImportView].at(offset, [_view(session, job) for (job,) in rows], total)


def get(session: Session, import_id: str) -> ImportView:
    return _view(session, jobs.get(session, import_id, KIND, "import"))


def cancel(session: Session, import_id: str) -> ImportView:
    jobs.lock(session, Job.id == import_id)
    job = jobs.get(session, import_id, KIND, "import")
    jobs.request_stop(session, job, "cancelled")
    return _view(session, job)


def move(session: Session, request: Move) -> ExperimentView:
    chosen = runs.get_runs(session, request.runs)
    if request.experiment_id is not None:
        target = runs.get_experiment(session, request.experiment_id)
    else:
        origin = chosen[0].experiment
        target = Experiment(name=request.name, project=origin.project, source=origin.source)
        session.add(target)
    moves.move(session, chosen, target)
    session.refresh(target)
    return experiment_view(target)


def settings(session: Session, experiment_id: str) -> list[RunSettings]:
    experiment = runs.get_experiment(session, experiment_id)
    kinds = kinds_of(session, experiment, experiment.runs)
    return [RunSettings(label=kind.label, runs=[run.id for run in kind.runs]) for kind in kinds]


def split_experiment(session: Session, artifacts: Artifacts, experiment_id: str) -> Page[ExperimentView]:
    parts = regrouping.split_by_settings(session, artifacts, runs.get_experiment(session, experiment_id))
    for part in parts:
        session.refresh(part)
    return Page[ExperimentView](items=list(map(experiment_view, parts)))


def resumes(session: Session, run_id: str) -> list[ResumeView]:
    rows = splits.resumes(session, runs.get_run(session, run_id).id)
    return [ResumeView.of(row, file=row.paths[0], step=row.first_step) for row in rows]


def split(
    database: Database,
    artifacts: Artifacts,
    scratch: Path,
    run_id: str,
    file: str | None,
    idempotency: Idempotency,
) -> SplitView:
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as spool, database.write() as session:

        def create() -> SplitView:
            halves = splits.split(session, artifacts, spool, runs.get_run(session, run_id), file)
            earlier, later = map(RunView.model_validate, halves)
            return SplitView(earlier=earlier, later=later)

        view = idempotency.once(session, [run_id, file], SplitView, create)
    with database.read() as session:
        (other_id,) = {view.earlier.id, view.later.id} - {run_id}
        media.clear_moved(session, artifacts, run_id, other_id)
    return view


def _view(session: Session, job: Job) -> ImportView:
    upload = {key: job.payload[key] for key in ("files", "bytes", "names")}
    result = ImportResult.model_validate(job.result or {})
    result.runs = _as_they_are_now(session, result.runs)
    return ImportView.of(job, project=job.payload["options"]["project"], **upload, **dict(result))


def _as_they_are_now(session: Session, imported: list[ImportedRunView]) -> list[ImportedRunView]:
    """Runs may have been regrouped, renamed or deleted since the report was written."""
    columns = Run.id, Run.seed, Run.experiment_id, Experiment.name.label("experiment_name")
    living = Run.id.in_([run.id for run in imported]), Experiment.deleted_at.is_(None)
    now = {row.id: row._asdict() for row in session.execute(select(*columns).join(Experiment).where(*living))}
    return [run.model_copy(update=now.get(run.id, {"deleted": True})) for run in imported]
