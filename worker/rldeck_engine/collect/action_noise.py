"""Noise on continuous actions, for exploring off policy."""

from __future__ import annotations

import math

import numpy as np

from rldeck_engine.arrays import Array, Floats
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.envs.spaces import State
from rldeck_engine.kernels.stepping import add_noise

_OU_THETA, _OU_DT = 0.15, 0.01  # SB3's


class ActionNoise:
    """Gaussian noise, either independent at each step or an Ornstein-Uhlenbeck process."""

    def __init__(self, kind: str, std: float, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.persistence, self.scale = 0.0, float(std)
        if kind == "ornstein-uhlenbeck":
            self.persistence, self.scale = 1 - _OU_THETA * _OU_DT, std * math.sqrt(_OU_DT)
        self.draws = Draws(rng, "normal", shape)
        self.values = np.zeros(shape, np.float32)
        self._noisy = np.empty(shape, np.float32)

    def add_to(self, actions: Floats) -> Floats:
        """The noisy actions, clipped to [-1, 1] and valid until the next call."""
        add_noise(actions, self.draws.next(), self.values, self.persistence, self.scale, self._noisy)
        return self._noisy

    def reset(self, ended: Array) -> None:
        self.values[ended] = 0

    def state_dict(self) -> State:
        return {"draws": self.draws.state_dict(), "noise": self.values}

    def load_state_dict(self, state: State) -> None:
        self.draws.load_state_dict(state["draws"])
        self.values[:] = state["noise"]
