"""Training on from a run: what its model brings along, and what can be known not to fit."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy.orm import Session

from rldeck.features.experiments import starting_models
from rldeck.spec import NETWORKS, FieldError, Spec, SpecError, load_spec
from rldeck.store.tables.experiments import StartingModel

# A model understands only observations that are prepared as its own were.
_INHERITED = ("env_wrapper", "frame_stack", "normalize")


def with_inherited(session: Session, submission: Mapping[str, Any]) -> Mapping[str, Any]:
    """The source run's settings go before the preset's, and the submission's own before both."""
    agent, own = submission.get("trained_agent"), submission.get("hyperparams") or {}
    if not (isinstance(agent, dict) and isinstance(own, dict) and str(agent.get("run")).isalnum()):
        return submission
    source = starting_models.spec_of_source(session, str(agent.get("run")))
    if source is None:
        return submission
    inherited = {name: source["hyperparams"][name] for name in _INHERITED}
    spelled_out = {**submission, "hyperparams": inherited | own}
    # An Atari model's actions last for as many frames as they did in its training.
    env_kwargs = submission.get("env_kwargs") or {}
    if "frameskip" in source["env_kwargs"] and isinstance(env_kwargs, dict):
        spelled_out["env_kwargs"] = {"frameskip": source["env_kwargs"]["frameskip"]} | env_kwargs
    return spelled_out


def check_fit(spec: Spec, start: StartingModel) -> None:
    if start.spec and (errors := list(_misfits(spec, load_spec(start.spec)))):
        raise SpecError(errors)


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
    elif _normalises_first(spec) != _normalises_first(source):
        when = "before" if _normalises_first(source) else "after"
        message = f"That run's model normalises frames {when} it stacks them, and that must stay."
        yield FieldError("hyperparams.normalize.before_stacking", message)


def _normalises(spec: Spec) -> bool:
    return bool(spec.hyperparams.normalize and spec.hyperparams.normalize.norm_obs)


def _normalises_first(spec: Spec) -> bool:
    normalize = spec.hyperparams.normalize
    return bool(
        normalize and normalize.norm_obs and normalize.before_stacking and spec.hyperparams.frame_stack > 1
    )
