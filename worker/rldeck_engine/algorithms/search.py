"""The rhythm of algorithms that take no gradient: play candidates near the policy, and then move it."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from rldeck_engine.algorithms.base import Algorithm, Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.spaces import State
from rldeck_engine.nets.weights import flatten_weights, unflatten_weights


class SearchAlgorithm(Algorithm):
    """`learner` always holds the policy that gets evaluated and saved; `player` plays the candidates.

    A candidate acts deterministically in all the environments, which share its episodes evenly. Its fitness
    is their mean return as the wrappers pay it. Its noise is drawn again from its number when it is needed,
    so memory does not grow with the population.
    """

    unsaved = ["player", "shapes"]

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.player = setup.make_learner()
        # Only the weights that an action depends on, in an order that no learner decides.
        weights, family = sorted(self.learner.get_weights().items()), self.architecture.kind
        self.shapes = {name: values.shape for name, values in weights if family.is_searched(name)}
        self.episodes_per_env = -(-self.n_candidate_episodes // self.env.n_envs)
        self.parent: Floats | None = None
        """The policy's weights as one vector, from a generation's first step to its last."""
        self.fitness: list[float] = []
        self.returns: list[float] = []
        self.played = np.zeros(self.env.n_envs, np.int64)
        # An episode may span several of the wrappers' own, as a game of Atari spans its lives.
        self.earned = np.zeros(self.env.n_envs)

    @property
    @abstractmethod
    def population(self) -> int:
        """The candidates in a generation."""

    @property
    @abstractmethod
    def n_candidate_episodes(self) -> int:
        """Each plays at least so many."""

    @abstractmethod
    def candidate(self, parent: Floats, number: int) -> Floats:
        """The weights of one of this generation's candidates."""

    @abstractmethod
    def update(self, parent: Floats, fitness: Array) -> tuple[Floats, Stats]:
        """The policy's next weights, given the fitness of every candidate."""

    def worth(self, earned: float, episode: Episode) -> float:
        """What an episode counts for in its candidate's fitness."""
        return earned

    def noise(self, number: int) -> Floats:
        """Standard normal, and the same for one number throughout a generation."""
        assert self.parent is not None
        rng = self.generator("candidates", self.n_updates, number)
        return rng.standard_normal(len(self.parent), np.float32)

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
            if len(self.fitness) < self.population:
                self.load_candidate()
            else:
                self.end_generation()

    def begin_generation(self) -> None:
        weights = self.learner.get_weights()
        self.player.set_weights(weights)
        self.parent = self._searched(weights)
        self.load_candidate()

    def end_generation(self) -> None:
        # Not `parent`, which would undo any weights that were set during the generation.
        weights, stats = self.update(self._searched(self.learner.get_weights()), np.array(self.fitness))
        self.learner.set_weights(unflatten_weights(weights, self.shapes))
        self.record(stats)
        self.n_updates += 1
        self.fitness, self.parent = [], None

    def _searched(self, weights: dict[str, Floats]) -> Floats:
        return flatten_weights({name: weights[name] for name in self.shapes})

    def load_candidate(self) -> None:
        assert self.parent is not None
        weights = self.candidate(self.parent, len(self.fitness))
        self.player.set_weights(unflatten_weights(weights, self.shapes))

    def count_episodes(self) -> bool:
        """Note those that have just ended, and return whether the candidate has played all of its own."""
        env = self.env
        np.add(self.earned, env.final_returns, out=self.earned, where=env.terminated | env.truncated)
        for episode in env.episodes:
            self.played[episode.env] += 1
            if self.played[episode.env] <= self.episodes_per_env:
                self.returns.append(self.worth(float(self.earned[episode.env]), episode))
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
