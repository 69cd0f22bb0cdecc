"""The wrappers that a spec can name without a plugin."""

from collections import deque
from collections.abc import Callable
from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import (
    FlattenObservation,
    GrayscaleObservation,
    ResizeObservation,
    TimeLimit,
    TransformObservation,
)

from rldeck_engine.envs.atari import AtariPreprocessing
from rldeck_engine.envs.spaces import Array, Env, Space

Step: TypeAlias = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
Reset: TypeAlias = tuple[Any, dict[str, Any]]


class FrameSkip(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, skip: int) -> None:
        super().__init__(env)
        self._skip = skip
        self.is_valid: Callable[[Any, Any, dict[str, Any]], bool] | None = None
        """Whether an action may follow an observation and its info. Set where masks are used."""

    def step(self, action: Any) -> Step:
        total = 0.0
        for left in reversed(range(self._skip)):
            obs, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated or (left and self.is_valid and not self.is_valid(action, obs, info)):
                break
        return obs, total, terminated, truncated, info


class _VectorExtension(gym.Wrapper[Any, Any, Any, Any]):
    """Lengthens a vector observation, or the `observation` entry of a goal environment's."""

    def __init__(self, env: Env, name: str) -> None:
        super().__init__(env)
        space = env.observation_space
        vector = space.spaces.get("observation") if isinstance(space, spaces.Dict) else space
        if not isinstance(vector, spaces.Box) or len(vector.shape) != 1:
            raise ValueError(f"The {name} wrapper needs a vector observation, but this one is {space}")
        self._vector_space = vector

    def _declare(self, lows: list[Any], highs: list[Any]) -> None:
        vector: Space = spaces.Box(_joined(lows), _joined(highs))
        space = self.env.observation_space
        if isinstance(space, spaces.Dict):
            vector = spaces.Dict(list({**space.spaces, "observation": vector}.items()))
        self.observation_space = vector

    @staticmethod
    def _vector_of(obs: Any) -> Array:
        return np.array(obs["observation"] if isinstance(obs, dict) else obs)

    @staticmethod
    def _replaced(obs: Any, parts: list[Any]) -> Any:
        return {**obs, "observation": _joined(parts)} if isinstance(obs, dict) else _joined(parts)


def _joined(parts: list[Any]) -> Array:
    return np.concatenate(parts, axis=None).astype(np.float32)


class History(_VectorExtension):
    """The last observations, then the last actions, each oldest first and zero before the episode."""

    def __init__(self, env: Env, horizon: int) -> None:
        super().__init__(env, "history")
        vector, actions = self._vector_space, env.action_space
        if not isinstance(actions, spaces.Box):
            raise ValueError(f"The history wrapper needs Box actions, but these are {actions}")
        self._declare(
            [vector.low] * horizon + [actions.low] * horizon,
            [vector.high] * horizon + [actions.high] * horizon,
        )
        self._blank_vectors = [np.zeros(vector.shape)] * horizon
        self._blank_actions = [np.zeros(actions.shape)] * horizon
        self._vectors = deque(self._blank_vectors, horizon)
        self._actions = deque(self._blank_actions, horizon)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        self._vectors.extend(self._blank_vectors)
        self._actions.extend(self._blank_actions)
        return self._observe(obs), info

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._actions.append(np.array(action))
        return self._observe(obs), reward, terminated, truncated, info

    def _observe(self, obs: Any) -> Any:
        self._vectors.append(self._vector_of(obs))
        return self._replaced(obs, [*self._vectors, *self._actions])


class TimeFeature(_VectorExtension):
    """Appends the share of the episode that is left (Pardo et al., Time Limits in Reinforcement Learning)."""

    def __init__(self, env: Env, max_steps: int, test_mode: bool) -> None:
        super().__init__(env, "time_feature")
        self._declare([self._vector_space.low, [0]], [self._vector_space.high, [1]])
        self._limit = (env.spec and env.spec.max_episode_steps) or max_steps
        self._test_mode = test_mode
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        self._steps = 0
        return self._observe(obs), info

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        return self._observe(obs), reward, terminated, truncated, info

    def _observe(self, obs: Any) -> Any:
        left = 1.0 if self._test_mode else 1 - self._steps / self._limit
        return self._replaced(obs, [self._vector_of(obs), [left]])


def _select_key(env: Env, key: str) -> Env:
    space = env.observation_space
    if not isinstance(space, spaces.Dict):
        raise ValueError(f"The select_key wrapper needs Dict observations, but these are {space}")
    if key not in space.spaces:
        raise ValueError(f"The observation has no key {key!r}, only {', '.join(space.spaces)}")
    return TransformObservation(env, lambda obs: obs[key], space[key])


def _resize(env: Env, shape: list[int]) -> Env:
    return ResizeObservation(env, (shape[0], shape[1]))


def _minigrid_flat(env: Env) -> Env:
    from minigrid.wrappers import FlatObsWrapper

    wrapped: Env = FlatObsWrapper(env)
    return wrapped


BUILT_IN_WRAPPERS: dict[str, Callable[..., Env]] = {
    "atari": AtariPreprocessing,
    "frame_skip": FrameSkip,
    "resize": _resize,
    "grayscale": GrayscaleObservation,
    "history": History,
    "time_limit": TimeLimit,
    "time_feature": TimeFeature,
    "flat_obs": FlattenObservation,
    "select_key": _select_key,
    "minigrid_flat": _minigrid_flat,
}
