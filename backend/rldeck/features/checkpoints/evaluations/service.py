"""Queueing evaluations and reporting them. One is its job's row, and a recording of its episodes."""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.catalogue.pinning import Pinner
from rldeck.schemas.answers.checkpoints import EvaluationView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.checkpoints import EvaluationRequest
from rldeck.schemas.vocabulary import CheckpointKind, EvaluationPurpose
from rldeck.spec import Catalogue, SpecError, check_env_kwargs, load_spec
from rldeck.spec.code import Code, load_code, playing_names
from rldeck.spec.info_metrics import InfoMetrics, reduction_in
from rldeck.store import checkpoints, jobs, runs, snapshots
from rldeck.store.database import Database, page_of
from rldeck.store.locks import take_turn
from rldeck.store.tables import Checkpoint, Experiment, Job, Run

EVALUATE = "evaluate"


class Order(BaseModel):
    """The job's payload."""

    purpose: EvaluationPurpose
    checkpoint: CheckpointKind
    checkpoint_step: int
    key: str
    episodes: int
    deterministic: bool
    env_kwargs: dict[str, Any]
    seed: int | None
    code: Code | None = None
    """What it runs in place of its experiment's code."""
    under: str | None = None
    """Whose environment it plays in. `env_kwargs` and `info_metrics` then replace the spec's."""
    info_metrics: InfoMetrics = "auto"
    sums: list[str] = []
    """Summed keys of `info` that this code is known to give. Where no step gives one, its sum is 0."""


def known_sums(experiment: Experiment) -> list[str]:
    scored = {key for run in experiment.runs for key in (run.score or {}).get("metrics", ())}
    return sorted(key for key in scored if reduction_in(experiment.spec, key) == "sum")


def code_for(database: Database, run_id: str, request: EvaluationRequest) -> Code | None:
    """None for the run's own. Call it in no transaction, since it may wait for a worker."""
    if request.code == "own":
        return None
    with database.read() as session:
        run = runs.get_run(session, run_id)
        checkpoints.find(session, run.id, request.checkpoint)
        spec, own = load_spec(run.experiment.spec or {}), load_code(run.experiment.code)
    today = Pinner(database).current_code(spec)
    if today is None or (own and not today.plugins and own.only(playing_names(spec)).plugins):
        raise ConflictError("No running worker has this model's plugins, so their current code is not known.")
    return (own or today).under(today, spec)


def order(
    session: Session, run_id: str, request: EvaluationRequest, code: Code | None, catalogue: Catalogue
) -> EvaluationView:
    run = runs.get_run(session, run_id)
    checkpoint = checkpoints.find(session, run.id, request.checkpoint)
    env_id = run.experiment.env_id or ""
    catalogue = snapshots.catalogue_under(session, code or snapshots.code_of(run.experiment), catalogue)
    if errors := check_env_kwargs("env_kwargs", env_id, request.env_kwargs or {}, catalogue):
        raise SpecError(errors)
    return evaluation_view(_queue(session, run, checkpoint, request, "requested", code))


def page(session: Session, run_id: str, offset: int, limit: int) -> CountedPage[EvaluationView]:
    runs.get_run(session, run_id)
    query = select(Job).filter_by(run_id=run_id, kind=EVALUATE).order_by(Job.created_at.desc(), Job.id)
    query = query.where(Job.payload["purpose"].as_string().not_in(("score", "robustness")))
    rows, total = page_of(session, query, offset, limit)
    return CountedPage[EvaluationView].at(offset, [evaluation_view(job) for (job,) in rows], total)


def get(session: Session, evaluation_id: str) -> EvaluationView:
    return evaluation_view(find(session, evaluation_id))


def cancel(session: Session, evaluation_id: str) -> EvaluationView:
    [job] = jobs.lock(session, Job.id == find(session, evaluation_id).id)
    jobs.request_stop(session, job, "cancelled")
    return evaluation_view(job)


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
    take_turn(session, EVALUATE, checkpoint.key)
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


def find_rescore(
    session: Session, checkpoint: Checkpoint, purpose: EvaluationPurpose = "best_rescore"
) -> Job | None:
    return find_with_purpose(session, checkpoint.run_id, checkpoint.key, purpose)


def find_with_purpose(
    session: Session, run_id: str, model_key: str, purpose: EvaluationPurpose
) -> Job | None:
    query = select(Job).where(
        Job.run_id == run_id,
        Job.kind == EVALUATE,
        Job.payload["purpose"].as_string() == purpose,
        Job.payload["key"].as_string() == model_key,
    )
    return session.scalar(query.order_by(Job.created_at.desc()).limit(1))


def evaluation_view(job: Job) -> EvaluationView:
    state = {
        name: getattr(job, name)
        for name in ("id", "run_id", "status", "waiting", "error", "created_at", "finished_at")
    }
    code = job.payload.get("code")
    state["code"] = code if code and code["plugins"] else None
    return EvaluationView.model_validate(job.payload | (job.result or {}) | state)


def _queue(
    session: Session,
    run: Run,
    checkpoint: Checkpoint,
    request: EvaluationRequest,
    purpose: EvaluationPurpose,
    code: Code | None = None,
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
        code=code,
        sums=known_sums(run.experiment) if code is None and purpose == "requested" else [],
    )
    return jobs.enqueue(session, EVALUATE, payload.model_dump(mode="json"), run=run)


def find(session: Session, evaluation_id: str) -> Job:
    job = jobs.get(session, evaluation_id, EVALUATE, "evaluation")
    runs.get_run(session, job.run_id or "")  # those of an experiment in the trash are gone too
    return job
