"""The wrappers that a spec names by import path: Gymnasium's own classes, and ours for those of RL Zoo."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck.spec.stock_wrappers import GYMNASIUM, StockWrapper
from rldeck_engine.envs.goals import find_compute_reward
from rldeck_engine.envs.no_velocity import NoVelocity
from rldeck_engine.envs.spaces import Array, Env
from rldeck_engine.envs.wrappers import Reset, Step


def _box_actions(env: Env) -> spaces.Box:
    if not isinstance(env.action_space, spaces.Box):
        raise ValueError(f"it needs Box actions, and these are {env.action_space}")
    return env.action_space


class NoisyActions(gym.ActionWrapper[Any, Any, Any]):
    """Adds Gaussian noise that the policy does not see."""

    def __init__(self, env: Env, noise_std: float) -> None:
        super().__init__(env)
        self._box, self._std = _box_actions(env), noise_std

    def action(self, action: Any) -> Array:
        box = self._box
        noisy: Array = np.clip(self.np_random.normal(action, self._std), box.low, box.high)
        return noisy


class SmoothedActions(gym.ActionWrapper[Any, Any, Any]):
    """Acts with an exponential moving average, which is zero when an episode begins."""

    def __init__(self, env: Env, smoothing_coef: float) -> None:
        super().__init__(env)
        _box_actions(env)
        self._kept = smoothing_coef
        self._average: Any = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._average = 0.0
        return self.env.reset(seed=seed, options=options)

    def action(self, action: Any) -> Array:
        self._average = self._kept * self._average + (1 - self._kept) * np.asarray(action)
        return np.array(self._average)


class DelayedRewards(gym.Wrapper[Any, Any, Any, Any]):
    """Pays what is owed every `delay` steps, and when the episode ends."""

    def __init__(self, env: Env, delay: int) -> None:
        super().__init__(env)
        self._delay, self._steps, self._owed = delay, 0, 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._steps, self._owed = 0, 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        owed = self._owed + float(reward)
        is_due = terminated or truncated or self._steps % self._delay == 0
        paid, self._owed = (owed, 0.0) if is_due else (0.0, owed)
        return obs, paid, terminated, truncated, info


class CutOnSuccess(gym.Wrapper[Any, Any, Any, Any]):
    """Truncates after `n_successes` steps of success in a row, and adds an offset to every reward."""

    def __init__(self, env: Env, reward_offset: float, n_successes: int) -> None:
        super().__init__(env)
        self._offset, self._needed, self._streak = reward_offset, n_successes, 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._streak = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._streak = self._streak + 1 if info.get("is_success") else 0
        return obs, float(reward) + self._offset, terminated, truncated or self._streak >= self._needed, info

    def compute_reward(self, achieved: Array, desired: Array, infos: list[dict[str, Any]]) -> Array:
        rewards: Array = np.asarray(find_compute_reward(self.env)(achieved, desired, infos))
        return rewards + self._offset


_OF_RL_ZOO: dict[str, Callable[..., Env]] = {
    "ActionNoiseWrapper": NoisyActions,
    "ActionSmoothingWrapper": SmoothedActions,
    "DelayedRewardWrapper": DelayedRewards,
    "MaskVelocityWrapper": NoVelocity,
    "TruncatedOnSuccessWrapper": CutOnSuccess,
}


def wrap_in_stock(stock: StockWrapper, env: Env, /, **given: Any) -> Env:
    wrap = getattr(gym.wrappers, stock.name) if stock.module == GYMNASIUM else _OF_RL_ZOO[stock.name]
    return wrap(env, **stock.arguments(given))
