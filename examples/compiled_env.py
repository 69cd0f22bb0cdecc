"""An environment in plain Python, which numba compiles.

rldeck check Warehouse-v0 --plugin examples/compiled_env.py
rldeck train --algo ppo --env Warehouse-v0 --plugin examples/compiled_env.py
"""

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs import CompiledEnv
from rldeck_engine.plugins import register_env

MOVES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


def distance(a: np.ndarray, b: np.ndarray) -> int:
    """A helper needs no decorator: what `reset` and `step` call is compiled with them."""
    return int(abs(a[0] - b[0]) + abs(a[1] - b[1]))


class Warehouse(CompiledEnv):
    """A robot fetches parcels between the shelves, and brings them to the dock in the corner."""

    info_keys = ("delivered", "bumps", "is_success")
    render_fps = 8

    def __init__(self, size: int = 7, orders: int = 3, slip: float = 0.05) -> None:
        # This part stays Python. The numbers and arrays that it leaves in `self` are each copy's state.
        if size < 3:
            raise ValueError(f"size must be at least 3, not {size}")
        self.observation_space = spaces.Box(-1, 1, (9,))
        self.action_space = spaces.Discrete(len(MOVES))
        self.size, self.orders, self.slip = size, orders, float(slip)
        self.shelves = np.zeros((size, size), bool)
        self.shelves[2:-1:2, 2:-1:2] = True
        self.robot, self.parcel, self.dock = np.zeros(2, int), np.zeros(2, int), np.zeros(2, int)
        self.carrying = self.is_success = False
        self.delivered = self.bumps = 0

    def reset(self, rng: np.random.Generator) -> tuple[float, ...]:
        self.robot[0] = self.robot[1] = self.delivered = self.bumps = 0
        self.carrying = self.is_success = False
        self.place_parcel(rng)
        return self.observe()

    def step(self, action: int, rng: np.random.Generator) -> tuple[tuple[float, ...], float, bool]:
        if rng.random() < self.slip:
            action = int(rng.random() * len(MOVES))
        goal = self.goal
        before = distance(self.robot, goal)
        if self.is_free(action):
            self.robot[0] += MOVES[action, 0]
            self.robot[1] += MOVES[action, 1]
        else:
            self.bumps += 1
        reward = 0.1 * (before - distance(self.robot, goal)) - 0.02

        if distance(self.robot, goal) == 0:
            if self.carrying:
                reward += 1.0
                self.delivered += 1
                self.place_parcel(rng)
            self.carrying = not self.carrying
        self.is_success = self.delivered == self.orders
        return self.observe(), reward, self.is_success

    def action_masks(self) -> tuple[bool, ...]:
        return self.is_free(0), self.is_free(1), self.is_free(2), self.is_free(3)

    @property
    def goal(self) -> np.ndarray:
        return self.dock if self.carrying else self.parcel

    def is_free(self, move: int) -> bool:
        row, column = self.robot[0] + MOVES[move, 0], self.robot[1] + MOVES[move, 1]
        return bool(0 <= row < self.size and 0 <= column < self.size and not self.shelves[row, column])

    def place_parcel(self, rng: np.random.Generator) -> None:
        while True:
            row, column = divmod(1 + int(rng.random() * (self.size**2 - 1)), self.size)
            if not self.shelves[row, column]:
                self.parcel[0], self.parcel[1] = row, column
                return

    def observe(self) -> tuple[float, ...]:
        """Where the robot is, the way to its goal, whether it carries a parcel, and which ways are free."""
        robot, goal, far = self.robot, self.goal, self.size - 1
        places = robot[0] / far, robot[1] / far, (goal[0] - robot[0]) / far, (goal[1] - robot[1]) / far
        return (*places, self.carrying, *self.action_masks())

    def render(self) -> np.ndarray:
        """Never compiled, so it may use any library."""
        cells = np.full((self.size, self.size, 3), 240, np.uint8)
        cells[self.shelves] = (110, 110, 120)
        cells[tuple(self.dock)] = (70, 170, 100)
        if not self.carrying:
            cells[tuple(self.parcel)] = (230, 160, 40)
        cells[tuple(self.robot)] = (150, 80, 190) if self.carrying else (40, 90, 200)
        return cells.repeat(32, axis=0).repeat(32, axis=1)


register_env("Warehouse-v0", Warehouse, max_episode_steps=100)
