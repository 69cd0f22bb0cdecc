"""A plugin with one of each thing that a plugin can register.

    rldeck up --plugin examples/plugin.py

A spec can then use them by name:

    algo: ppo
    env_id: Courier-v0
    env_kwargs: {size: 5}
    n_timesteps: 20000
    hyperparams:
      n_steps: 512
      env_wrapper: [{slippery: {chance: 0.05}}]
      policy_kwargs: {features_extractor_class: way_to_parcel}
    callbacks: [{stop_on_streak: {length: 200}}]
"""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces

from rldeck_engine import Callback, Trainer
from rldeck_engine.envs import Episode
from rldeck_engine.plugins import register_callback, register_env, register_extractor, register_wrapper

Observation = dict[str, np.ndarray]
MOVES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


class Courier(gym.Env[Any, Any]):
    """Walk across a grid to a parcel, in as few steps as possible."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, size: int = 5, render_mode: str | None = None) -> None:
        self.size, self.render_mode = size, render_mode
        place = spaces.Box(0, 1, (2,))
        self.observation_space = spaces.Dict(courier=place, parcel=place)
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # `np_random` follows the run's seed, and is saved with a paused run.
        cells = self.np_random.choice(self.size**2, 2, replace=False)
        self.courier, self.parcel = np.stack(np.divmod(cells, self.size), axis=1)
        return self._observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.courier = np.clip(self.courier + MOVES[action], 0, self.size - 1)
        arrived = bool(np.all(self.courier == self.parcel))
        return self._observe(), 1.0 if arrived else -0.1, arrived, False, {"is_success": arrived}

    def render(self) -> Any:
        cells = np.full((self.size, self.size, 3), 240, np.uint8)
        cells[tuple(self.parcel)] = (230, 160, 40)
        cells[tuple(self.courier)] = (40, 90, 200)
        return cells

    def _observe(self) -> Observation:
        places = {"courier": self.courier, "parcel": self.parcel}
        return {name: (place / (self.size - 1)).astype(np.float32) for name, place in places.items()}


register_env("Courier-v0", Courier, max_episode_steps=20, reward_threshold=0.6)


@register_wrapper("slippery")
class Slippery(gym.ActionWrapper[Any, int, int]):
    """Now and then, take a random step in place of the chosen one."""

    def __init__(self, env: gym.Env[Any, int], chance: float = 0.1) -> None:
        super().__init__(env)
        self.chance = chance

    def action(self, action: int) -> int:
        return int(self.np_random.integers(len(MOVES))) if self.np_random.random() < self.chance else action


@register_extractor("way_to_parcel")
class WayToParcel(torch.nn.Module):
    """Show the policy only where the parcel lies from the courier."""

    def __init__(self, observation_space: spaces.Dict, features_dim: int = 16) -> None:
        super().__init__()
        self.features_dim = features_dim
        self.layer = torch.nn.Linear(2, features_dim)

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.tanh(self.layer(observations["parcel"] - observations["courier"]))


@register_callback("stop_on_streak")
class StopOnStreak(Callback):
    """End training after so many successful episodes in a row."""

    every = 1000

    def __init__(self, length: int = 100) -> None:
        self.length, self.streak = length, 0

    def on_episode(self, trainer: Trainer, episode: Episode) -> bool:
        self.streak = self.streak + 1 if episode.success else 0
        return self.streak < self.length

    def on_step(self, trainer: Trainer) -> None:
        trainer.log("courier/streak", self.streak)

    def state_dict(self) -> dict[str, Any]:
        return {"streak": self.streak}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.streak = state["streak"]
