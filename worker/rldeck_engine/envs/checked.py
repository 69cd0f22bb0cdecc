"""Holds a user's environment to Gymnasium's interface, and names each mistake where it is made.

Left alone, numpy would fail far from the cause, or spread a wrong shape over the observation silently.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from rldeck_engine.envs.answers import (
    AnswerError,
    observation_reader,
    read_flag,
    read_info,
    read_reward,
    shown,
)
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.spaces import Array, Env

_REWARD_TYPES = frozenset({float, int, np.float64, np.float32, np.int64})
_FLAG_TYPES = frozenset({bool, np.bool_})
_ARRAY = np.ndarray
_FIVE = "(observation, reward, terminated, truncated, info)"


class Checked(gym.Wrapper[Any, Any, Any, Any]):
    """It has no state and changes no sound answer, so it does not count among an environment's layers."""

    def __init__(self, env: Env, name: str, observations: bool = True) -> None:
        """Without `observations`, those are left to a wrapper above, which may be there to mend them."""
        super().__init__(env)
        self._name, self._steps = name, 0
        for attribute in ("observation_space", "action_space") if observations else ():
            if not isinstance(space := getattr(env, attribute, None), gym.Space):
                raise EnvError(
                    f"The {attribute} of {name} is {shown(space)}. Set it to a space from gymnasium.spaces, "
                    "in the class or in __init__()."
                )
        self._read_obs = observation_reader(env.observation_space) if observations else lambda obs: obs
        is_box = observations and isinstance(env.observation_space, gym.spaces.Box)
        self._box_dtype = env.observation_space.dtype if is_box else None
        self._box_shape = env.observation_space.shape if is_box else None
        parameters = inspect.signature(env.reset).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self._takes_options = takes_any or "options" in parameters
        if not takes_any and "seed" not in parameters:
            raise EnvError(
                f"The reset() of {name} takes no seed, as in the old Gym. Write "
                "reset(self, *, seed=None, options=None), and begin it with super().reset(seed=seed)."
            )

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]  # read-only in every wrapper
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._steps = 0
        result: object
        if self._takes_options or options is not None:
            result = self.env.reset(seed=seed, options=options)
        else:
            result = self.env.reset(seed=seed)
        try:
            match result:
                case (obs, dict() | Mapping() | None as info):
                    return self._read_obs(obs), read_info(info)
            raise AnswerError(
                f"{shown(result)}. It must return (observation, info), where info is a dict. "
                "The old Gym returned the observation alone."
            )
        except AnswerError as error:
            raise EnvError(f"The reset() of {self._name} returned {error}") from None

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._steps += 1
        # The usual answer is settled without a further call, since a step may take only microseconds.
        try:
            obs, reward, terminated, truncated, info = result
            if (
                type(reward) in _REWARD_TYPES
                and (terminated is False or type(terminated) in _FLAG_TYPES)
                and (truncated is False or type(truncated) in _FLAG_TYPES)
                and type(info) is dict
                and (
                    (type(obs) is _ARRAY and obs.dtype is self._box_dtype and obs.shape == self._box_shape)
                    or self._read_obs(obs) is obs
                )
            ):
                return result
        except (AnswerError, TypeError, ValueError):
            pass
        return self._read_step(result)

    def _read_step(self, result: object) -> Any:
        try:
            obs, reward, terminated, truncated, info = _five_values(result)
            return (
                self._read_obs(obs),
                reward if type(reward) in _REWARD_TYPES else read_reward(reward),
                terminated if type(terminated) in _FLAG_TYPES else read_flag("terminated", terminated),
                truncated if type(truncated) in _FLAG_TYPES else read_flag("truncated", truncated),
                info if type(info) is dict else read_info(info),
            )
        except AnswerError as error:
            where = f"At step {self._steps:,} of an episode, the step() of {self._name}"
            raise EnvError(f"{where} returned {error}") from None


def check_beneath_limits(env: Env, name: str, observations: bool = True) -> Env:
    """Check what `gymnasium.make` gave. Its time limit would be the first to stumble over a mistake."""
    if isinstance(env, gym.Wrapper) and type(env) in (TimeLimit, OrderEnforcing):
        env.env = check_beneath_limits(env.env, name, observations)
        return env
    return Checked(env, name, observations)


def read_batch(result: Any, n_envs: int, step: int) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
    """What a vector environment's `step` returned, with one reward and one of each flag for each copy."""
    try:
        obs, rewards, terminated, truncated, info = _five_values(result)
        return (
            obs,
            _one_each("rewards", rewards, n_envs),
            _one_each("terminated", terminated, n_envs),
            _one_each("truncated", truncated, n_envs),
            info,
        )
    except AnswerError as error:
        raise EnvError(f"At step {step:,}, the step() of the vector environment returned {error}") from None


def _one_each(name: str, values: Any, n_envs: int) -> Array:
    array = np.asarray(values)
    if array.shape == (n_envs,):
        return array
    if array.size == n_envs:
        return array.reshape(n_envs)
    if array.ndim == 0 and array.dtype == np.bool_:  # such as a `truncated` that is never true
        return np.full(n_envs, array)
    raise AnswerError(f"{shown(values)} for {name}. It must have one value for each of the {n_envs} copies.")


def _five_values(result: Any) -> Any:
    if not isinstance(result, tuple | list):
        raise AnswerError(f"{shown(result)}. It must return {_FIVE}.")
    if len(result) == 4:
        raise AnswerError(
            f"four values, as in the old Gym. It must return five, {_FIVE}: `done` is terminated where the "
            "task has ended, and truncated where it was only cut short."
        )
    if len(result) != 5:
        raise AnswerError(f"{len(result)} values. It must return five, {_FIVE}.")
    return result
