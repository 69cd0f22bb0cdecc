"""Hides an environment's velocities, so that a policy needs a memory: RL Zoo's `...NoVel` ids."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import WrapperSpec

from rldeck.spec.velocities import NO_VELOCITY, VELOCITIES
from rldeck_engine.envs.spaces import Array, Env


class NoVelocity(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Zeros the velocities."""

    def __init__(self, env: Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        env_id = env.unwrapped.spec.id if env.unwrapped.spec else ""
        name = NO_VELOCITY.get(env_id, env_id).rpartition("-v")[0]
        places = {known.rpartition("-v")[0]: found for known, found in VELOCITIES.items()}
        if name not in places:
            raise ValueError(f"it knows the velocities of {', '.join(places)} only")
        self._mask = np.ones(env.observation_space.shape or (), env.observation_space.dtype)
        self._mask[list(places[name])] = 0

    def observation(self, observation: Array) -> Array:
        masked: Array = observation * self._mask
        return masked


def register_ids() -> None:
    """Each is its environment's registration with the wrapper, and so has its arguments and time limit."""
    wrapper = WrapperSpec(NoVelocity.__name__, f"{__name__}:{NoVelocity.__name__}", {})
    for env_id, beneath in NO_VELOCITY.items():
        if env_id not in gym.registry and beneath in gym.registry:
            gym.registry[env_id] = replace(
                gym.registry[beneath], id=env_id, vector_entry_point=None, additional_wrappers=(wrapper,)
            )
