"""The plain form of an id that has only a vector form, for a script that plays a model."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from rldeck_engine.envs.masks import method_of
from rldeck_engine.envs.vectorised import info_of


class SingleEnv(gym.Env[Any, Any]):
    """A vector environment with one copy."""

    def __init__(self, vector: Any) -> None:
        self._vector = vector
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self._batch_space = batch_space(self.observation_space)
        if masks := method_of(vector):
            self.action_masks = lambda: masks()[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = self._vector.reset(seed=seed, options=options)
        return self._only(obs), info_of(info, 0, 1)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = np.array([action], self.action_space.dtype)
        obs, rewards, terminated, truncated, infos = self._vector.step(actions)
        info = info_of(infos, 0, 1)
        # One that resets in the same step has already begun its next episode.
        last = info["final_obs"] if "final_obs" in info else self._only(obs)
        return last, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info.get("final_info", info)

    def _only(self, obs: Any) -> Any:
        return next(iterate(self._batch_space, obs))

    def close(self) -> None:
        self._vector.close()
