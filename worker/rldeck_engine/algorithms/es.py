"""A (mu, lambda) evolution strategy: perturb the policy's weights, and move to the mean of the elite."""

from __future__ import annotations

import numpy as np

from rldeck.spec import ESHyperparams
from rldeck_engine.algorithms.base import Algorithm, Setup
from rldeck_engine.envs.spaces import Array, State
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.protocols import Learner
from rldeck_engine.learners.weights import acting_names, flatten_weights, unflatten_weights
from rldeck_engine.randomness import generator


class ES(Algorithm[ESHyperparams, Learner]):
    """`learner` always holds the mean, which is what gets evaluated and saved; a second one plays candidates.

    A candidate acts deterministically in all the environments, which share its episodes evenly. Its fitness
    is their mean return as the wrappers pay it. Its noise is drawn again from its number when it is needed,
    so memory does not grow with the population.
    """

    def __init__(self, hyperparams: ESHyperparams, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        self._seed = setup.seed
        self._player = setup.make_learner()
        weights = self.learner.get_weights()
        self._shapes = {name: weights[name].shape for name in acting_names(self.architecture, weights)}
        self._episodes_per_env = -(-hyperparams.n_candidate_episodes // self.env.n_envs)
        self._fitness: list[float] = []
        self._returns: list[float] = []
        self._played = np.zeros(self.env.n_envs, np.int64)
        # An episode may span several of the wrappers' own, as a game of Atari spans its lives.
        self._earned = np.zeros(self.env.n_envs)
        self._parent: Floats | None = None
        self._noise_std = 0.0

    def step(self) -> bool:
        if self._parent is None:
            self._begin_generation()
        ended = self._step_env(self._player.act(self._encode(self.env.obs), None))
        if ended:
            env = self.env
            np.add(self._earned, env.final_returns, out=self._earned, where=env.terminated | env.truncated)
            for episode in env.episodes:
                self._played[episode.env] += 1
                if self._played[episode.env] <= self._episodes_per_env:
                    self._returns.append(float(self._earned[episode.env]))
                self._earned[episode.env] = 0
            if self._played.min() >= self._episodes_per_env:
                self._end_candidate()
        return ended

    def _begin_generation(self) -> None:
        weights = self.learner.get_weights()
        self._player.set_weights(weights)
        self._parent = flatten_weights({name: weights[name] for name in self._shapes})
        self._noise_std = self.hyperparams.noise_std.at(self.budget.progress)
        self._load_candidate()

    def _perturbed(self, candidates: Array) -> dict[str, Floats]:
        """The mean of these candidates' weights."""
        assert self._parent is not None
        noise = np.zeros_like(self._parent)
        for candidate in candidates.tolist():
            rng = generator(self._seed, "candidates", self.n_updates, candidate)
            noise += rng.standard_normal(len(noise), np.float32)
        return unflatten_weights(
            self._parent + np.float32(self._noise_std / len(candidates)) * noise, self._shapes
        )

    def _load_candidate(self) -> None:
        self._player.set_weights(self._perturbed(np.array([len(self._fitness)])))

    def _end_candidate(self) -> None:
        self._fitness.append(sum(self._returns) / len(self._returns))
        self.restart_episodes()
        if self.env.n_envs > 1:  # the others are in episodes that this candidate began
            episodes = self.env.pop_episodes()
            self.env.reset()
            self.env.episodes.extend(episodes)
        if len(self._fitness) < self.hyperparams.population_size:
            self._load_candidate()
            return
        fitness = np.array(self._fitness)
        elite = np.argsort(-fitness, kind="stable")[: self.hyperparams.n_elite]
        self.learner.set_weights(self._perturbed(elite))
        self._record(
            fitness_mean=float(fitness.mean()),
            fitness_max=float(fitness.max()),
            elite_fitness_mean=float(fitness[elite].mean()),
            noise_std=self._noise_std,
        )
        self.n_updates += 1
        self._fitness, self._parent = [], None

    def restart_episodes(self) -> None:
        self._returns = []
        self._played.fill(0)
        self._earned.fill(0)

    def state_dict(self) -> State:
        return super().state_dict() | {
            "parent": self._parent,
            "noise_std": self._noise_std,
            "fitness": self._fitness,
            "returns": self._returns,
            "played": self._played,
            "earned": self._earned,
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._parent, self._noise_std = state["parent"], state["noise_std"]
        self._fitness, self._returns = state["fitness"], state["returns"]
        self._played[:], self._earned[:] = state["played"], state.get("earned", 0)
        if self._parent is not None:
            self._player.set_weights(self.learner.get_weights())
            self._load_candidate()
