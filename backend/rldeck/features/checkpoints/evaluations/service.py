"""Queueing evaluations."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations.views import EvaluationRequest, Order, Purpose
from rldeck.spec import Catalogue, SpecError, check_env_kwargs, load_spec
from rldeck.store import checkpoints, jobs
from rldeck.store.tables import Checkpoint, Job, Run

EVALUATE = "evaluate"


def order(session: Session, run: Run, request: EvaluationRequest, catalogue: Catalogue) -> Job:
    checkpoint = checkpoints.find(session, run.id, request.checkpoint)
    env_id = run.experiment.env_id or ""
    if errors := check_env_kwargs("env_kwargs", env_id, request.env_kwargs or {}, catalogue):
        raise SpecError(errors)
    return _queue(session, run, checkpoint, request, "requested")


def order_rescore(session: Session, run: Run) -> None:
    """The evaluation that picked the best checkpoint flatters it, so it gets the final one's fresh seeds."""
    episodes = (run.experiment.spec or {}).get("n_final_episodes")
    best = next((row for row in checkpoints.of_run(session, run.id) if row.kind == "best"), None)
    if run.status == "finished" and episodes and best:
        _queue(
            session, run, best, EvaluationRequest().model_copy(update={"episodes": episodes}), "best_rescore"
        )


def order_deterministic_rescore(session: Session, run: Run, checkpoint: Checkpoint) -> None:
    """Once, on the closing evaluation's seeds, for a format that cannot sample."""
    if find_rescore(session, checkpoint, "deterministic_rescore") is None:
        request = EvaluationRequest(deterministic=True)
        episodes = (run.experiment.spec or {}).get("n_final_episodes") or request.episodes
        _queue(
            session,
            run,
            checkpoint,
            request.model_copy(update={"episodes": episodes}),
            "deterministic_rescore",
        )


def find_rescore(session: Session, checkpoint: Checkpoint, purpose: Purpose = "best_rescore") -> Job | None:
    query = select(Job).where(
        Job.run_id == checkpoint.run_id,
        Job.kind == EVALUATE,
        Job.payload["purpose"].as_string() == purpose,
        Job.payload["key"].as_string() == checkpoint.key,
    )
    return session.scalar(query.order_by(Job.created_at.desc()).limit(1))


def _queue(
    session: Session, run: Run, checkpoint: Checkpoint, request: EvaluationRequest, purpose: Purpose
) -> Job:
    deterministic = request.deterministic
    if deterministic is None:
        deterministic = load_spec(run.experiment.spec or {}).deterministic_eval
    payload = Order(
        purpose=purpose,
        checkpoint=checkpoint.kind,
        checkpoint_step=checkpoint.step,
        key=checkpoint.key,
        episodes=request.episodes,
        deterministic=deterministic,
        env_kwargs=request.env_kwargs or {},
        seed=request.seed,
    )
    return jobs.enqueue(session, EVALUATE, payload.model_dump(mode="json"), run=run)
