"""A checkpoint in another format. A worker makes the file once, and its job's row remembers it."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.extras import how_to_install
from rldeck.schemas.vocabulary import ModelFormat
from rldeck.spec import load_spec
from rldeck.spec.portability import sb3_obstacle
from rldeck.store import jobs, workers
from rldeck.store.artifacts import StoredFile
from rldeck.store.locks import take_turn
from rldeck.store.tables import Checkpoint, Job, Run

Converted = Literal["onnx", "sb3"]

REVISION = 1
"""Raise it when a writer is mended. Files and refusals of an earlier revision are then made anew."""


class Order(BaseModel):
    """The job's payload."""

    key: str
    format: Converted
    revision: int = REVISION


class Outcome(BaseModel):
    """The job's result: a file, or why the format cannot hold this model."""

    file: StoredFile | None = None
    refusal: str | None = None


def known_outcome(session: Session, run: Run, checkpoint: Checkpoint, format_: ModelFormat) -> Outcome | None:
    """None where a worker would have to be asked."""
    if format_ == "bundle":
        return Outcome(file=StoredFile(checkpoint.key, checkpoint.size, checkpoint.sha256))
    if format_ == "sb3" and (obstacle := sb3_obstacle(load_spec(run.experiment.spec or {}))):
        return Outcome(refusal=obstacle)
    job = _find(session, checkpoint, format_)
    return Outcome.model_validate(job.result) if job and job.result else None


def worker_obstacle(session: Session, format_: ModelFormat) -> str | None:
    """Why no worker could make such a file."""
    catalogues = workers.catalogues(session) if format_ == "onnx" else []
    if catalogues and not any(each.writes_onnx for each in catalogues):
        return f"Writing ONNX needs an extra that no worker has. {how_to_install('onnx')}"
    return None


def order(session: Session, checkpoint: Checkpoint, format_: Converted) -> Job:
    """Requests for one file share a job. One that failed is tried anew: its worker may be mended."""
    if obstacle := worker_obstacle(session, format_):
        raise ConflictError(f"The model could not be converted. {obstacle}")
    payload = Order(key=checkpoint.key, format=format_).model_dump()
    run = session.get_one(Run, checkpoint.run_id)
    take_turn(session, jobs.CONVERT, checkpoint.key, format_)
    return _find(session, checkpoint, format_) or jobs.enqueue(session, jobs.CONVERT, payload, run=run)


def _find(session: Session, checkpoint: Checkpoint, format_: Converted) -> Job | None:
    query = select(Job).where(
        Job.run_id == checkpoint.run_id,
        Job.kind == jobs.CONVERT,
        Job.status.in_(("queued", "running", "finished")),
        Job.payload["key"].as_string() == checkpoint.key,
        Job.payload["format"].as_string() == format_,
        Job.payload["revision"].as_integer() == REVISION,
    )
    return session.scalar(query.order_by(Job.created_at).limit(1))
