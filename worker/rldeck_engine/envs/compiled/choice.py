"""Whether an environment has a compiled form that is the same task, and if not, why."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rldeck.spec.compiled import compiled_obstacle
from rldeck_engine.envs.adapters import ActionAdapter, ObsAdapter
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.compiled.base import CompiledEnv
from rldeck_engine.envs.compiled.twins import TWINS
from rldeck_engine.envs.compiled.twins.matching import mismatch
from rldeck_engine.envs.compiled.twins.twin import Twin
from rldeck_engine.envs.recipe import EnvRecipe


class NotCompiledError(EnvError):
    """Says why the plain form has to be used."""


def twin_of(registration: EnvSpec) -> type[Twin] | None:
    """An id that is registered with wrappers is another task than the environment beneath them."""
    is_bare = isinstance(registration.entry_point, str) and not registration.additional_wrappers
    return TWINS.get(str(registration.entry_point)) if is_bare else None


def has_compiled_form(registration: EnvSpec) -> bool:
    return twin_of(registration) is not None or hasattr(registration.entry_point, "compiled_class")


def compiled_arguments(registration: EnvSpec) -> tuple[str, ...] | None:
    """Those that a twin honours. A user's compiled environment honours all of its own."""
    twin = twin_of(registration)
    return (*twin.arguments, "max_episode_steps") if twin else None


def compiled_model(recipe: EnvRecipe) -> CompiledEnv:
    """What a `CompiledVecEnv` is made of. Raises `NotCompiledError`."""
    registration = recipe.registration
    if not has_compiled_form(registration):
        raise NotCompiledError(f"{registration.id} has no compiled form")
    wrappers = [name for name, _, _ in recipe.wrappers]
    wrappers += [wrapper.name for wrapper in registration.additional_wrappers]
    kwargs = registration.kwargs | recipe.kwargs
    if obstacle := compiled_obstacle(registration.id, wrappers, kwargs, compiled_arguments(registration)):
        raise NotCompiledError(obstacle)
    with closing(replace(recipe, cut=None).make()) as env:
        bare: Any = env.unwrapped
        if twin := twin_of(registration):
            return _matched(registration.id, twin, bare, kwargs)
    model: CompiledEnv = bare.model
    if not (ObsAdapter(model.observation_space).assignable and ActionAdapter(model.action_space).identity):
        raise NotCompiledError(
            f"the compiled form of {registration.id} takes no Dict or Tuple, no picture with its channels "
            "last, and only discrete spaces that are flat and count from 0"
        )
    return model


def _matched(env_id: str, kind: type[Twin], original: Any, kwargs: Mapping[str, Any]) -> Twin:
    try:
        twin = kind(original, **{key: kwargs[key] for key in kwargs.keys() & kind.arguments})
        difference = mismatch(twin, original)
    except Exception as error:  # another version may keep its state or its table elsewhere
        difference = f"workings ({type(error).__name__}: {error})"
    if difference:
        raise NotCompiledError(
            f"the compiled form of {env_id} differs from Gymnasium {gym.__version__}'s in its {difference}"
        )
    return twin
