"""Off-policy collection: steps go into a replay buffer, and minibatches come out."""

from __future__ import annotations

import numpy as np

from rldeck.spec import OffPolicyHyperparams
from rldeck_engine.arrays import Array, Indices, Observations
from rldeck_engine.buffers.hindsight import HindsightReplayBuffer
from rldeck_engine.buffers.prioritized import PrioritizedReplayBuffer
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig
from rldeck_engine.collect.collector import Budget, Collector
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Obs, State
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Transitions


class ReplayCollector(Collector):
    """Counts in rounds of `n_envs` steps, which idle environments may take more than one step to fill."""

    def __init__(
        self, env: VecEnv, architecture: Architecture, budget: Budget, hyperparams: OffPolicyHyperparams
    ) -> None:
        super().__init__(env, architecture, budget)
        self.buffer = _make_buffer(hyperparams, env)
        self._hindsight = self.buffer if isinstance(self.buffer, HindsightReplayBuffer) else None
        self._prioritized = self.buffer if isinstance(self.buffer, PrioritizedReplayBuffer) else None
        self._sampled: Indices = np.zeros(0, np.int64)
        self.new_rounds = 0
        """The rounds that the latest step completed: one or none."""
        self.rounds = self.episodes = 0
        """Since the last update. The episodes are those of all environments."""

    def collect(self, actions: Array) -> bool:
        """Take and store one step, and return whether any episode ended."""
        env = self.env
        steps, active = self.budget.steps, env.active
        if self.author:
            actions = self.checked(actions, "explore")
        self.buffer.begin(actions)
        ended = self.step(actions)
        self.buffer.complete(ended)
        if self._hindsight is not None:
            self._hindsight.check_rewards()
        self.new_rounds = 1 if active is None else self.budget.steps // env.n_envs - steps // env.n_envs
        self.rounds += self.new_rounds
        self.episodes += len(env.episodes)  # not the flags: those are also raised by a lost life
        return ended

    def sample(self, rng: np.random.Generator, count: int, batch_size: int) -> Transitions[Array]:
        """`count` minibatches."""
        if self._prioritized is not None:
            self._prioritized.anneal(self.budget.progress)
        shape = (count, batch_size)
        sample = self.buffer.sample(rng, count * batch_size)
        self._sampled = sample.indices
        return Transitions(
            self._split(sample.observations, shape),
            sample.actions.reshape(shape + sample.actions.shape[1:]),
            sample.rewards.reshape(shape),
            self._split(sample.next_observations, shape),
            sample.discounts.reshape(shape),
            None if sample.weights is None else sample.weights.reshape(shape),
            None if sample.next_masks is None else sample.next_masks.reshape(*shape, -1),
        )

    def reprioritize(self, errors: Array) -> None:
        """Under prioritised replay, the latest sample will come again in proportion to these errors."""
        if self._prioritized is not None:
            self._prioritized.update_priorities(self._sampled, errors.reshape(-1))

    def _split(self, obs: Obs, shape: tuple[int, int]) -> Observations:
        encoded = self.encode(obs)
        if isinstance(encoded, dict):
            return {key: part.reshape(shape + part.shape[1:]) for key, part in encoded.items()}
        return encoded.reshape(shape + encoded.shape[1:])

    def restart_episodes(self) -> None:
        self.buffer.cut_episodes()

    def state_dict(self) -> State:
        """Without the buffer, which is large, and so is saved and read apart."""
        return {"cycle": [self.rounds, self.episodes]}

    def load_state_dict(self, state: State) -> None:
        self.rounds, self.episodes = state["cycle"]


def _make_buffer(hyperparams: OffPolicyHyperparams, env: VecEnv) -> ReplayBuffer:
    config = ReplayConfig(
        size=hyperparams.buffer_size,
        gamma=hyperparams.gamma,
        n_steps=hyperparams.n_steps,
        bootstrap_truncations=hyperparams.replay_buffer_kwargs.handle_timeout_termination,
        store_once=hyperparams.optimize_memory_usage,
    )
    if her := hyperparams.her:
        return HindsightReplayBuffer(
            env, config, n_sampled_goal=her.n_sampled_goal, strategy=her.goal_selection_strategy
        )
    if prioritized := hyperparams.prioritized:
        return PrioritizedReplayBuffer(
            env, config, alpha=prioritized.alpha, beta=prioritized.beta, eps=prioritized.eps
        )
    return ReplayBuffer(env, config)
