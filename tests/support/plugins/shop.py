"""A shop whose reward is a matter of design, and whose `info` has the figures that its owner cares for."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck_engine.plugins import register_env

DAYS = 4


class Shop(gym.Env):
    """Each day it stocks up or not. Stocking serves that day's customer, which pays 1, at `stock_cost`."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, stock_cost=0.0):
        self.stock_cost = stock_cost

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = self.served = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.day += 1
        self.served += action
        info = {"fill_rate": self.served / self.day, "lost": 1 - action, "day": self.day, "town": "Ely"}
        if self.day == 2:
            info["audits"] = 1
        return np.ones(1, np.float32), action * (1 - self.stock_cost), self.day == DAYS, False, info


register_env("Shop-v0", Shop, max_episode_steps=DAYS)
