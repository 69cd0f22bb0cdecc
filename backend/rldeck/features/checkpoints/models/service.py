"""A run's checkpoints, and each one's downloads with the score of the actions that they play."""

import time
from typing import get_args

from anyio.to_thread import run_sync
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.features.checkpoints.awaiting import result_of
from rldeck.features.checkpoints.evaluations.service import (
    evaluation_view,
    find_rescore,
    order_deterministic_rescore,
)
from rldeck.features.checkpoints.models import conversions
from rldeck.features.checkpoints.models.conversions import Outcome
from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.schemas.answers.checkpoints import CheckpointView, FormatView
from rldeck.schemas.vocabulary import ModelFormat
from rldeck.spec import EnvInfo, Spec, load_spec
from rldeck.store import checkpoints, runs, snapshots, workers
from rldeck.store.artifacts import StoredFile
from rldeck.store.database import Database
from rldeck.store.tables import Checkpoint, Job, Run
from rldeck.text import file_name

_SUFFIXES = {"bundle": ".zip", "onnx": ".onnx", "sb3": "-sb3.zip"}


def list_checkpoints(session: Session, run_id: str) -> list[CheckpointView]:
    runs.get_run(session, run_id)
    return [_checkpoint_view(session, row) for row in checkpoints.of_run(session, run_id)]


def list_formats(database: Database, run_id: str, checkpoint: str | None) -> list[FormatView]:
    with database.read() as session:
        run = runs.get_run(session, run_id)
        found = checkpoints.find(session, run_id, checkpoint)
        spec = load_spec(run.experiment.spec or {})
        items = [_format_view(session, run, spec, found, format_) for format_ in get_args(ModelFormat)]
    if any(
        item.available and item.evaluation is None and _needs_own_score(spec, found, item.format)
        for item in items
    ):
        with database.write() as session:
            run = runs.get_run(session, run_id)
            order_deterministic_rescore(session, run, found)
            items = [_format_view(session, run, spec, found, format_) for format_ in get_args(ModelFormat)]
    return items


async def model_file(
    database: Database, run_id: str, checkpoint: str | None, format_: ModelFormat, wait_seconds: float
) -> tuple[str, StoredFile]:
    """The file and its name, once a worker has made it."""
    deadline = time.monotonic() + wait_seconds
    name, outcome = await run_sync(_look_up, database, run_id, checkpoint, format_)
    if isinstance(outcome, str):
        failed, late = "The model could not be converted.", "No worker has made the file yet."
        outcome = Outcome.model_validate(
            await result_of(database, outcome, deadline, failed=failed, late=late)
        )
    if outcome.file is None:
        raise InvalidFieldError("format", outcome.refusal or "")
    return name, outcome.file


def _look_up(
    database: Database, run_id: str, name: str | None, format_: ModelFormat
) -> tuple[str, Outcome | str]:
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


def _checkpoint_view(session: Session, checkpoint: Checkpoint) -> CheckpointView:
    rescore = find_rescore(session, checkpoint) if checkpoint.kind == "best" else None
    return CheckpointView.of(checkpoint, rescore=evaluation_view(rescore) if rescore else None)


def _format_view(
    session: Session, run: Run, spec: Spec, checkpoint: Checkpoint, format_: ModelFormat
) -> FormatView:
    outcome = conversions.known_outcome(session, run, checkpoint, format_) or Outcome(
        refusal=conversions.worker_obstacle(session, format_)
    )
    score, evaluation = _score_of(session, spec, checkpoint, format_)
    name = _file_name(run, checkpoint, format_)
    code = snapshots.code_of(run.experiment)
    which = checkpoint.step if checkpoint.kind == "periodic" else checkpoint.kind
    return FormatView(
        format=format_,
        available=outcome.refusal is None,
        reason=outcome.refusal,
        filename=name,
        url=f"/api/v1/runs/{run.id}/model?checkpoint={which}&format={format_}",
        size=outcome.file.size if outcome.file else None,
        sha256=outcome.file.sha256 if outcome.file else None,
        snippet=snippet(spec, format_, name, _known_env(session, spec.env_id), code.plugins if code else ()),
        deterministic=_plays_deterministically(spec, format_),
        score=score,
        evaluation=evaluation_view(evaluation) if evaluation else None,
    )


def _known_env(session: Session, env_id: str) -> EnvInfo | None:
    catalogues = workers.catalogues(session)
    return next((each.environments[env_id] for each in catalogues if env_id in each.environments), None)


def _file_name(run: Run, checkpoint: Checkpoint, format_: ModelFormat) -> str:
    return file_name(run.experiment.name, f"seed{run.seed}", checkpoint.step, suffix=_SUFFIXES[format_])


def _plays_deterministically(spec: Spec, format_: ModelFormat) -> bool:
    return format_ == "onnx" or spec.deterministic_eval


def _needs_own_score(spec: Spec, checkpoint: Checkpoint, format_: ModelFormat) -> bool:
    """Whether the checkpoint's score was of sampled actions, which this format does not play."""
    was_sampled = checkpoint.kind == "best_training" or not spec.deterministic_eval
    return checkpoint.score is not None and was_sampled and _plays_deterministically(spec, format_)


def _score_of(
    session: Session, spec: Spec, checkpoint: Checkpoint, format_: ModelFormat
) -> tuple[float | None, Job | None]:
    """The mean return, and the evaluation behind it unless training measured it."""
    own = _needs_own_score(spec, checkpoint, format_)
    job = find_rescore(session, checkpoint, "deterministic_rescore" if own else "best_rescore")
    if job and job.result:
        return job.result["mean"], job
    return (None, job) if own else (checkpoint.score, None)
