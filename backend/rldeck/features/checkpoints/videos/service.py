"""Queues videos. One that has been asked for before is not made again."""

import json
import math

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.checkpoints.videos.views import Model, Order
from rldeck.spec import Catalogue, SpecError, check_env_kwargs
from rldeck.spec.video import HOW_TO_RENDER, VideoOptions
from rldeck.store import checkpoints, jobs, workers
from rldeck.store.tables import ACTIVE, Checkpoint, Experiment, Job, Run, WorkerCatalogue

RENDER = "render"

# The limit keeps an Atari game that a good agent plays for half an hour from holding a slot.
_AUTOMATIC = {"episodes": 1, "steps": 3_000, "overlay": True}


def check(run: Run, options: VideoOptions, catalogue: Catalogue) -> None:
    """Refuses what is known to fail."""
    env_id = run.experiment.env_id
    if env_id is None or run.experiment.spec is None:
        raise ConflictError("This run has metrics only. Import its model to render it.")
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


def order(
    session: Session, run: Run, checkpoint: Checkpoint | None, options: VideoOptions, automatic: bool = False
) -> Job:
    """With no checkpoint, the agent acts at random."""
    wanted = Order(
        options=VideoOptions(**options.model_dump(include=set(VideoOptions.model_fields))),
        model=Model.model_validate(checkpoint, from_attributes=True) if checkpoint else None,
        automatic=automatic,
    ).model_dump(mode="json")
    usable = select(Job).where(
        Job.run_id == run.id, Job.kind == RENDER, Job.status.in_((*ACTIVE, "finished"))
    )
    for job in session.scalars(usable.where(Job.requested.is_(None))):
        if job.payload == wanted:
            return job
    return jobs.enqueue(session, RENDER, wanted, run=run)


def spread(session: Session, run: Run, count: int) -> list[Checkpoint]:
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
    if not kept or not _renders(session, experiment.env_id):
        return
    best = max(kept, key=lambda run: (_merit(run, kept[run]), -run.seed))
    order(session, best, checkpoints.find(session, best.id), VideoOptions.model_validate(_AUTOMATIC), True)


def _merit(run: Run, kept: list[Checkpoint]) -> float:
    """The closing evaluation's mean, or without one the latest score of a checkpoint."""
    scores = [row.score for row in kept if row.score is not None]
    score = float(run.score["mean"]) if run.score else scores[-1] if scores else math.nan
    return -math.inf if math.isnan(score) else score


def _renders(session: Session, env_id: str | None) -> bool:
    digests = workers.catalogue_digests(session)
    documents = session.scalars(select(WorkerCatalogue.document).where(WorkerCatalogue.digest.in_(digests)))
    return any(json.loads(text)["environments"].get(env_id, {}).get("renders") for text in documents)
