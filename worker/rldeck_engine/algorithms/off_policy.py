"""Off-policy collection: add to a replay buffer, and learn from it every so often."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TypeVar

from rldeck.spec import OffPolicyHyperparams
from rldeck_engine.algorithms.base import Algorithm, L, Setup
from rldeck_engine.buffers.hindsight import HindsightReplayBuffer
from rldeck_engine.buffers.prioritized import PrioritizedReplayBuffer
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig, Sample
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Array, Obs, State, space_parts
from rldeck_engine.learners.batches import Observations, Transitions
from rldeck_engine.randomness import generator

H = TypeVar("H", bound=OffPolicyHyperparams)

# A long update is cut into calls of this size, so that its batches stay in cache and a pause need not wait.
_STEPS_PER_CALL = 32
_NUMBERS_PER_CALL = 1 << 19


class OffPolicyAlgorithm(Algorithm[H, L]):
    def __init__(self, hyperparams: H, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        self.buffer = _make_buffer(hyperparams, self.env)
        self._hindsight = self.buffer if isinstance(self.buffer, HindsightReplayBuffer) else None
        self._rng = generator(setup.seed, "replay")
        self._counts_episodes = hyperparams.train_freq.unit == "episode"
        # Since the last update: rounds of `n_envs` steps, and episodes of all environments.
        self._cycle_steps = self._cycle_episodes = 0
        self._gradient_steps_done = self._gradient_steps_owed = 0

        architecture = self.architecture
        shapes = [part.shape or () for part in space_parts(architecture.observation_space).values()]
        width = architecture.n_inputs if architecture.is_flat else sum(map(math.prod, shapes))
        fitting = _NUMBERS_PER_CALL // (width * hyperparams.batch_size)
        # Priorities change with every gradient step, so its batch cannot be drawn ahead.
        self._steps_per_call = 1 if hyperparams.prioritized else min(max(fitting, 1), _STEPS_PER_CALL)

    @abstractmethod
    def explore(self, warming_up: bool) -> Array:
        """The actions to take and store; continuous ones are in [-1, 1]."""

    @abstractmethod
    def update(self, gradient_steps: int, learning_rate: float) -> None: ...

    def after_step(self, ended: bool, active: Array | None, rounds: int) -> None:
        """Called once a step of the `active` environments is stored, before any update.

        A round is `n_envs` steps. This step completed one, or none if idle environments left it short.
        """

    @property
    def can_finish(self) -> bool:
        return not self.updating and (self._counts_episodes or self._cycle_steps == 0)

    def step(self) -> bool:
        if self.updating:
            self._continue_update()
            return False
        hyperparams, env = self.hyperparams, self.env
        steps, active = self.budget.steps, env.active
        actions = self.explore(steps < hyperparams.learning_starts)
        self.buffer.begin(actions)
        ended = self._step_env(actions)
        self.buffer.complete(ended)
        if self._hindsight is not None:
            self._hindsight.check_rewards()

        rounds = 1 if active is None else self.budget.steps // env.n_envs - steps // env.n_envs
        self._cycle_steps += rounds
        # Not the flags: those are also raised by a lost life.
        self._cycle_episodes += len(env.episodes)
        self.after_step(ended, active, rounds)
        if (self._cycle_episodes if self._counts_episodes else self._cycle_steps) >= hyperparams.train_freq.n:
            self._begin_update()
        return ended

    def _begin_update(self) -> None:
        hyperparams = self.hyperparams
        collected = self._cycle_steps * self.env.n_envs
        self._cycle_steps = self._cycle_episodes = self._gradient_steps_done = 0
        owed = hyperparams.gradient_steps if hyperparams.gradient_steps >= 0 else collected
        if owed and self.budget.steps > hyperparams.learning_starts and self.buffer.can_sample:
            self._gradient_steps_owed = owed
            self._continue_update()

    def _continue_update(self) -> None:
        count = min(self._gradient_steps_owed, self._steps_per_call)
        learning_rate = self.hyperparams.learning_rate.at(self.budget.progress)
        self.update(count, learning_rate)
        self._metrics["learning_rate"] = learning_rate
        self.n_updates += count
        self._gradient_steps_done += count
        self._gradient_steps_owed -= count
        self.updating = self._gradient_steps_owed > 0

    def _sample(self, gradient_steps: int) -> tuple[Transitions, Sample]:
        shape = (gradient_steps, self.hyperparams.batch_size)
        sample = self.buffer.sample(self._rng, shape[0] * shape[1])
        batches = Transitions(
            self._split(sample.observations, shape),
            sample.actions.reshape(shape + sample.actions.shape[1:]),
            sample.rewards.reshape(shape),
            self._split(sample.next_observations, shape),
            sample.discounts.reshape(shape),
            None if sample.weights is None else sample.weights.reshape(shape),
        )
        return batches, sample

    def _split(self, obs: Obs, shape: tuple[int, int]) -> Observations:
        encoded = self._encode(obs)
        if isinstance(encoded, dict):
            return {key: part.reshape(shape + part.shape[1:]) for key, part in encoded.items()}
        return encoded.reshape(shape + encoded.shape[1:])

    def restart_episodes(self) -> None:
        self.buffer.cut_episodes()

    def state_dict(self) -> State:
        return super().state_dict() | {
            "rng": self._rng.bit_generator.state,
            "cycle": [self._cycle_steps, self._cycle_episodes],
            "gradient_steps": [self._gradient_steps_done, self._gradient_steps_owed],
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._rng.bit_generator.state = state["rng"]
        self._cycle_steps, self._cycle_episodes = state["cycle"]
        self._gradient_steps_done, self._gradient_steps_owed = state["gradient_steps"]
        self.updating = self._gradient_steps_owed > 0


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
