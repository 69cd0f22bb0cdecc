"""DQN on the kernels: many gradient steps in one call, and on a compiled environment its steps as well."""

from typing import Any

import numpy as np

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.dqn.algorithm import DQN
from rldeck_engine.algorithms.dqn.kernels import QLearning, Rhythm, explore_and_learn, improve_q_values
from rldeck_engine.collect.compiled.replay import minibatches_like, ring_of, uniform_source
from rldeck_engine.collect.compiled.stepping import Batch
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.q_network import FusedQNetwork

# In weights times samples. The stepper's reach alone would not do: it grows while warming up, with no update.
_WORK_PER_LEAP = 1 << 27


class FusedDQN(DQN):
    unsaved = ["_judge", "_variant", "_errors", "_ring", "_q_learning"]
    learner: FusedQNetwork
    optimizer: Any

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams = self.hyperparams
        self._judge = self.learner.target if hyperparams.target_network else self.learner.online
        self._variant = (self.architecture.dueling, hyperparams.double_q, hyperparams.loss == "huber")
        self._errors = NOTHING
        columns = self.buffer.columns()
        self._ring = columns and ring_of(columns)
        self._q_learning: QLearning | None = None

    def learn(self, batches: Any) -> Stats:
        online = self.learner.online
        if self._errors.shape != batches.rewards.shape:
            self._errors = np.empty_like(batches.rewards)
            online.reserve(self._errors.shape[1])
            self._judge.reserve(self._errors.shape[1])
        observations, actions, rewards, next_observations, discounts, weights, masks = batches
        masks = NO_MASKS if masks is None else masks.reshape(rewards.size, -1)
        loss = improve_q_values(
            online.layers, self._judge.layers, self.optimizer.record, observations, actions, rewards,
            next_observations, masks, discounts, NOTHING if weights is None else weights, self._errors,
            float(self.learning_rate), *self._variant,
        )  # fmt: skip
        self.n_updates += len(rewards)
        self.gradient_step += len(rewards)
        if weights is not None:
            self.collector.reprioritize(self._errors)
        return {"loss": loss}

    def leap(self, rounds: int, each_episode: bool) -> int:
        hyperparams, collector, buffer, draws = self.hyperparams, self.collector, self.buffer, self.draws
        assert collector.stepper is not None
        n_envs, steps, period = self.env.n_envs, self.budget.steps, hyperparams.train_freq.n
        warming_up = steps < hyperparams.learning_starts
        if warming_up:
            rounds = min(rounds, (hyperparams.learning_starts - steps) // n_envs)
        rounds = min(rounds, len(draws.block) - draws.taken)
        if not (rounds and self._ring and buffer.in_step):
            return 0

        # Updates that are long, or whose returns span several steps, are left to `_update_if_due`.
        count = hyperparams.gradient_steps if hyperparams.gradient_steps >= 0 else period * n_envs
        inside = 0 < count <= self._steps_per_call and hyperparams.n_steps == 1 and not self._counts_episodes
        q = self._room_for(count if inside else 1, collector.stepper.batch)
        due = range(
            steps + (period - collector.rounds) * n_envs, steps + rounds * n_envs + 1, period * n_envs
        )
        due = due[: _WORK_PER_LEAP // (q.weights.size * q.errors.size) if inside and not warming_up else 0]
        schedule = hyperparams.learning_rate
        learning_rates = self.budget.foresee(schedule.at, due, schedule.kind == "constant")
        epsilons = self.budget.foresee(
            (lambda progress: 1.0) if warming_up else self.epsilon_at,
            range(steps, steps + rounds * n_envs, n_envs),
            warming_up or self.budget.progress >= hyperparams.exploration_fraction,
        )
        rhythm = Rhythm(
            period, self._counts_episodes, self.target_period, self.target_counts_episodes,
            float(hyperparams.tau), not warming_up,
        )  # fmt: skip

        counts = (buffer.rows_added, self.target_age, collector.rounds, collector.episodes)
        leap = collector.stepper.leap(
            explore_and_learn, self._ring, q, rhythm, draws.block[draws.taken :], epsilons, learning_rates,
            uniform_source(self.rng), counts, each_episode,
        )  # fmt: skip
        counts, updates, loss = leap.results
        buffer.rows_added, self.target_age, collector.rounds, collector.episodes = counts
        draws.taken += collector.count(leap)
        if updates:
            self.n_updates, self.gradient_step = self.n_updates + updates * count, count
            self.learning_rate = self._metrics["learning_rate"] = float(learning_rates[updates - 1])
            self.record({"loss": loss})
        self._update_if_due()
        return leap.rounds

    def _room_for(self, count: int, batch: Batch) -> QLearning:
        """For updates of `count` gradient steps."""
        learner, shape = self.learner, (count, self.hyperparams.batch_size)
        if self._q_learning is None or self._q_learning.errors.shape != shape:
            learner.online.reserve(shape[1])
            self._judge.reserve(shape[1])
            drawn = minibatches_like(batch, count * shape[1])
            batches = (
                drawn.before.inputs.reshape(*shape, -1),
                drawn.actions.reshape(shape),
                drawn.rewards.reshape(shape),
                drawn.after.inputs.reshape(*shape, -1),
                drawn.discounts.reshape(shape),
            )
            self._q_learning = QLearning(
                learner.online.layers, learner.head.distribution, self._judge.layers, self.optimizer.record,
                learner.groups["q_net"].flat, learner.targets["q_net"].flat, *self._variant, drawn, batches,
                np.empty(shape, np.float32),
            )  # fmt: skip
        return self._q_learning
