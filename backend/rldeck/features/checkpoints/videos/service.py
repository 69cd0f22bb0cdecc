"""Queueing videos and reporting them. One that has been asked for before is not made again."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.schemas.answers.checkpoints import RolloutView
from rldeck.schemas.base import CountedPage, Page
from rldeck.schemas.requests.checkpoints import RolloutRequest, StripRequest
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.spec import Catalogue, SpecError, check_env_kwargs
from rldeck.spec.video import HOW_TO_RENDER, VideoOptions
from rldeck.store import checkpoints, events, jobs, runs, snapshots, workers
from rldeck.store.artifacts import Artifacts, StoredFile, attempts_folder
from rldeck.store.database import Database, page_of
from rldeck.store.locks import take_turn
from rldeck.store.tables import ACTIVE, Checkpoint, Experiment, Job, Run, WorkerCatalogue
from rldeck.text import file_name

RENDER = "render"
OF_EPISODE = Job.payload["episode"].as_string()
"""Set where a job films an evaluation's episode, which is no rollout."""

# The limit keeps an Atari game that a good agent plays for half an hour from holding a slot.
AUTOMATIC = VideoOptions(episodes=1, steps=3_000, overlay=True)


class Played(BaseModel):
    """The checkpoint that a job is to play."""

    kind: CheckpointKind
    step: int
    key: str


class Order(BaseModel):
    """A render job's payload."""

    options: VideoOptions
    model: Played | None
    automatic: bool = False


class Video(NamedTuple):
    name: str
    format: str
    key: str
    sha256: str


def create(session: Session, run_id: str, request: RolloutRequest, catalogue: Catalogue) -> RolloutView:
    run = runs.get_run(session, run_id)
    _check(session, run, request, catalogue)
    checkpoint = (
        None if request.checkpoint == "random" else checkpoints.find(session, run_id, request.checkpoint)
    )
    return _rollout_view(_order(session, run, checkpoint, request), run)


def create_strip(
    session: Session, run_id: str, request: StripRequest, catalogue: Catalogue
) -> Page[RolloutView]:
    run = runs.get_run(session, run_id)
    _check(session, run, request, catalogue)
    queued = [
        _order(session, run, checkpoint, request) for checkpoint in _spread(session, run, request.count)
    ]
    return Page[RolloutView](items=[_rollout_view(job, run) for job in queued])


def of_run(session: Session, run_id: str, offset: int, limit: int) -> CountedPage[RolloutView]:
    runs.get_run(session, run_id)
    return _page(session, Run.id == run_id, offset, limit)


def of_experiment(session: Session, experiment_id: str, offset: int, limit: int) -> CountedPage[RolloutView]:
    runs.get_experiment(session, experiment_id)
    return _page(session, Run.experiment_id == experiment_id, offset, limit)


def get(session: Session, rollout_id: str) -> RolloutView:
    return _rollout_view(*_find(session, rollout_id))


def video_of(session: Session, rollout_id: str) -> Video:
    job, run = _find(session, rollout_id)
    if not job.result:
        raise ConflictError(f"There is no video, as the rollout is {job.status}. {job.error or ''}".strip())
    view = _rollout_view(job, run)
    agent = "random" if view.checkpoint_step is None else view.checkpoint_step
    name = file_name(run.experiment.name, f"seed{run.seed}", agent, suffix=f".{view.format}")
    return Video(name, view.format, job.result["key"], job.result["sha256"])


def delete(database: Database, artifacts: Artifacts, rollout_id: str) -> None:
    with database.write() as session:
        job, run = _find(session, rollout_id)
        jobs.lock(session, Job.id == job.id)
        session.delete(job)
        events.announce_job(session, job)
    artifacts.delete(attempts_folder(job.id, run.id))


def _check(session: Session, run: Run, options: VideoOptions, catalogue: Catalogue) -> None:
    """Refuses what is known to fail."""
    env_id = run.experiment.env_id
    if env_id is None or run.experiment.spec is None:
        raise ConflictError("This run has metrics only. Import its model to render it.")
    if run.experiment.script == "command":
        raise ConflictError(
            "A command makes its own environment and keeps its own model, so it has no videos."
        )
    catalogue = snapshots.catalogue_under(session, snapshots.code_of(run.experiment), catalogue)
    info = catalogue.environments.get(env_id)
    if info is None:
        reason = catalogue.unavailable.get(env_id, "Start one that has its package or plugin.")
        raise ConflictError(f"No worker can make {env_id}. {reason}")
    if not info.renders:
        raise ConflictError(f"{env_id} cannot render. {HOW_TO_RENDER}")
    if options.env_kwargs and (
        errors := check_env_kwargs("env_kwargs", env_id, options.env_kwargs, catalogue)
    ):
        raise SpecError(errors)


def _order(
    session: Session, run: Run, checkpoint: Checkpoint | None, options: VideoOptions, automatic: bool = False
) -> Job:
    """With no checkpoint, the agent acts at random."""
    wanted = Order(
        options=VideoOptions(**options.model_dump(include=set(VideoOptions.model_fields))),
        model=Played.model_validate(checkpoint, from_attributes=True) if checkpoint else None,
        automatic=automatic,
    ).model_dump(mode="json")
    take_turn(session, RENDER, run.id)
    usable = select(Job).where(
        Job.run_id == run.id, Job.kind == RENDER, Job.status.in_((*ACTIVE, "finished"))
    )
    for job in session.scalars(usable.where(Job.requested.is_(None))):
        if job.payload == wanted:
            return job
    return jobs.enqueue(session, RENDER, wanted, run=run)


def _spread(session: Session, run: Run, count: int) -> list[Checkpoint]:
    """The first and the last of a run's checkpoints, and others evenly between."""
    rows = checkpoints.of_run(session, run.id) or [checkpoints.find(session, run.id)]
    # A best checkpoint may yet be replaced and says little about the way there, so it only fills gaps.
    regular = [row for row in rows if row.kind in ("periodic", "final")]
    rows = regular if len({row.step for row in regular}) >= count else rows
    by_step = {row.step: row for row in sorted(rows, key=lambda row: (row.step, row.kind == "final"))}
    steps = list(by_step)
    if len(steps) > count:
        steps = [steps[round(i * (len(steps) - 1) / (count - 1))] for i in range(count)]
    return [by_step[step] for step in steps]


def order_automatic(session: Session, experiment: Experiment) -> None:
    """The video of the best run, once the experiment has no more to train."""
    if experiment.status in ACTIVE or experiment.deleted_at or not (experiment.spec or {}).get("video"):
        return
    finished = session.scalars(select(Run).filter_by(experiment_id=experiment.id, status="finished")).all()
    kept = {run: rows for run in finished if (rows := checkpoints.of_run(session, run.id))}
    if not kept or not renders(session, experiment):
        return
    best = max(kept, key=lambda run: (_merit(run, kept[run]), -run.seed))
    _order(session, best, checkpoints.find(session, best.id), AUTOMATIC, True)


def result_of(video: Mapping[str, Any], file: StoredFile) -> dict[str, Any]:
    """A render job's result."""
    return {**video, **vars(file)}


def add_made(session: Session, run: Run, rollout_id: str, result: dict[str, Any]) -> None:
    """The video that a script's own job has made, since its model lives only there."""
    order = Order(options=AUTOMATIC, model=Played(kind="final", step=run.step, key=""), automatic=True)
    job = jobs.add_finished(session, rollout_id, RENDER, run, order.model_dump(mode="json"), result)
    events.announce_job(session, job)


def _rollout_view(job: Job, run: Run) -> RolloutView:
    order = Order.model_validate(job.payload)
    result = {**job.result, "url": f"/api/v1/rollouts/{job.id}/video"} if job.result else {}
    return RolloutView(
        id=job.id,
        run_id=run.id,
        experiment_id=run.experiment_id,
        run_seed=run.seed,
        status=job.status,
        waiting=job.waiting,
        error=job.error,
        checkpoint=order.model.kind if order.model else "random",
        checkpoint_step=order.model.step if order.model else None,
        format=order.options.format,
        seed=order.options.seed,
        options=order.options.model_dump(mode="json"),
        automatic=order.automatic,
        created_at=job.created_at,
        **{name: value for name, value in result.items() if name in RolloutView.model_fields},
    )


def _merit(run: Run, kept: list[Checkpoint]) -> float:
    """The closing evaluation's mean, or without one the latest score of a checkpoint."""
    scores = [row.score for row in kept if row.score is not None]
    score = float(run.score["mean"]) if run.score else scores[-1] if scores else math.nan
    return -math.inf if math.isnan(score) else score


def renders(session: Session, experiment: Experiment) -> bool:
    if (code := snapshots.code_of(experiment)) and code.environment:
        return code.environment.renders
    env_id = experiment.env_id
    digests = workers.catalogue_digests(session)
    documents = session.scalars(select(WorkerCatalogue.document).where(WorkerCatalogue.digest.in_(digests)))
    return any(json.loads(text)["environments"].get(env_id, {}).get("renders") for text in documents)


def _find(session: Session, rollout_id: str) -> tuple[Job, Run]:
    job = jobs.get(session, rollout_id, RENDER, "rollout")
    if "episode" in job.payload:
        raise NotFoundError(f"There is no rollout {rollout_id!r}.")
    return job, runs.get_run(session, job.run_id or "")


def _page(
    session: Session, condition: ColumnElement[bool], offset: int, limit: int
) -> CountedPage[RolloutView]:
    query = select(Job, Run).join(Run, Job.run_id == Run.id).where(Job.kind == RENDER, condition)
    query = query.where(OF_EPISODE.is_(None))
    rows, total = page_of(session, query.order_by(Job.created_at.desc(), Job.id), offset, limit)
    return CountedPage[RolloutView].at(offset, [_rollout_view(job, run) for job, run in rows], total)
