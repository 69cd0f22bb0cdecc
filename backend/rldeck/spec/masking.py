"""Settling `action_masking`, from what the algorithm can do and what the environment gives."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.catalogue import Catalogue, EnvInfo, SpaceInfo
from rldeck.spec.definitions import Definition
from rldeck.spec.errors import FieldError
from rldeck.spec.stock_wrappers import GYMNASIUM, REPEATING_WRAPPERS, class_in
from rldeck.spec.submission import Spec

NAME = "action_masking"
FIELD = f"hyperparams.{NAME}"


class Settled(NamedTuple):
    spec: Spec
    errors: list[FieldError]
    warnings: list[str]


def with_masking(spec: Spec, masking: bool) -> Spec:
    if NAME not in type(spec.hyperparams).model_fields:
        return spec
    return spec.model_copy(update={"hyperparams": spec.hyperparams.model_copy(update={NAME: masking})})


def masking_obstacle(algorithm: Definition) -> str | None:
    """Why it cannot mask, as the start of a sentence."""
    if NAME not in algorithm.model.model_fields:
        return f"{algorithm.name} cannot mask actions"
    if algorithm.plugin and algorithm.plugin.ignores_masks:
        return (
            f"{algorithm.name} cannot mask actions, since {algorithm.plugin.ignores_masks} ignores the masks"
        )
    return None


def action_obstacle(action: SpaceInfo) -> str | None:
    if action.kind in ("discrete", "multi_discrete"):
        return None
    return f"Only Discrete and MultiDiscrete actions can be masked, and these are {action}"


def without_needless_masking(algorithm: Definition, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """One that lacks the setting is unmasked anyway, so a grid may say that of all its algorithms."""
    is_needless = values.get(NAME) is False or values.get(NAME) == "auto"
    if not is_needless or NAME in algorithm.model.model_fields or algorithm.script:
        return values
    return {key: value for key, value in values.items() if key != NAME}


def settle_masking(spec: Spec, algorithm: Definition, info: EnvInfo | None, catalogue: Catalogue) -> Settled:
    """`info` describes the environment under the spec's arguments. Where nothing does, `auto` stays."""
    asked = spec.hyperparams.masking if NAME in algorithm.model.model_fields else "auto"
    if obstacle := masking_obstacle(algorithm):
        obstacle += f". These can: {_able()}"
    wrappers = [wrapper.name for wrapper in spec.hyperparams.env_wrapper]
    # A plugin's wrapper may add masks, or change the actions.
    is_wrapped = any(name in catalogue.wrappers for name in wrappers)
    gives = False
    if info and info.masks and info.action_space:
        gives = info.masks != "none"
        if not is_wrapped:
            obstacle = action_obstacle(info.action_space) or obstacle or _environment_obstacle(spec, info)

    if obstacle and asked is True:
        return Settled(spec, [FieldError(FIELD, f"{obstacle}.")], [])
    if obstacle or asked is False:
        # `false` is named too, since a copy of a stored spec brings it along to another environment.
        cause = obstacle or f"Leave out {NAME}: false to use them"
        warning = unused_masks(spec.env_id, cause)
        return Settled(with_masking(spec, False), [], [warning] if gives else [])
    if is_wrapped or not gives:
        return Settled(spec, [], [])
    repeating = [each for name in wrappers if (each := class_in(GYMNASIUM, name)) in REPEATING_WRAPPERS]
    errors = [FieldError("hyperparams.env_wrapper", blind_repetition(str(name))) for name in repeating]
    return Settled(with_masking(spec, True), errors, [])


def unused_masks(env_id: str, cause: str) -> str:
    return f"{env_id} gives action masks, but they are not used. {cause}."


def blind_repetition(wrapper: str) -> str:
    return (
        f"{wrapper} would repeat an action that the masks have since ruled out. Use frame_skip, which stops "
        f"there, or set {NAME} to false."
    )


def _environment_obstacle(spec: Spec, info: EnvInfo) -> str | None:
    if info.masks == "none":
        return (
            f"{info.id} gives no masks. Give it the method action_masks(), or an action_mask entry in its "
            "info or its Dict observation"
        )
    if spec.vec_env_type == "envpool" or (spec.vec_env_type == "native" and not info.native_masks):
        return f"Its {spec.vec_env_type} form gives none, so use another vec_env_type"
    return None


def _able() -> str:
    return ", ".join(name for name, model in BUILT_IN_ALGORITHMS.items() if NAME in model.model_fields)
