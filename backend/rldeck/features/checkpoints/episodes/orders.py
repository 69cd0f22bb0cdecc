"""The jobs that make an episode's trace and its videos. What was made is kept, so that it is made once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError, NotFoundError
from rldeck.features.checkpoints.evaluations import service as evaluations
from rldeck.features.checkpoints.evaluations.under import code_under
from rldeck.features.checkpoints.videos.service import OF_EPISODE, RENDER
from rldeck.schemas.vocabulary import ENDED, CheckpointKind, EpisodeRank
from rldeck.spec import load_spec
from rldeck.spec.code import Code
from rldeck.spec.video import HOW_TO_RENDER, MAX_VIDEO_STEPS, VideoOptions
from rldeck.store import checkpoints, jobs, runs
from rldeck.store.artifacts import StoredFile, attempts_folder
from rldeck.store.locks import take_turn
from rldeck.store.tables import Job, Run, new_id

KEPT_PER_RUN = 100
"""Traces and videos. Older ones are deleted, and made again if they are asked for."""


class Scored(BaseModel):
    """What it takes to repeat an evaluation that has no recording, and to check that it has repeated."""

    episodes: int
    seed: int
    outcomes: list[tuple[float, int]]
    """The returns and lengths, up to the wanted episode's."""


class Episode(BaseModel):
    """What both jobs' payloads hold."""

    episode: str
    """Tells it from every other trace or video of its run."""
    code: Code | None
    env_kwargs: dict[str, Any]
    """In place of the spec's."""
    recording: str | None
    position: int
    """Among the recording's episodes."""


class TraceOrder(Episode):
    evaluation_id: str
    index: int
    checkpoint: CheckpointKind
    checkpoint_step: int
    key: str
    """Of the model. A script has none."""
    deterministic: bool
    scored: Scored | None
    """None where another checkpoint is to play the episode."""


class VideoOrder(Episode):
    options: VideoOptions


class Traced(BaseModel):
    """A trace job's result."""

    file: StoredFile
    recording: str
    position: int
    length: int
    renders: bool
    fps: float


@dataclass(frozen=True)
class Wanted:
    """A job, which may have been done already."""

    kind: str
    run_id: str
    order: Episode


def own_trace(session: Session, evaluation_id: str, which: int | EpisodeRank) -> Wanted:
    job = evaluations.find(session, evaluation_id)
    if job.result is None:
        raise ConflictError(
            f"The evaluation has no episodes, as it is {job.status}. {job.error or ''}".strip()
        )
    order, result = evaluations.Order.model_validate(job.payload), job.result
    index = _index_of(which, result["returns"])
    run = session.get_one(Run, job.run_id)
    own_kwargs = {} if order.under else load_spec(run.experiment.spec or {}).evaluation_env_kwargs
    outcomes = list(zip(result["returns"], result["lengths"], strict=True))
    trace = TraceOrder(
        episode=f"{job.id}/{index}",
        env_kwargs=own_kwargs | order.env_kwargs,
        recording=result.get("recording"),
        position=index,
        evaluation_id=job.id,
        index=index,
        scored=Scored(episodes=len(outcomes), seed=result["seed"], outcomes=outcomes[: index + 1]),
        **order.model_dump(include={"code", "checkpoint", "checkpoint_step", "key"}),
        deterministic=result.get("deterministic", order.deterministic),
    )
    return Wanted(jobs.TRACE, run.id, trace)


def _index_of(which: int | EpisodeRank, returns: list[float]) -> int:
    if isinstance(which, int):
        if not 0 <= which < len(returns):
            raise NotFoundError(f"The evaluation's episodes go from 0 to {len(returns) - 1:,}.")
        return which
    ranked = sorted(range(len(returns)), key=returns.__getitem__)
    return {"worst": ranked[0], "median": ranked[(len(ranked) - 1) // 2], "best": ranked[-1]}[which]


def trace_by_another(
    session: Session, own: Wanted, traced: Traced, run_id: str | None, checkpoint: str | None
) -> Wanted:
    """In the evaluation's environment: its code, data and arguments."""
    host, run = runs.get_run(session, own.run_id).experiment, runs.get_run(session, run_id or own.run_id)
    model, code = checkpoints.find(session, run.id, checkpoint), own.order.code
    if run.experiment_id != host.id:
        theirs, ours = load_spec(host.spec or {}), load_spec(run.experiment.spec or {})
        if ours.env_id != theirs.env_id:
            raise InvalidFieldError("run", f"That run plays {ours.env_id}, and not {theirs.env_id}.")
        if ours.hyperparams.env_wrapper != theirs.hyperparams.env_wrapper:
            raise InvalidFieldError("run", "That run has other wrappers, so it cannot play the same episode.")
        code = code_under(run.experiment, host, code)
    changes: dict[str, Any] = {
        "episode": f"{own.order.episode}/{model.key}",
        "code": code,
        "scored": None,
        "key": model.key,
    }
    changes |= {"checkpoint": model.kind, "checkpoint_step": model.step}
    changes |= traced.model_dump(include={"recording", "position"})
    return Wanted(jobs.TRACE, run.id, own.order.model_copy(update=changes))


def video(trace: Wanted, traced: Traced, format_: Literal["gif", "mp4"]) -> Wanted:
    """The MP4 has a frame for each step. The GIF keeps the pace, and says the return so far."""
    if not traced.renders:
        raise ConflictError(f"The environment cannot render. {HOW_TO_RENDER}")
    if (is_gif := format_ == "gif") and traced.length > (limit := MAX_VIDEO_STEPS["gif"]):
        raise ConflictError(
            f"A GIF holds {limit:,} steps, and the episode has {traced.length:,}. Take the MP4."
        )
    order = VideoOrder(
        episode=f"{trace.order.episode}/{format_}",
        code=trace.order.code,
        env_kwargs=trace.order.env_kwargs,
        recording=traced.recording,
        position=traced.position,
        options=VideoOptions(format=format_, fps=None if is_gif else traced.fps, overlay=is_gif),
    )
    return Wanted(RENDER, trace.run_id, order)


def find(session: Session, wanted: Wanted) -> Job | None:
    return session.scalar(select(Job).where(Job.run_id == wanted.run_id, wanted.order.episode == OF_EPISODE))


def lock_made_of(session: Session, evaluation_ids: Collection[str]) -> list[Job]:
    """The traces and videos of their episodes, also where another run has played them."""
    wanted = func.substr(OF_EPISODE, 1, len(new_id())).in_(evaluation_ids)
    return list(jobs.lock(session, Job.kind.in_((jobs.TRACE, RENDER)), wanted))


def place(session: Session, wanted: Wanted) -> tuple[Job, list[str]]:
    """The job, and the folders to delete after the commit. One that failed is tried anew."""
    take_turn(session, jobs.TRACE, wanted.run_id)
    run, payload = runs.get_run(session, wanted.run_id), wanted.order.model_dump(mode="json")
    if job := find(session, wanted):
        [job] = jobs.lock(session, Job.id == job.id)
        if job.status in ("failed", "cancelled"):
            job.payload = payload
        jobs.retry(session, job)
        return job, []
    made = select(Job).where(Job.run_id == run.id, OF_EPISODE.is_not(None), Job.status.in_(ENDED))
    old = session.scalars(made.order_by(Job.finished_at.desc()).offset(KEPT_PER_RUN - 1)).all()
    # The trace that the new job starts from stays.
    folders = {attempts_folder(each.id, run.id): each for each in old}
    gone = [folder for folder in folders if not (wanted.order.recording or "").startswith(folder)]
    for folder in gone:
        session.delete(folders[folder])
    return jobs.enqueue(session, wanted.kind, payload, run=run), gone
