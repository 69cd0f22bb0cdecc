"""A (mu, lambda) evolution strategy: perturb the policy's weights, and move to the mean of the elite."""

from __future__ import annotations

import numpy as np

from rldeck.spec.algorithms.es import ESHyperparams
from rldeck_engine.algorithms.base import Algorithm
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.envs.spaces import State
from rldeck_engine.nets.weights import flatten_weights, unflatten_weights


class ES(Algorithm):
    """`learner` always holds the mean, which is what gets evaluated and saved; `player` plays the candidates.

    A candidate acts deterministically in all the environments, which share its episodes evenly. Its fitness
    is their mean return as the wrappers pay it. Its noise is drawn again from its number when it is needed,
    so memory does not grow with the population.
    """

    unsaved = ["player", "shapes"]
    hyperparams: ESHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.player = setup.make_learner()
        # Only the weights that an action depends on, in an order that no learner decides.
        weights, acting = sorted(self.learner.get_weights().items()), self.architecture.kind.acting
        self.shapes = {name: values.shape for name, values in weights if name.startswith(acting)}
        self.episodes_per_env = -(-self.hyperparams.n_candidate_episodes // self.env.n_envs)
        self.parent: Floats | None = None
        self.noise_std = 0.0
        self.fitness: list[float] = []
        self.returns: list[float] = []
        self.played = np.zeros(self.env.n_envs, np.int64)
        # An episode may span several of the wrappers' own, as a game of Atari spans its lives.
        self.earned = np.zeros(self.env.n_envs)

    def step(self) -> bool:
        if self.parent is None:
            self.begin_generation()
        ended = self.collector.step(self.player.act(self.collector.observations, None))
        if ended:
            self.after_episodes()
        return ended

    def leap(self, rounds: int, each_episode: bool) -> int:
        assert self.collector.stepper is not None
        if self.parent is None:
            self.begin_generation()
        rounds = self.collector.count(self.collector.stepper.play(self.player, rounds))
        if self.env.episodes:
            self.after_episodes()
        return rounds

    def after_episodes(self) -> None:
        if self.count_episodes():
            self.end_candidate()
            if len(self.fitness) < self.hyperparams.population_size:
                self.load_candidate()
            else:
                self.update()

    def begin_generation(self) -> None:
        weights = self.learner.get_weights()
        self.player.set_weights(weights)
        self.parent = flatten_weights({name: weights[name] for name in self.shapes})
        self.noise_std = self.scheduled(self.hyperparams.noise_std)
        self.load_candidate()

    def update(self) -> None:
        """Only the ranks count, so the scale of the rewards does not matter, and no outlier dominates."""
        fitness = np.array(self.fitness)
        elite = np.argsort(-fitness, kind="stable")[: self.hyperparams.n_elite]
        self.learner.set_weights(self.perturbed(elite))
        self.record(
            {
                "fitness_mean": fitness.mean(),
                "fitness_max": fitness.max(),
                "elite_fitness_mean": fitness[elite].mean(),
                "noise_std": self.noise_std,
            }
        )
        self.n_updates += 1
        self.fitness, self.parent = [], None

    def perturbed(self, candidates: Array) -> dict[str, Floats]:
        """The mean of these candidates' weights, each of which is the parent plus Gaussian noise."""
        assert self.parent is not None
        noise = np.zeros_like(self.parent)
        for candidate in candidates.tolist():
            noise += self.generator("candidates", self.n_updates, candidate).standard_normal(
                len(noise), np.float32
            )
        return unflatten_weights(
            self.parent + np.float32(self.noise_std / len(candidates)) * noise, self.shapes
        )

    def load_candidate(self) -> None:
        self.player.set_weights(self.perturbed(np.array([len(self.fitness)])))

    def count_episodes(self) -> bool:
        """Note those that have just ended, and return whether the candidate has played all of its own."""
        env = self.env
        np.add(self.earned, env.final_returns, out=self.earned, where=env.terminated | env.truncated)
        for episode in env.episodes:
            self.played[episode.env] += 1
            if self.played[episode.env] <= self.episodes_per_env:
                self.returns.append(float(self.earned[episode.env]))
            self.earned[episode.env] = 0
        return bool(self.played.min() >= self.episodes_per_env)

    def end_candidate(self) -> None:
        self.fitness.append(sum(self.returns) / len(self.returns))
        self.restart_episodes()
        if self.env.n_envs > 1:  # the others are in episodes that this candidate began
            episodes = self.env.pop_episodes()
            self.env.reset()
            self.env.episodes.extend(episodes)

    def restart_episodes(self) -> None:
        self.returns = []
        self.played.fill(0)
        self.earned.fill(0)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        if self.parent is not None:
            self.player.set_weights(self.learner.get_weights())
            self.load_candidate()
