"""Training on from a run: what its model brings along, and what can be known not to fit."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.spec import NETWORKS, FieldError, Spec, load_spec
from rldeck.store import checkpoints, runs
from rldeck.store.tables import Run

# A model understands only observations that are prepared as its own were.
_INHERITED = ("env_wrapper", "frame_stack", "normalize")


def with_inherited(session: Session, submission: Mapping[str, Any]) -> Mapping[str, Any]:
    """The source run's settings go before the preset's, and the submission's own before both."""
    agent, own = submission.get("trained_agent"), submission.get("hyperparams") or {}
    if not (isinstance(agent, dict) and isinstance(own, dict) and str(agent.get("run")).isalnum()):
        return submission
    source = session.get(Run, str(agent.get("run")))
    if source is None or source.experiment.spec is None:
        return submission
    inherited = {name: source.experiment.spec["hyperparams"][name] for name in _INHERITED}
    return {**submission, "hyperparams": inherited | own}


def trained_agent_errors(session: Session, spec: Spec) -> Iterator[FieldError]:
    agent = spec.trained_agent
    if agent is None:
        return
    try:
        source = runs.get_run(session, agent.run)
    except NotFoundError as error:
        yield FieldError("trained_agent.run", str(error))
        return
    try:
        checkpoints.find(session, source.id, agent.checkpoint)
    except NotFoundError as error:
        yield FieldError("trained_agent.checkpoint", str(error))
    if agent.replay_buffer and "replay_buffer" not in (source.recovery or {}):
        message = "That run kept no replay buffer. It must have finished with `save_replay_buffer: true`."
        yield FieldError("trained_agent.replay_buffer", message)
    if source.experiment.spec:
        yield from _misfits(spec, load_spec(source.experiment.spec))


def _misfits(spec: Spec, source: Spec) -> Iterator[FieldError]:
    # Evolution strategies work on any network, and hand on whichever they started from.
    if "es" not in (spec.algo, source.algo) and NETWORKS[spec.algo] != NETWORKS[source.algo]:
        yield FieldError("algo", f"That run's networks are {source.algo}'s. Use {source.algo}, or es.")
    if spec.hyperparams.frame_stack != source.hyperparams.frame_stack:
        yield FieldError(
            "hyperparams.frame_stack", f"That run's is {source.hyperparams.frame_stack}, and must stay."
        )
    if _normalises(spec) != _normalises(source):
        seen = "normalised" if _normalises(source) else "raw"
        yield FieldError("hyperparams.normalize", f"That run's model understands only {seen} observations.")


def _normalises(spec: Spec) -> bool:
    return bool(spec.hyperparams.normalize and spec.hyperparams.normalize.norm_obs)
