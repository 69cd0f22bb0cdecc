"""A task that any sound algorithm learns in a moment, and a spec of a size to match."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.arrays import Floats
from rldeck_engine.plugins import register_env

ENV_ID = "rldeck/Cues-v0"
N_CUES = 4
ACTION_SPACES: Mapping[str, spaces.Space[Any]] = {
    "discrete": spaces.Discrete(N_CUES),
    "box": spaces.Box(-1, 3, (1,)),  # not [-1, 1], so that a wrong `squashes_actions` shows
    "multi_discrete": spaces.MultiDiscrete([2, 2]),
    "multi_binary": spaces.MultiBinary(2),
}
_TO_SCALE = {
    "n_envs": 2,  # so that mixing up the axes of steps and environments shows
    "learning_rate": 5e-3,
    "gamma": 0.5,
    "batch_size": 32,
    "buffer_size": 10_000,
    "train_freq": 2,
    "n_epochs": 4,
    "tau": 0.1,
    "target_update_interval": 1,
    "exploration_fraction": 0.02,
    "noise_type": "normal",
    "policy_delay": 2,
}


class Cues(gymnasium.Env[Floats, Any]):
    """Shows four cues in a random order. The right answer to each earns a quarter, paid a step later.

    So the best return is 1, and an algorithm that does not look ahead learns nothing.
    """

    def __init__(self, actions: str) -> None:
        self.observation_space = spaces.Box(-1, 1, (N_CUES + 1,))
        self.action_space = ACTION_SPACES[actions]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._cues: list[int] = self.np_random.permutation(N_CUES).tolist()
        self._earned = 0.0
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        reward, ended = self._earned / N_CUES, not self._cues
        self._earned = 0.0 if ended else self._worth(action, self._cues.pop())
        return self._observation(), reward, ended, False, {}

    def _worth(self, action: Any, cue: int) -> float:
        if isinstance(self.action_space, spaces.Box):
            return 1 - abs(float(action[0]) - (cue - 0.5)) / 2
        return float(cue == (2 * action[0] + action[1] if np.ndim(action) else action))

    def _observation(self) -> Floats:
        observation = np.zeros(N_CUES + 1, np.float32)
        observation[self._cues[-1:]] = 1
        observation[-1] = self._earned
        return observation


def task_spec(
    algo: str, kind: type[Hyperparams], actions: str, steps: int, hyperparams: Mapping[str, Any]
) -> dict[str, Any]:
    if ENV_ID not in gymnasium.registry:
        register_env(ENV_ID, Cues, max_episode_steps=N_CUES + 1)
    small = _TO_SCALE | ({"n_steps": 32} if kind().rollout_size else {})
    small["noise_std"] = 0.1 if actions == "box" else 0.5  # a small one would seldom change a choice
    small |= definition_of(algo).algorithm.for_small_tasks
    fitting = {name: value for name, value in small.items() if name in kind.model_fields}
    memory = {width: 16} if (width := kind().policy_kwargs.recurrence(1).field) else {}
    networks = {"net_arch": [32], **memory, **hyperparams.get("policy_kwargs", {})}
    return {
        "algo": algo,
        "env_id": ENV_ID,
        "env_kwargs": {"actions": actions},
        "preset": "defaults",
        "hyperparams": {**fitting, **hyperparams, "policy_kwargs": networks},
        "n_timesteps": steps,
        "log_interval": 100,
        "eval_freq": 0,
        "save_freq": 0,
        "n_final_episodes": 0,
    }
