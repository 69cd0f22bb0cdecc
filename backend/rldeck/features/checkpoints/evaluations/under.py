"""Evaluations of final models in the environment of another experiment: its code, data and arguments."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations.service import EVALUATE, Order, known_sums
from rldeck.schemas.requests.checkpoints import EvaluationRequest
from rldeck.spec import load_spec
from rldeck.spec.code import Code, agent_names, bare_environment_names, load_code
from rldeck.store import checkpoints, jobs
from rldeck.store.locks import take_turn
from rldeck.store.tables import Experiment, Job


def find(session: Session, host_id: str, experiment_id: str) -> dict[str, Job]:
    """The newest of each run, by the run's id."""
    query = select(Job).filter_by(experiment_id=experiment_id, kind=EVALUATE).order_by(Job.created_at)
    found = session.scalars(query.where(Job.payload["under"].as_string() == host_id))
    return {job.run_id: job for job in found if job.run_id}


def order(session: Session, host: Experiment, experiment: Experiment, *, retry: bool) -> list[Job]:
    """One for each finished run. With `retry`, also in place of one that failed or was cancelled."""
    take_turn(session, EVALUATE, host.id, experiment.id)
    found, code = find(session, host.id, experiment.id), code_under(experiment, host)
    theirs, own = load_spec(host.spec or {}), load_spec(experiment.spec or {})
    sums = known_sums(host)
    for run in experiment.runs:
        job = found.get(run.id)
        if run.status == "finished" and (job is None or (retry and job.status in ("failed", "cancelled"))):
            final = checkpoints.find(session, run.id, "final")
            payload = Order(
                purpose="comparison",
                checkpoint=final.kind,
                checkpoint_step=final.step,
                key=final.key,
                episodes=theirs.n_final_episodes or EvaluationRequest().episodes,
                deterministic=own.deterministic_eval,
                env_kwargs=theirs.evaluation_env_kwargs,
                seed=None,
                code=code,
                under=host.id,
                info_metrics=theirs.info_metrics,
                sums=sums,
            )
            found[run.id] = jobs.enqueue(session, EVALUATE, payload.model_dump(mode="json"), run=run)
    return list(found.values())


def code_under(experiment: Experiment, host: Experiment, hosts_code: Code | None = None) -> Code:
    """Its algorithm, network and wrappers stay its own. One with no code on record borrows the host's."""
    theirs, their_spec = hosts_code or load_code(host.code) or Code(), load_spec(host.spec or {})
    spec = load_spec(experiment.spec or {}).model_copy(update={"env_kwargs": their_spec.env_kwargs})
    own = (load_code(experiment.code) or theirs).only(agent_names(spec))
    return own.under(theirs.only(bare_environment_names(their_spec)), spec)
