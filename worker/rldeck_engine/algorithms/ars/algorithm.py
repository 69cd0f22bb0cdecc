"""Augmented random search: Mania et al. (2018), Algorithm 2, in its version V1-t. The numbers are its lines.

With `normalize` it is V2-t, though the observations' statistics then change with each step and not between
iterations, as in sb3-contrib.
"""

from __future__ import annotations

import numpy as np

from rldeck.spec.algorithms.ars import ARSHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.search import SearchAlgorithm
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.envs.base import Episode


class ARS(SearchAlgorithm):
    hyperparams: ARSHyperparams
    # It takes few steps there, so they must be long.
    for_small_tasks = {"delta_std": 0.2, "learning_rate": 0.1, "zero_policy": False}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.learning_rate = self.delta_std = 0.0
        """What their schedules gave when the iteration began."""

    @property
    def population(self) -> int:
        return 2 * self.hyperparams.n_delta

    @property
    def n_candidate_episodes(self) -> int:
        return self.hyperparams.n_eval_episodes

    def begin_generation(self) -> None:
        self.learning_rate = self.scheduled(self.hyperparams.learning_rate)
        self.delta_std = self.scheduled(self.hyperparams.delta_std)
        super().begin_generation()

    def candidate(self, parent: Floats, number: int) -> Floats:
        """Each random direction (4) is tried forwards and then backwards (5)."""
        direction, backwards = divmod(number, 2)
        return parent + np.float32(-self.delta_std if backwards else self.delta_std) * self.noise(direction)

    def worth(self, earned: float, episode: Episode) -> float:
        """A bonus for staying alive makes standing still a local optimum, so the paper takes it off."""
        return earned + self.hyperparams.alive_bonus_offset * episode.length

    def update(self, parent: Floats, fitness: Array) -> tuple[Floats, Stats]:
        returns = fitness.reshape(-1, 2)
        # A direction that does badly both ways says little about where the good policies are (6).
        best = np.argsort(-returns.max(axis=1), kind="stable")[: self.hyperparams.n_followed]
        # Returns spread out as the policy improves. Dividing by their deviation keeps the steps alike (7).
        spread = returns[best].std(ddof=1)
        step_size = self.learning_rate / (len(best) * spread + 1e-6)
        # Each direction counts by how much better it did forwards than backwards: a finite difference.
        weights = parent.copy()
        for direction, (forwards, backwards) in zip(best.tolist(), returns[best], strict=True):
            weights += np.float32(step_size * (forwards - backwards)) * self.noise(direction)
        return weights, {
            "step_size": step_size,
            "return_std": spread,
            "delta_std": self.delta_std,
            "learning_rate": self.learning_rate,
        }
