"""An environment with no picture, and all that the episode inspector has to cope with."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck_engine.plugins import register_env


class Depot(gym.Env):
    """Six days of orders, of which the large one is allowed on even days only."""

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "observation_names": {"shelf": ["stock", "demand"]},
        "action_names": ["wait", "order one", "order five"],
    }
    action_space = spaces.Discrete(3, start=1)

    def __init__(self, seeded=True, camera=False, alone=False):
        self.metadata = self.metadata | {"single_instance": alone}
        parts = {"shelf": spaces.Box(0, 99, (2,)), "day": spaces.Discrete(7, start=1)}
        self.observation_space = spaces.Dict(
            parts | ({"camera": spaces.Box(0, 255, (36, 40, 3), np.uint8)} if camera else {})
        )
        self.unseeded = None if seeded else np.random.default_rng()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.stock = 1, 0
        return self.observe(), {}

    def observe(self):
        self.demand = (self.unseeded or self.np_random).uniform(0, 3)
        obs = {"shelf": np.array([self.stock, self.demand], np.float32), "day": self.day}
        if "camera" in self.observation_space.spaces:
            obs["camera"] = np.zeros((36, 40, 3), np.uint8)
            obs["camera"][self.day, :, 0] = 255
        return obs

    def action_masks(self):
        return np.array([True, True, self.day % 2 == 0])

    def step(self, action):
        self.stock += (0, 1, 5)[action - 1]
        sold = min(self.stock, self.demand)
        reward = 1.1 * sold - 0.3 * self.demand
        self.stock, self.day = self.stock - sold, self.day + 1
        info = {"reward": reward, "costs": {"rent": 2}, "weather": "<b>rain</b>", "photo": np.zeros(99)}
        if self.day == 3:
            info["margin"] = np.nan
        return self.observe(), reward, False, False, info


register_env("Depot-v0", Depot, max_episode_steps=6)
