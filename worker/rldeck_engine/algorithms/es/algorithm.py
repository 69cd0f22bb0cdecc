"""A (mu, lambda) evolution strategy: perturb the policy's weights, and move to the mean of the elite."""

from __future__ import annotations

import numpy as np

from rldeck.spec.algorithms.es import ESHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.search import SearchAlgorithm
from rldeck_engine.arrays import Array, Floats


class ES(SearchAlgorithm):
    hyperparams: ESHyperparams
    for_small_tasks = {"population_size": 20}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.noise_std = 0.0

    @property
    def population(self) -> int:
        return self.hyperparams.population_size

    @property
    def n_candidate_episodes(self) -> int:
        return self.hyperparams.n_candidate_episodes

    def begin_generation(self) -> None:
        self.noise_std = self.scheduled(self.hyperparams.noise_std)
        super().begin_generation()

    def candidate(self, parent: Floats, number: int) -> Floats:
        return self.mean_of(parent, [number])

    def update(self, parent: Floats, fitness: Array) -> tuple[Floats, Stats]:
        """Only the ranks count, so the scale of the rewards does not matter, and no outlier dominates."""
        elite = np.argsort(-fitness, kind="stable")[: self.hyperparams.n_elite]
        return self.mean_of(parent, elite.tolist()), {
            "fitness_mean": fitness.mean(),
            "fitness_max": fitness.max(),
            "elite_fitness_mean": fitness[elite].mean(),
            "noise_std": self.noise_std,
        }

    def mean_of(self, parent: Floats, candidates: list[int]) -> Floats:
        """The mean of these candidates' weights, each of which is the parent plus Gaussian noise."""
        noise = sum(map(self.noise, candidates), np.zeros_like(parent))
        return parent + np.float32(self.noise_std / len(candidates)) * noise
