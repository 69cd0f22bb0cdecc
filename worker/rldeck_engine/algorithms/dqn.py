"""Deep Q-learning (Mnih et al., 2013 and 2015). Its variants are options of the learner and the buffer."""

from __future__ import annotations

import numpy as np

from rldeck.spec import DQNHyperparams
from rldeck_engine.algorithms.base import Setup
from rldeck_engine.algorithms.off_policy import OffPolicyAlgorithm
from rldeck_engine.buffers.prioritized import PrioritizedReplayBuffer
from rldeck_engine.envs.spaces import Array, State
from rldeck_engine.kernels import epsilon_greedy
from rldeck_engine.learners.protocols import DQNLearner
from rldeck_engine.randomness import Draws, generator


class DQN(OffPolicyAlgorithm[DQNHyperparams, DQNLearner]):
    def __init__(self, hyperparams: DQNHyperparams, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        n_envs = self.env.n_envs
        self._draws = Draws(generator(setup.seed, "actions"), "uniform", (n_envs, 2))
        self._actions = np.zeros(n_envs, np.int64)
        self._n_actions = self.architecture.n_outputs
        self._target_counts_episodes = hyperparams.target_update_unit == "episode"
        interval = hyperparams.target_update_interval
        self._target_period = interval if self._target_counts_episodes else max(interval // n_envs, 1)
        self._target_age = 0

    @property
    def exploration_rate(self) -> float:
        hyperparams, progress = self.hyperparams, self.budget.progress
        first, last = hyperparams.exploration_initial_eps, hyperparams.exploration_final_eps
        if progress >= hyperparams.exploration_fraction:
            return last
        return first + (last - first) * progress / hyperparams.exploration_fraction

    def explore(self, warming_up: bool) -> Array:
        if warming_up:
            greedy, epsilon = self._actions, 1.0
        else:
            greedy, epsilon = self.learner.act(self._encode(self.env.obs), None), self.exploration_rate
        epsilon_greedy(greedy, self._draws.next(), epsilon, self._n_actions, self._actions)
        return self._actions

    def after_step(self, ended: bool, active: Array | None, rounds: int) -> None:
        self._target_age += len(self.env.episodes) if self._target_counts_episodes else rounds
        if self._target_age >= self._target_period:
            self._target_age %= self._target_period
            self.learner.update_target(self.hyperparams.tau)

    def update(self, gradient_steps: int, learning_rate: float) -> None:
        buffer = self.buffer
        if isinstance(buffer, PrioritizedReplayBuffer):
            buffer.anneal(self.budget.progress)
        batches, sample = self._sample(gradient_steps)
        loss, td_errors = self.learner.update(batches, learning_rate)
        self._record(loss=loss)
        if isinstance(buffer, PrioritizedReplayBuffer):
            buffer.update_priorities(sample.indices, td_errors.reshape(-1))

    def pop_metrics(self) -> dict[str, float]:
        return super().pop_metrics() | {"rollout/exploration_rate": self.exploration_rate}

    def state_dict(self) -> State:
        return super().state_dict() | {"draws": self._draws.state_dict(), "target_age": self._target_age}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._draws.load_state_dict(state["draws"])
        self._target_age = state["target_age"]
