"""Exploration for the off-policy algorithms with continuous actions: warm-up, and action noise."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TypeVar

import numpy as np

from rldeck.spec import ContinuousHyperparams
from rldeck_engine.algorithms.base import L, Setup
from rldeck_engine.algorithms.off_policy import OffPolicyAlgorithm
from rldeck_engine.envs.spaces import Array, State
from rldeck_engine.kernels import add_noise
from rldeck_engine.learners.batches import Floats
from rldeck_engine.randomness import Draws, generator

H = TypeVar("H", bound=ContinuousHyperparams)

_OU_THETA, _OU_DT = 0.15, 0.01  # SB3's


class ActionNoise:
    """Gaussian noise, either independent at each step or an Ornstein-Uhlenbeck process."""

    def __init__(self, kind: str, std: float, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self._persistence, self._scale = 0.0, float(std)
        if kind == "ornstein-uhlenbeck":
            self._persistence, self._scale = 1 - _OU_THETA * _OU_DT, std * math.sqrt(_OU_DT)
        self._draws = Draws(rng, "normal", shape)
        self._noise = np.zeros(shape, np.float32)
        self._noisy = np.empty(shape, np.float32)

    def add_to(self, actions: Floats) -> Floats:
        """The noisy actions, clipped to [-1, 1] and valid until the next call."""
        add_noise(actions, self._draws.next(), self._noise, self._persistence, self._scale, self._noisy)
        return self._noisy

    def reset(self, ended: Array) -> None:
        self._noise[ended] = 0

    def state_dict(self) -> State:
        return {"draws": self._draws.state_dict(), "noise": self._noise}

    def load_state_dict(self, state: State) -> None:
        self._draws.load_state_dict(state["draws"])
        self._noise[:] = state["noise"]


class ContinuousAlgorithm(OffPolicyAlgorithm[H, L]):
    def __init__(self, hyperparams: H, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        shape = (self.env.n_envs, self.architecture.action_dim)
        self._warm_up_draws = Draws(generator(setup.seed, "warm-up"), "uniform", shape)
        self._action_noise = None
        if hyperparams.noise_type is not None:
            rng = generator(setup.seed, "action noise")
            self._action_noise = ActionNoise(hyperparams.noise_type, hyperparams.noise_std, shape, rng)

    @abstractmethod
    def act(self, warming_up: bool) -> Floats: ...

    def _uniform_actions(self) -> Floats:
        return 2 * self._warm_up_draws.next() - 1

    def explore(self, warming_up: bool) -> Array:
        actions = self.act(warming_up)
        return self._action_noise.add_to(actions) if self._action_noise else actions

    def after_step(self, ended: bool, active: Array | None, rounds: int) -> None:
        if ended and self._action_noise:
            self._action_noise.reset(self.env.terminated | self.env.truncated)
        if active is not None and self._action_noise:
            self._action_noise.reset(~active)

    def restart_episodes(self) -> None:
        super().restart_episodes()
        if self._action_noise:
            self._action_noise.reset(np.ones(self.env.n_envs, np.bool_))

    def state_dict(self) -> State:
        return super().state_dict() | {
            "warm_up": self._warm_up_draws.state_dict(),
            "action_noise": self._action_noise.state_dict() if self._action_noise else None,
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._warm_up_draws.load_state_dict(state["warm_up"])
        if self._action_noise:
            self._action_noise.load_state_dict(state["action_noise"])
