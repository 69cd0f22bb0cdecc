from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.checkpoints.videos import service
from rldeck.features.checkpoints.videos.service import RENDER
from rldeck.features.checkpoints.videos.views import RolloutRequest, RolloutView, StripRequest, rollout_view
from rldeck.schemas.base import CountedPage, Offset, Page
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import artifact_response, file_name
from rldeck.server.routing.idempotency import IdempotencyDep
from rldeck.store import checkpoints, events, jobs, runs
from rldeck.store.artifacts import run_folder
from rldeck.store.tables import Job, Run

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

        def create() -> RolloutView:
            run = runs.get_run(session, run_id)
            service.check(run, request, catalogue)
            name = request.checkpoint
            checkpoint = None if name == "random" else checkpoints.find(session, run_id, name)
            return rollout_view(service.order(session, run, checkpoint, request), run)

        return idempotency.once(session, request, RolloutView, create)


@router.post("/runs/{run_id}/rollouts/strip", status_code=202)
def create_strip(
    run_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: StripRequest | None = None
) -> Page[RolloutView]:
    """How it learned: a rollout for each of several checkpoints from first to last, all on one seed."""
    request, catalogue = body or StripRequest(), current_catalogue(database)
    with database.write() as session:

        def create() -> Page[RolloutView]:
            run = runs.get_run(session, run_id)
            service.check(run, request, catalogue)
            chosen = service.spread(session, run, request.count)
            queued = [service.order(session, run, checkpoint, request) for checkpoint in chosen]
            return Page[RolloutView](items=[rollout_view(job, run) for job in queued])

        return idempotency.once(session, request, Page[RolloutView], create)


@router.get("/runs/{run_id}/rollouts")
def list_run_rollouts(
    run_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Limit = 200
) -> CountedPage[RolloutView]:
    """Newest first."""
    with database.read() as session:
        runs.get_run(session, run_id)
        return _page(session, Run.id == run_id, cursor, limit)


@router.get("/experiments/{experiment_id}/rollouts")
def list_experiment_rollouts(
    experiment_id: str, database: DatabaseDep, cursor: Offset = 0, limit: Limit = 200
) -> CountedPage[RolloutView]:
    """Those of all its runs, newest first."""
    with database.read() as session:
        runs.get_experiment(session, experiment_id)
        return _page(session, Run.experiment_id == experiment_id, cursor, limit)


@router.get("/rollouts/{rollout_id}")
def read_rollout(rollout_id: str, database: DatabaseDep) -> RolloutView:
    """The rollout's status. Its video can be fetched once it has finished."""
    with database.read() as session:
        return rollout_view(*_find(session, rollout_id))


@router.get(
    "/rollouts/{rollout_id}/video",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def download_video(rollout_id: str, database: DatabaseDep, artifacts: ArtifactsDep) -> Response:
    """The GIF or MP4. A 409 means that the rollout has not made one."""
    with database.read() as session:
        job, run = _find(session, rollout_id)
        view, experiment = rollout_view(job, run), run.experiment.name
    if not job.result:
        raise ConflictError(f"There is no video, as the rollout is {job.status}. {job.error or ''}".strip())
    agent = "random" if view.checkpoint_step is None else view.checkpoint_step
    return artifact_response(
        artifacts,
        job.result["key"],
        name=file_name(experiment, f"seed{run.seed}", agent, suffix=f".{view.format}"),
        media_type=_MEDIA_TYPES[view.format],
        sha256=job.result["sha256"],
        inline=True,
    )


@router.delete("/rollouts/{rollout_id}", status_code=204)
def delete_rollout(rollout_id: str, database: DatabaseDep, artifacts: ArtifactsDep) -> None:
    """Removes the video, or stops making it."""
    with database.write() as session:
        job, run = _find(session, rollout_id)
        jobs.lock(session, Job.id == job.id)
        session.delete(job)
        events.announce_job(session, job)
    artifacts.delete(f"{run_folder(run.id)}/{rollout_id}")


def _find(session: Session, rollout_id: str) -> tuple[Job, Run]:
    job = jobs.get(session, rollout_id, RENDER, "rollout")
    return job, runs.get_run(session, job.run_id or "")


def _page(
    session: Session, condition: ColumnElement[bool], offset: int, limit: int
) -> CountedPage[RolloutView]:
    query = select(Job, Run).join(Run, Job.run_id == Run.id).where(Job.kind == RENDER, condition)
    total = session.scalar(select(func.count()).select_from(query.subquery())) or 0
    rows = session.execute(query.order_by(Job.created_at.desc(), Job.id).offset(offset).limit(limit))
    return CountedPage[RolloutView].at(offset, [rollout_view(job, run) for job, run in rows], total)
