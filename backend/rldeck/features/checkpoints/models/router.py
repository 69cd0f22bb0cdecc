import time
from typing import Annotated, get_args

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, UnavailableError
from rldeck.features.checkpoints.evaluations.service import find_rescore, order_deterministic_rescore
from rldeck.features.checkpoints.evaluations.views import CHECKPOINT_HELP, EvaluationView, evaluation_view
from rldeck.features.checkpoints.models import conversions, scores
from rldeck.features.checkpoints.models.conversions import Format, Outcome
from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.schemas.base import Page
from rldeck.schemas.runs import Number, Time, View
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.downloads import artifact_response, file_name
from rldeck.server.routing.problems import InvalidFieldError
from rldeck.spec import EnvInfo, Spec, load_spec
from rldeck.store import checkpoints, jobs, runs, workers
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Checkpoint, Run
from rldeck.store.tables.experiments import CheckpointKind

router = APIRouter(tags=["models"])

MAX_WAIT_SECONDS = 60
_POLL_SECONDS = 0.1
_SUFFIXES = {"bundle": ".zip", "onnx": ".onnx", "sb3": "-sb3.zip"}
_MEDIA_TYPES = {"bundle": "application/zip", "onnx": "application/octet-stream", "sb3": "application/zip"}

CheckpointName = Annotated[str | None, Query(max_length=100, description=CHECKPOINT_HELP)]


class CheckpointView(View):
    id: str
    kind: CheckpointKind
    step: int
    score: float | None = Field(description="The mean return that was measured when it was kept.")
    rescore: EvaluationView | None = Field(
        description="For the best checkpoint, whose `score` is the luckiest of many: one on unseen seeds."
    )
    size: int = Field(description="Of the bundle, in bytes.")
    sha256: str
    created_at: Time


class FormatView(View):
    format: Format
    available: bool
    reason: str | None = Field(
        description="Why the format cannot hold this model, or no worker can write it."
    )
    filename: str
    url: str
    size: int | None = Field(description="In bytes. Null, like the digest, until the file has been made.")
    sha256: str | None
    snippet: str = Field(description="Python that plays an episode with the file.")
    deterministic: bool = Field(description="Whether the snippet plays deterministic actions, or samples.")
    score: Number | None = Field(description="The mean return of such actions, where it has been measured.")
    evaluation: EvaluationView | None = Field(
        description="The one that gave `score`, or that will. Null where training measured it."
    )


@router.get("/runs/{run_id}/checkpoints")
def list_checkpoints(run_id: str, database: DatabaseDep) -> Page[CheckpointView]:
    """The run's checkpoints, by step."""
    with database.read() as session:
        runs.get_run(session, run_id)
        return Page(items=[_checkpoint_view(session, row) for row in checkpoints.of_run(session, run_id)])


@router.get("/runs/{run_id}/model/formats")
def list_formats(run_id: str, database: DatabaseDep, checkpoint: CheckpointName = None) -> Page[FormatView]:
    """The ways in which a checkpoint can be downloaded. Nothing is converted yet.

    Where its score was of sampled actions, the first call queues an evaluation of deterministic ones.
    """
    with database.read() as session:
        run = runs.get_run(session, run_id)
        found = checkpoints.find(session, run_id, checkpoint)
        spec = load_spec(run.experiment.spec or {})
        items = [_format_view(session, run, spec, found, format_) for format_ in get_args(Format)]
    if any(
        item.available and item.evaluation is None and scores.needs_own_score(spec, found, item.format)
        for item in items
    ):
        with database.write() as session:
            run = runs.get_run(session, run_id)
            order_deterministic_rescore(session, run, found)
            items = [_format_view(session, run, spec, found, format_) for format_ in get_args(Format)]
    return Page(items=items)


@router.get(
    "/runs/{run_id}/model",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def download_model(
    run_id: str,
    database: DatabaseDep,
    artifacts: ArtifactsDep,
    checkpoint: CheckpointName = None,
    format: Format = "bundle",
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a worker to make the file.")
    ] = MAX_WAIT_SECONDS,
) -> Response:
    """The file, with its SHA-256 in `ETag` and `Repr-Digest`. A 503 means that it is still being made."""
    deadline = time.monotonic() + wait
    name, outcome = await run_in_threadpool(_look_up, database, run_id, checkpoint, format)
    if isinstance(outcome, str):
        outcome = await _wait_for(database, outcome, deadline)
    if outcome.file is None:
        raise InvalidFieldError("format", outcome.refusal or "")
    return await run_in_threadpool(
        artifact_response,
        artifacts,
        outcome.file.key,
        name=name,
        media_type=_MEDIA_TYPES[format],
        sha256=outcome.file.sha256,
    )


def _look_up(database: Database, run_id: str, name: str | None, format_: Format) -> tuple[str, Outcome | str]:
    """The file's name, and the outcome or else the id of the job that will have it."""
    with database.read() as session:
        run = runs.get_run(session, run_id)
        checkpoint = checkpoints.find(session, run_id, name)
        outcome = conversions.known_outcome(session, run, checkpoint, format_)
        saved_as = _file_name(run, checkpoint, format_)
    if outcome:
        return saved_as, outcome
    assert format_ != "bundle"
    with database.write() as session:
        return saved_as, conversions.order(session, checkpoint, format_).id


async def _wait_for(database: Database, job_id: str, deadline: float) -> Outcome:
    """Holds no thread while it waits, so that many downloads cannot starve the other routes."""

    def look() -> Outcome | None:
        with database.read() as session:
            job = jobs.get(session, job_id, jobs.CONVERT, "conversion")
        if job.status not in ("finished", *ACTIVE):
            raise ConflictError(f"The model could not be converted. {job.error or 'Its job was cancelled.'}")
        if job.result is None and time.monotonic() >= deadline:
            advice = job.waiting or "It stays queued: ask again shortly."
            raise UnavailableError(f"No worker has made the file yet. {advice}")
        return Outcome.model_validate(job.result) if job.result else None

    while (outcome := await run_in_threadpool(look)) is None:
        await anyio.sleep(_POLL_SECONDS)
    return outcome


def _checkpoint_view(session: Session, checkpoint: Checkpoint) -> CheckpointView:
    rescore = find_rescore(session, checkpoint) if checkpoint.kind == "best" else None
    return CheckpointView.of(checkpoint, rescore=evaluation_view(rescore) if rescore else None)


def _format_view(
    session: Session, run: Run, spec: Spec, checkpoint: Checkpoint, format_: Format
) -> FormatView:
    outcome = conversions.known_outcome(session, run, checkpoint, format_) or Outcome(
        refusal=conversions.worker_obstacle(session, format_)
    )
    score, evaluation = scores.score_of(session, spec, checkpoint, format_)
    name = _file_name(run, checkpoint, format_)
    which = checkpoint.step if checkpoint.kind == "periodic" else checkpoint.kind
    return FormatView(
        format=format_,
        available=outcome.refusal is None,
        reason=outcome.refusal,
        filename=name,
        url=f"/api/v1/runs/{run.id}/model?checkpoint={which}&format={format_}",
        size=outcome.file.size if outcome.file else None,
        sha256=outcome.file.sha256 if outcome.file else None,
        snippet=snippet(spec, format_, name, _known_env(session, spec.env_id)),
        deterministic=scores.plays_deterministically(spec, format_),
        score=score,
        evaluation=evaluation_view(evaluation) if evaluation else None,
    )


def _known_env(session: Session, env_id: str) -> EnvInfo | None:
    catalogues = (workers.catalogue_of(session, digest) for digest in workers.catalogue_digests(session))
    return next((each.environments[env_id] for each in catalogues if env_id in each.environments), None)


def _file_name(run: Run, checkpoint: Checkpoint, format_: Format) -> str:
    return file_name(run.experiment.name, f"seed{run.seed}", checkpoint.step, suffix=_SUFFIXES[format_])
