"""The inspector's benchmark plays this: 10,000 steps of 100 values, which do not compress."""

from typing import Any

import gymnasium as gym
import numpy as np

from rldeck_engine.plugins import register_env


class Wide(gym.Env[Any, Any]):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (100,))
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._state = np.zeros(100, np.float32)
        return self._state, {}

    def step(self, action: Any) -> Any:
        self._state = 0.99 * self._state + self.np_random.standard_normal(100, np.float32)
        return self._state, float(self._state[action]), False, False, {"spread": float(self._state.std())}


register_env("Wide-v0", Wide, max_episode_steps=10_000)
