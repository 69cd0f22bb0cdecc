"""How to make one wrapped Gymnasium environment, here or in another process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rldeck.spec import Spec
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.carryover import FreshWorld
from rldeck_engine.envs.families import find_env, prepare_for
from rldeck_engine.envs.monitor import Monitor
from rldeck_engine.envs.spaces import Env
from rldeck_engine.envs.wrappers import BUILT_IN_WRAPPERS
from rldeck_engine.plugins import WRAPPERS

EVALUATION_STEP_LIMIT = 10_000
"""Where an environment has no time limit, a policy that walks in circles would be evaluated for ever."""


@dataclass(frozen=True)
class EnvRecipe:
    registration: EnvSpec
    kwargs: dict[str, Any]
    wrappers: tuple[tuple[str, Callable[..., Env], dict[str, Any]], ...]

    @classmethod
    def of(cls, spec: Spec, env_kwargs: Mapping[str, Any], must_end: bool = False) -> Self:
        registration = find_env(spec.env_id)
        named = spec.hyperparams.env_wrapper
        kwargs = dict(env_kwargs)
        if named and named[0].name == "atari" and "game" in registration.kwargs:
            # The wrapper reads the screen itself, so the game is asked for its cheapest observation.
            kwargs["obs_type"] = "ram"
        limited = registration.max_episode_steps or "game" in registration.kwargs
        if (
            must_end
            and registration.entry_point
            and not limited
            and "time_limit" not in [w.name for w in named]
        ):
            kwargs.setdefault("max_episode_steps", EVALUATION_STEP_LIMIT)
        wrappers = tuple(
            (wrapper.name, BUILT_IN_WRAPPERS.get(wrapper.name) or WRAPPERS.get(wrapper.name), wrapper.kwargs)
            for wrapper in named
        )
        return cls(registration, kwargs, wrappers)

    def make(self) -> Env:
        env_id = self.registration.id
        prepare_for(self.registration)
        try:
            env = gym.make(self.registration, **{**self.kwargs, "disable_env_checker": True})
        except Exception as error:
            raise EnvError(f"{env_id} could not be made: {describe(error)}") from error
        if self.registration.entry_point in FreshWorld.ENTRY_POINTS:
            env = FreshWorld(env)
        if self.wrappers:
            env = Monitor(env)
        for name, wrap, kwargs in self.wrappers:
            try:
                env = wrap(env, **kwargs)
            except Exception as error:
                env.close()
                raise EnvError(f"The wrapper {name} does not fit {env_id}: {describe(error)}") from error
        return env


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
