"""The evaluations that a training made itself: its closing one, and those that scored its checkpoints."""

from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.checkpoints.evaluations.service import (
    EVALUATE,
    Order,
    evaluation_view,
    find_with_purpose,
)
from rldeck.schemas.answers.checkpoints import EvaluationView
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.spec import load_spec
from rldeck.store import checkpoints, jobs, runs
from rldeck.store.database import Database
from rldeck.store.locks import take_turn
from rldeck.store.tables import Job, Run, new_id


def add_closing(session: Session, run: Run, model_key: str, result: dict[str, Any]) -> None:
    """It was played within the training's job. A script's has no model."""
    jobs.add_finished(session, new_id(), EVALUATE, run, _order(run, "final", run.step, model_key), result)


def behind(database: Database, run_id: str, checkpoint: str | None) -> EvaluationView:
    """Where only its mean was kept, it is queued to be played again, and fails unless it meets that."""
    with database.read() as session:
        job, payload = _look_up(session, run_id, checkpoint)
        if job and job.status not in ("failed", "cancelled"):
            return evaluation_view(job)
    with database.write() as session:
        take_turn(session, EVALUATE, payload["key"])
        if job := find_with_purpose(session, run_id, payload["key"], "score"):
            [job] = jobs.lock(session, Job.id == job.id)
            jobs.retry(session, job)
        return evaluation_view(
            job or jobs.enqueue(session, EVALUATE, payload, run=runs.get_run(session, run_id))
        )


def _look_up(session: Session, run_id: str, name: str | None) -> tuple[Job | None, dict[str, Any]]:
    run = runs.get_run(session, run_id)
    if name in (None, "final") and run.score is None:
        raise ConflictError("This run has no closing evaluation.")
    if run.experiment.script and name in (None, "final"):
        if job := find_with_purpose(session, run_id, "", "score"):
            return job, job.payload
        raise ConflictError("The episodes of this script's closing evaluation were not kept.")
    checkpoint = checkpoints.find(session, run_id, name or "final")
    if checkpoint.score is None or checkpoint.kind == "best_training":
        raise ConflictError("The training did not evaluate this checkpoint. Ask for an evaluation of it.")
    job = find_with_purpose(session, run_id, checkpoint.key, "score")
    return job, _order(run, checkpoint.kind, checkpoint.step, checkpoint.key)


def _order(run: Run, kind: CheckpointKind, step: int, key: str) -> dict[str, Any]:
    spec = load_spec(run.experiment.spec or {})
    return Order(
        purpose="score",
        checkpoint=kind,
        checkpoint_step=step,
        key=key,
        episodes=spec.n_final_episodes if kind == "final" else spec.n_eval_episodes,
        deterministic=spec.deterministic_eval,
        env_kwargs={},
        seed=None,
    ).model_dump(mode="json")
