"""The part of a snippet that makes a spec's evaluation environment without rldeck.

Users' text appears only as Python literals.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from rldeck.features.checkpoints.models import wrapper_code
from rldeck.spec import EnvInfo, Spec, Wrapper, family_of
from rldeck.spec.environments import REGISTERING_MODULES
from rldeck.spec.stock_wrappers import find_stock_wrapper
from rldeck.spec.time_limits import evaluation_cut
from rldeck.spec.velocities import NO_VELOCITY, VELOCITIES

NUMPY = "import numpy as np"

_LIMIT = "max_episode_steps"
_OWN_LIMIT = "limit"
_MASKING = "env = masks = Masks(env)"


@dataclass
class Code:
    imports: set[str] = field(default_factory=set)
    definitions: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        parts = ["\n".join(imports), *dict.fromkeys(self.definitions), "\n".join(self.statements)]
        return ("\n\n\n" if self.definitions else "\n\n").join(part.strip() for part in parts) + "\n"


def hides_the_score(spec: Spec) -> bool:
    """Whether the wrappers' rewards and episodes may be others than the ones that a score counts."""
    return any(
        each.name == "atari" or each.name not in each.built_in for each in spec.hyperparams.env_wrapper
    )


def environment(spec: Spec, known: EnvInfo | None, *, with_sb3: bool) -> Code:
    """It sets `env`, `masks` for a model that needs them, and `score` where the wrappers hide it.

    `known` is what a worker says of the id.
    """
    code = Code({"import gymnasium as gym"})
    family = known.family if known else family_of(spec.env_id)
    if module := REGISTERING_MODULES.get(family):
        code.imports.add(f"import {module}  # registers the environment")
    kwargs = dict(spec.evaluation_env_kwargs)
    if family == "atari" and isinstance(kwargs.get("frameskip"), list):
        kwargs["frameskip"] = tuple(kwargs["frameskip"])
    env_id = NO_VELOCITY.get(spec.env_id, spec.env_id)
    arguments = f"{env_id!r}{f', **{kwargs!r}' if kwargs else ''}"
    if known and "dummy" not in known.vec_env_types:
        code.imports.add(NUMPY)
        code.definitions.append(wrapper_code.SINGLE)
        lines = [f"env = Single({arguments})"]
    else:
        lines = [f"env = gym.make({arguments})", *([] if family == "atari" else _cut(spec))]
    if env_id != spec.env_id:
        code.imports.add(NUMPY)
        code.definitions.append(wrapper_code.NO_VELOCITY)
        lines.append(f"env = NoVelocity(env, {list(VELOCITIES[env_id])})")
    if hides_the_score(spec):
        code.definitions.append(wrapper_code.SCORE)
        lines.append("env = score = Score(env)")
    if spec.hyperparams.masking is True:
        code.imports.add(NUMPY)
        code.definitions.append(wrapper_code.MASKS)
        lines.append(_MASKING)
    limit = _visible_limit(spec)
    for wrapper in spec.hyperparams.env_wrapper:
        lines.append(f"env = {_wrap(wrapper, code, limit, with_sb3)}")
        if wrapper.name == "time_limit":
            limit = str(wrapper.kwargs[_LIMIT])
    if _MASKING in lines and not all(map(_is_ours_or_stock, spec.hyperparams.env_wrapper)):
        lines.append(lines.pop(lines.index(_MASKING)))  # a plugin's wrapper may be what gives the masks
    if any(each.name == "time_feature" for each in spec.hyperparams.env_wrapper):
        code.statements.append(f"{_OWN_LIMIT} = gym.spec({env_id!r}).{_LIMIT}")
    code.statements += lines
    return code


def _is_ours_or_stock(wrapper: Wrapper) -> bool:
    return wrapper.name in wrapper.built_in or find_stock_wrapper(wrapper.name) is not None


def _cut(spec: Spec) -> list[str]:
    """An evaluation ends the episodes that nothing else is known to end."""
    steps = evaluation_cut(spec, spec.evaluation_env_kwargs)
    if steps is None or any(wrapper.name == "atari" for wrapper in spec.hyperparams.env_wrapper):
        return []
    return [f"if env.spec.{_LIMIT} is None:", f"    env = gym.wrappers.TimeLimit(env, {steps:_})"]


def _visible_limit(spec: Spec) -> str:
    """An expression for the time limit that wrappers see. They see none where training had none."""
    trained, played = spec.env_kwargs.get(_LIMIT), spec.evaluation_env_kwargs.get(_LIMIT)
    if -1 in (trained, played):
        return ""
    if played is None:
        return _OWN_LIMIT
    return repr(played) if trained else f"({_OWN_LIMIT} and {played!r})"


def _wrap(wrapper: Wrapper, code: Code, limit: str, with_sb3: bool) -> str:
    """The expression that wraps `env`. What it needs is added to `code`."""
    kwargs = wrapper.kwargs
    match wrapper.name:
        case "atari" if with_sb3:
            code.imports.add("from stable_baselines3.common.atari_wrappers import AtariWrapper")
            return _call("AtariWrapper", kwargs)
        case "atari":
            code.imports |= {"import cv2", NUMPY}
            code.definitions.append(wrapper_code.ATARI)
            return _call("Atari", {key: value for key, value in kwargs.items() if key != "clip_reward"})
        case "frame_skip":
            is_masked = wrapper_code.MASKS in code.definitions
            code.definitions.append(wrapper_code.MASKED_FRAME_SKIP if is_masked else wrapper_code.FRAME_SKIP)
            return _call("FrameSkip", kwargs)
        case "history":
            code.imports.add(NUMPY)
            code.definitions += [wrapper_code.VECTORS, wrapper_code.HISTORY]
            return _call("History", kwargs)
        case "time_feature":
            code.imports.add(NUMPY)
            code.definitions += [wrapper_code.VECTORS, wrapper_code.TIME_FEATURE]
            steps = " or ".join(filter(None, [limit, str(kwargs["max_steps"])]))
            return f"TimeFeature(env, {'np.inf' if kwargs['test_mode'] else steps})"
        case "resize":
            return f"gym.wrappers.ResizeObservation(env, {tuple(kwargs['shape'])})"
        case "grayscale":
            return _call("gym.wrappers.GrayscaleObservation", kwargs)
        case "time_limit":
            return _call("gym.wrappers.TimeLimit", kwargs)
        case "flat_obs":
            return "gym.wrappers.FlattenObservation(env)"
        case "select_key":
            key = repr(kwargs["key"])
            picking = f"lambda obs: obs[{key}], env.observation_space[{key}]"
            return f"gym.wrappers.TransformObservation(env, {picking})"
        case "minigrid_flat":
            code.imports.add("from minigrid.wrappers import FlatObsWrapper")
            return "FlatObsWrapper(env)"
    if stock := find_stock_wrapper(wrapper.name):
        with suppress(ValidationError):  # such arguments are for a plugin that has taken the name
            call = _call(stock.name, stock.arguments(kwargs))
            code.imports.add(f"from {stock.module} import {stock.name}")
            return call
    code.imports.add("from rldeck_engine.plugins import WRAPPERS")
    return f"WRAPPERS.get({wrapper.name!r})(env, **{kwargs!r})"


def _call(function: str, kwargs: dict[str, Any]) -> str:
    return f"{function}({', '.join(['env', *(f'{key}={value!r}' for key, value in kwargs.items())])})"
