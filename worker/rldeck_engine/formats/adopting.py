"""Checks on a model that comes from elsewhere. Its spec gets all those of a submitted one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rldeck.spec import Catalogue, FieldError, Spec, SpecError, resolve
from rldeck_engine.arrays import Floats
from rldeck_engine.envs import make_vec_env
from rldeck_engine.envs.atari import with_own_frameskip
from rldeck_engine.formats.bundle import Bundle, load_learner
from rldeck_engine.nets.fitting import check_spaces

# Nothing else changes what the model does, so a fault elsewhere costs only that setting.
_NEEDED = ("algo", "env_id", "env_kwargs", "hyperparams")
_NEEDED_HYPERPARAMS = (
    "policy",
    "policy_kwargs",
    "env_wrapper",
    "frame_stack",
    "normalize",
    "use_sde",
    "dueling",
)
_TRAINING_POLICY_KWARGS = ("optimizer_class", "optimizer_kwargs", "ortho_init", "log_std_init")


def adopt_bundle(bundle: Bundle, env_id: str | None, catalogue: Catalogue, warnings: list[str]) -> Bundle:
    """The bundle, once it is known to play here: in `env_id` if that is given, else in its own."""
    check_finite(bundle.weights)
    # The run that it started from has an id on another server.
    submission = bundle.spec.model_dump(mode="json") | {"trained_agent": None}
    keep_frameskip(submission, bundle.spec.env_id)
    spec = adopt_spec(submission | {"env_id": env_id or bundle.spec.env_id}, catalogue, warnings)
    with make_vec_env(spec, 0, evaluation=True, n_envs=1, env_kwargs=spec.env_kwargs) as env:
        check_spaces(bundle.architecture, env.observation_space, env.action_space, spec.env_id)
    adopted = replace(bundle, spec=spec, score=bundle.score if spec.env_id == bundle.spec.env_id else None)
    load_learner(adopted)  # builds the networks, which must take the weights
    return adopted


def keep_frameskip(submission: dict[str, Any], trained_on: str) -> None:
    """States the frames that the game skipped in training, which a new spec would set to one.

    SB3's AtariWrapper repeats the game's own steps, so under it `ALE/*-v5` has 16 frames an action.
    """
    kwargs = submission.get("env_kwargs") or {}
    if submission["hyperparams"].get("env_wrapper") and isinstance(kwargs, dict):
        submission["env_kwargs"] = with_own_frameskip(trained_on, kwargs)


def check_finite(weights: Mapping[str, Floats]) -> None:
    for name, values in weights.items():
        if not np.isfinite(values).all():
            raise ValueError(
                f"The model's weights {name[:100]} hold NaN or infinity, so its training had diverged. "
                "Upload an earlier checkpoint."
            )


def adopt_spec(submission: dict[str, Any], catalogue: Catalogue, warnings: list[str]) -> Spec:
    """Resolves `submission`, from which it removes the training settings that cannot be had here."""
    submission["env_id"] = _current_id(submission["env_id"], catalogue, warnings)
    # A replay buffer and cores are taken only by training on, which is checked when it is submitted.
    catalogue = catalogue.model_copy(update={"memory": None, "cores": ()})
    while True:
        try:
            return resolve(submission, catalogue).spec
        except SpecError as refusal:
            dropped = [error for error in refusal.errors if _drop(submission, error)]
            warnings += [f"Its {error.field} was left out: {error.message}" for error in dropped]
            if not dropped:
                reasons = " ".join(f"{error.field}: {error.message}" for error in refusal.errors[:3])
                raise ValueError(f"The model cannot be used here. {reasons}") from None


def _drop(submission: dict[str, Any], error: FieldError) -> bool:
    match error.field.split("."):
        case ["hyperparams", "policy_kwargs", key, *_] if key in _TRAINING_POLICY_KWARGS:
            holder = submission["hyperparams"]["policy_kwargs"]
        case ["hyperparams", key, *_] if key not in _NEEDED_HYPERPARAMS:
            holder = submission["hyperparams"]
        case [key, *_] if key not in _NEEDED:
            holder = submission
        case _:
            return False
    return holder.pop(key, None) is not None


def _current_id(env_id: Any, catalogue: Catalogue, warnings: list[str]) -> Any:
    name, _, version = str(env_id).rpartition("-v")
    if str(env_id) in catalogue.environments or not (version.isdecimal() and len(version) < 7):
        return env_id
    split = (known.rpartition("-v") for known in catalogue.environments)
    newest = max(
        (int(number) for other, _, number in split if other == name and number.isdecimal()), default=-1
    )
    if newest <= int(version):
        return env_id
    warnings.append(
        f"{env_id} is retired, so the model plays {name}-v{newest}, where it may score differently."
    )
    return f"{name}-v{newest}"
