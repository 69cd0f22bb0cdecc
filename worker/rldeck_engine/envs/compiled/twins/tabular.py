"""FrozenLake, CliffWalking and Taxi, played from the transition table that each of them publishes as `P`."""

from typing import Any

import numpy as np
from numpy.random import Generator

from rldeck_engine.envs.compiled.twins.twin import Twin
from rldeck_engine.envs.spaces import Array


def _shared(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _draw(thresholds: Array, rng: Generator) -> int:
    """The first outcome whose summed chance exceeds a uniform draw, and the very first if none does."""
    drawn = rng.random()
    for index in range(len(thresholds)):
        if thresholds[index] > drawn:
            return index
    return 0


class Tabular(Twin):
    info_keys: tuple[str, ...] = ("prob",)

    def __init__(self, original: Any, **arguments: Any) -> None:
        """The arguments are in the table already."""
        self.observation_space, self.action_space = original.observation_space, original.action_space
        shape = int(original.observation_space.n), int(original.action_space.n)
        listed = [original.P[state][action] for state in range(shape[0]) for action in range(shape[1])]
        most = max(map(len, listed))
        padded = [[*outcomes, *[(0, 0, 0, False)] * (most - len(outcomes))] for outcomes in listed]
        self.outcomes = _shared(np.array(padded, np.float64).reshape(*shape, most, 4))
        """By state and action: the chance, the next state, the reward, and whether the episode ends."""
        self.thresholds = _shared(self.outcomes[..., 0].cumsum(axis=-1))
        self.start_thresholds = _shared(np.cumsum(original.initial_state_distrib, dtype=np.float64))
        self.state, self.prob = 0, 1.0

    def scatter(self, original: Any, rng: Generator) -> dict[str, Any]:
        original.s = int(rng.integers(len(self.outcomes)))
        return {"state": original.s}

    def arrive(self, state: int) -> int:
        self.state = state
        return state

    def reset(self, rng: Generator) -> int:
        return self.arrive(_draw(self.start_thresholds, rng))

    def step(self, action: int, rng: Generator) -> tuple[int, float, bool]:
        outcome = self.outcomes[self.state, action, _draw(self.thresholds[self.state, action], rng)]
        self.prob = outcome[0]
        return self.arrive(int(outcome[1])), outcome[2], outcome[3] != 0


class FrozenLake(Tabular):
    arguments = ("desc", "map_name", "is_slippery", "success_rate", "reward_schedule")


class CliffWalking(Tabular):
    arguments = ("is_slippery",)


class Taxi(Tabular):
    """A fickle passenger is not in the table, so that argument is not among these."""

    arguments = ("is_rainy", "rainy_probability")
    info_keys = ("prob", "action_mask")

    def __init__(self, original: Any, **arguments: Any) -> None:
        super().__init__(original)
        self.masks = _shared(np.array([original.action_mask(state) for state in range(len(self.outcomes))]))
        self.action_mask: Array = self.masks[0].copy()

    def arrive(self, state: int) -> int:
        for action in range(len(self.action_mask)):
            self.action_mask[action] = self.masks[state, action]
        self.state = state
        return state
