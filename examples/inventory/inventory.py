"""A shop that orders fresh goods each day, for the walk-through in docs/own-environment.md.

The demand in synthetic_demand.csv is made up. Each day's is a Poisson draw around its weekday's
level, from 14 on Monday to 36 on Saturday, times a random factor with a spread of 25%.
"""

import csv
from datetime import date
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck_engine.plugins import register_env

PRICE, COST = 3.0, 2.0
CRATE, SHELF = 6, 60
SPOILS_OVERNIGHT = 0.5
DAYS = 28


class Inventory(gym.Env[np.ndarray, np.int64]):
    """Order up to nine crates each morning, for four weeks that start on a random day of the file."""

    metadata = {  # noqa: RUF012
        "render_modes": [],
        # The episode inspector shows these in place of numbers.
        "observation_names": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "shelf"],
        "action_names": [f"order {CRATE * crates}" for crates in range(10)],
    }

    def __init__(self, demand: str) -> None:
        with Path(demand).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        self.weekdays = [date.fromisoformat(row["date"]).weekday() for row in rows]
        self.units = [int(row["units"]) for row in rows]
        self.observation_space = spaces.Box(0, 1, (8,))
        self.action_space = spaces.Discrete(10)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.day = int(self.np_random.integers(len(self.units) - DAYS))
        self.stock = self.asked = self.sold = 0
        self.profit = 0.0
        return self._observe(), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        bought = CRATE * int(action)
        on_shelf, asked = min(self.stock + bought, SHELF), self.units[self.day]
        sold = min(on_shelf, asked)
        profit = PRICE * sold - COST * bought

        reward = profit / 100

        self.stock = int((on_shelf - sold) * (1 - SPOILS_OVERNIGHT))
        self.day += 1
        self.asked += asked
        self.sold += sold
        self.profit += profit
        # An episode's last `info` is logged, so these are its totals.
        info = {"fill_rate": self.sold / max(self.asked, 1), "profit": self.profit}
        return self._observe(), reward, False, False, info

    def action_masks(self) -> np.ndarray:
        """An order must fit on the shelf."""
        return self.stock + CRATE * np.arange(10) <= SHELF

    def _observe(self) -> np.ndarray:
        """The weekday, one-hot, and how full the shelf is."""
        observation = np.zeros(8, np.float32)
        observation[self.weekdays[self.day]] = 1
        observation[7] = self.stock / SHELF
        return observation


register_env("Inventory-v0", Inventory, max_episode_steps=DAYS)
