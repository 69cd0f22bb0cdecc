"""DQN on the kernels: many gradient steps in one call, and on a compiled environment its steps as well."""

from typing import Any

import numpy as np

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.dqn.algorithm import DQN
from rldeck_engine.algorithms.dqn.kernels import QLearning, Rhythm, explore_and_learn, improve_q_values
from rldeck_engine.algorithms.fused_off_policy import FusedOffPolicy
from rldeck_engine.collect.compiled.replay import minibatches_like, uniform_source
from rldeck_engine.collect.compiled.stepping import Batch
from rldeck_engine.entry_points import entry_point
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.q_network import FusedQNetwork


class FusedDQN(FusedOffPolicy, DQN):
    unsaved = ["_judge", "_variant", "_errors", "_q_learning", "_improve_directly"]
    learner: FusedQNetwork
    optimizer: Any
    # A subclass may take other gradient steps, alone and inside the loop.
    _improve: Any = staticmethod(improve_q_values)
    _loop: Any = staticmethod(explore_and_learn)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams = self.hyperparams
        self._judge = self.learner.target if hyperparams.target_network else self.learner.online
        self._errors = NOTHING
        self._improve_directly: Any = None
        self._q_learning: QLearning | None = None

    def _variant_for(self, rows: int) -> Any:
        """The last argument of `_improve`, for minibatches of `rows`."""
        return self.architecture.dueling, self.hyperparams.double_q, self.hyperparams.loss == "huber"

    def _reserve(self, rows: int) -> None:
        self.learner.online.reserve(rows)
        self._judge.reserve(rows)
        self._variant = self._variant_for(rows)

    def learn(self, batches: Any) -> Stats:
        online = self.learner.online
        if self._errors.shape != batches.rewards.shape:
            self._errors = np.empty_like(batches.rewards)
            self._reserve(self._errors.shape[1])
        observations, actions, rewards, next_observations, discounts, weights, masks = batches
        masks = NO_MASKS if masks is None else masks.reshape(rewards.size, -1)
        arguments = (
            online.layers, self._judge.layers, self.optimizer.record, observations, actions, rewards,
            next_observations, masks, discounts, NOTHING if weights is None else weights, self._errors,
            float(self.learning_rate), self._variant,
        )  # fmt: skip
        # One buffer gives arrays of the same types every time.
        self._improve_directly = self._improve_directly or entry_point(self._improve, *arguments)
        loss = self._improve_directly(*arguments)
        self.n_updates += len(rewards)
        self.gradient_step += len(rewards)
        if weights is not None:
            self.collector.reprioritize(self._errors)
        return {"loss": loss}

    def leap(self, rounds: int, each_episode: bool) -> int:
        hyperparams, collector, buffer, draws = self.hyperparams, self.collector, self.buffer, self.draws
        assert collector.stepper is not None
        plan = self.plan_leap(min(rounds, len(draws.block) - draws.taken))
        if plan is None:
            return 0

        n_envs, steps, warming_up = self.env.n_envs, self.budget.steps, plan.warming_up
        q = self._room_for(plan.gradient_steps, collector.stepper.batch)
        epsilons = self.budget.foresee(
            (lambda progress: 1.0) if warming_up else self.epsilon_at,
            range(steps, steps + plan.rounds * n_envs, n_envs),
            warming_up or self.budget.progress >= hyperparams.exploration_fraction,
        )
        rhythm = Rhythm(
            hyperparams.train_freq.n, self._counts_episodes, self.target_period, self.target_counts_episodes,
            float(hyperparams.tau), not warming_up,
        )  # fmt: skip

        counts = (buffer.rows_added, self.target_age, collector.rounds, collector.episodes)
        leap = collector.stepper.leap(
            self._loop, self._ring, q, rhythm, draws.block[draws.taken :], epsilons,
            plan.learning_rates, uniform_source(self.rng), counts, each_episode,
        )  # fmt: skip
        counts, updates, loss = leap.results
        buffer.rows_added, self.target_age, collector.rounds, collector.episodes = counts
        draws.taken += collector.count(leap)
        self.end_leap(plan, updates, {"loss": loss})
        return leap.rounds

    def _room_for(self, count: int, batch: Batch) -> QLearning:
        """For updates of `count` gradient steps."""
        learner, shape = self.learner, (count, self.hyperparams.batch_size)
        if self._q_learning is None or self._q_learning.errors.shape != shape:
            self._reserve(shape[1])
            drawn = minibatches_like(batch, count * shape[1])
            batches = (
                drawn.before.inputs.reshape(*shape, -1),
                drawn.actions.reshape(shape),
                drawn.rewards.reshape(shape),
                drawn.after.inputs.reshape(*shape, -1),
                drawn.discounts.reshape(shape),
            )
            self._q_learning = QLearning(
                learner.head.layers, learner.head.distribution, self.n_actions, learner.online.layers,
                self._judge.layers, self.optimizer.record, learner.groups["q_net"].flat,
                learner.targets["q_net"].flat, self._variant, drawn, batches, np.empty(shape, np.float32),
            )  # fmt: skip
        return self._q_learning
