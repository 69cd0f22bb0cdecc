"""The rhythm of off-policy algorithms: explore into a replay buffer, and learn from it every so often."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from rldeck.spec import ContinuousHyperparams, OffPolicyHyperparams
from rldeck_engine.algorithms.base import Algorithm, Stats, mean_stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.buffers.replay import ReplayBuffer
from rldeck_engine.collect.action_noise import ActionNoise
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.collect.replay import ReplayCollector
from rldeck_engine.envs.spaces import State, space_parts
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.plugins import PluginError

if TYPE_CHECKING:
    from torch import Tensor

# A long update is cut into calls of this size, so that its batches stay in cache and a pause need not wait.
_STEPS_PER_CALL = 32
_NUMBERS_PER_CALL = 1 << 19


class OffPolicyAlgorithm(Algorithm):
    unsaved = ["_steps_per_call"]

    hyperparams: OffPolicyHyperparams
    collector: ReplayCollector
    buffer: ReplayBuffer

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams, architecture = self.hyperparams, self.architecture
        self.collector = ReplayCollector(self.env, architecture, self.budget, hyperparams)
        self.buffer = self.collector.buffer
        self.rng = self.generator("replay")
        """Draws the minibatches, and the noise of the updates on them."""
        self.learning_rate = self.scheduled(hyperparams.learning_rate)
        """What the schedule gives for the update in progress."""
        self.gradient_step = 0
        """Counts from zero in each round of `gradient_steps`. `n_updates` counts them over the whole run."""
        self._gradient_steps_owed = 0
        self._counts_episodes = hyperparams.train_freq.unit == "episode"

        shapes = [part.shape or () for part in space_parts(architecture.observation_space).values()]
        width = architecture.n_inputs if architecture.is_flat else sum(map(math.prod, shapes))
        fitting = _NUMBERS_PER_CALL // (width * hyperparams.batch_size)
        # Priorities change with every gradient step, so its batch cannot be drawn ahead.
        self._steps_per_call = 1 if hyperparams.prioritized else min(max(fitting, 1), _STEPS_PER_CALL)

    @abstractmethod
    def explore(self, warming_up: bool) -> Array:
        """The actions to take and store; continuous ones are in [-1, 1]."""

    @abstractmethod
    def update(self, batch: Transitions[Tensor]) -> Stats:
        """One gradient step."""

    def after_step(self, ended: bool, active: Array | None) -> None:
        """Called once a step of the `active` environments is stored, before any update."""

    def learn(self, batches: Transitions[Any]) -> Stats:
        """A gradient step on each minibatch. A fused form does them all in one kernel."""
        steps = []
        with self.learner.training():
            for batch in self.torch_learner.minibatches(batches):
                steps.append(self._checked(self.update(batch)))
                self.n_updates += 1
                self.gradient_step += 1
        return mean_stats(steps)

    def step(self) -> bool:
        if self.updating:
            self._continue_update()
            return False
        hyperparams, collector, active = self.hyperparams, self.collector, self.env.active
        ended = collector.collect(self.explore(self.budget.steps < hyperparams.learning_starts))
        self.after_step(ended, active)
        self._update_if_due()
        return ended

    @property
    def can_finish(self) -> bool:
        return not self.updating and (self._counts_episodes or self.collector.rounds == 0)

    def _update_if_due(self) -> None:
        hyperparams, collector = self.hyperparams, self.collector
        if (collector.episodes if self._counts_episodes else collector.rounds) < hyperparams.train_freq.n:
            return
        collected = collector.rounds * self.env.n_envs
        collector.rounds = collector.episodes = self.gradient_step = 0
        owed = hyperparams.gradient_steps if hyperparams.gradient_steps >= 0 else collected
        if owed and self.budget.steps > hyperparams.learning_starts and self.buffer.can_sample:
            self._gradient_steps_owed = owed
            self._continue_update()

    def _continue_update(self) -> None:
        hyperparams, count = self.hyperparams, min(self._gradient_steps_owed, self._steps_per_call)
        self.learning_rate = self._metrics["learning_rate"] = hyperparams.learning_rate.at(
            self.budget.progress
        )
        self.record(self.learn(self.collector.sample(self.rng, count, hyperparams.batch_size)))
        self._gradient_steps_owed -= count
        self.updating = self._gradient_steps_owed > 0

    def _from_first_release(self, state: State) -> State:
        done, owed = state["gradient_steps"]
        counts = {"gradient_step": done, "_gradient_steps_owed": owed, "updating": owed > 0}
        return super()._from_first_release(state) | counts


class ContinuousAlgorithm(OffPolicyAlgorithm):
    """For Box actions: it warms up with uniform ones, and adds the noise that `noise_type` asks for."""

    hyperparams: ContinuousHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if not self.architecture.squashes_actions:
            raise PluginError(
                f"{type(self).__name__} warms up and adds noise in [-1, 1], so its networks must answer "
                "there too, and set squashes_actions = True."
            )
        shape, kind = (self.env.n_envs, self.architecture.action_dim), self.hyperparams.noise_type
        self.warm_up = Draws(self.generator("warm-up"), "uniform", shape)
        self.action_noise = None
        if kind is not None:
            self.action_noise = ActionNoise(
                kind, self.hyperparams.noise_std, shape, self.generator("action noise")
            )

    def act(self, warming_up: bool) -> Floats:
        """The actions before their noise."""
        if warming_up:
            return 2 * self.warm_up.next() - 1
        return self.learner.act(self.collector.observations, None)

    def explore(self, warming_up: bool) -> Array:
        actions = self.act(warming_up)
        if self.collector.author:
            actions = self.collector.checked(actions, "act")
        return self.action_noise.add_to(actions) if self.action_noise else actions

    def after_step(self, ended: bool, active: Array | None) -> None:
        if ended and self.action_noise:
            self.action_noise.reset(self.env.terminated | self.env.truncated)
        if active is not None and self.action_noise:
            self.action_noise.reset(~active)

    def restart_episodes(self) -> None:
        super().restart_episodes()
        if self.action_noise:
            self.action_noise.reset(np.ones(self.env.n_envs, np.bool_))
