"""What the fused forms of the off-policy algorithms share: their leaps, with the updates inside them."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.off_policy import ContinuousAlgorithm, OffPolicyAlgorithm
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.collect.compiled.continuous import Exploring, Learning, explore_and_improve
from rldeck_engine.collect.compiled.replay import minibatches_like, normal_source, ring_of, uniform_source
from rldeck_engine.collect.compiled.stepping import Batch
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.kernels import records
from rldeck_engine.kernels.jit import code_of
from rldeck_engine.kernels.updates import MOST_STATISTICS, STEP_ARGUMENTS, GradientStep, Update, take_steps
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.parameters import address

# In weights times samples. The stepper's reach alone would not do: it grows while warming up, with no update.
_WORK_PER_LEAP = 1 << 27
_NO_DRAWS = np.empty((0, 0, 0), np.float32)


class LeapPlan(NamedTuple):
    rounds: int
    warming_up: bool
    gradient_steps: int
    """In each update inside the leap."""
    learning_rates: Array
    """One for each such update. The next that is due ends the leap."""


class FusedOffPolicy(OffPolicyAlgorithm):
    unsaved = ["_ring", "_n_weights"]
    learner: Any

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        columns = self.buffer.columns()
        self._ring = columns and ring_of(columns)
        self._n_weights = sum(weights.flat.size for weights in self.learner.groups.values())

    def plan_leap(self, rounds: int) -> LeapPlan | None:
        """A leap either warms up or learns. None where it cannot take a step."""
        hyperparams, n_envs, steps = self.hyperparams, self.env.n_envs, self.budget.steps
        warming_up, period = steps < hyperparams.learning_starts, hyperparams.train_freq.n
        if warming_up:
            rounds = min(rounds, (hyperparams.learning_starts - steps) // n_envs)
        if not (rounds and self._ring and self.buffer.in_step):
            return None

        # Updates that are long, or whose returns span several steps, are left to `_update_if_due`.
        count = hyperparams.gradient_steps if hyperparams.gradient_steps >= 0 else period * n_envs
        inside = 0 < count <= self._steps_per_call and hyperparams.n_steps == 1 and not self._counts_episodes
        most = _WORK_PER_LEAP // (self._n_weights * count * hyperparams.batch_size) if inside else 0
        first = steps + (period - self.collector.rounds) * n_envs
        due = range(first, steps + rounds * n_envs + 1, period * n_envs)[: 0 if warming_up else most]
        schedule = hyperparams.learning_rate
        learning_rates = self.budget.foresee(schedule.at, due, schedule.kind == "constant")
        return LeapPlan(rounds, warming_up, count if inside else 1, learning_rates)

    def end_leap(self, plan: LeapPlan, updates: int, stats: Stats) -> None:
        """Take note of the leap's updates, and make the one at which it stopped."""
        if updates:
            self.n_updates += updates * plan.gradient_steps
            self.gradient_step = plan.gradient_steps
            self.learning_rate = self._metrics["learning_rate"] = float(plan.learning_rates[updates - 1])
            self.record(stats)
        self._update_if_due()


class FusedContinuous(FusedOffPolicy, ContinuousAlgorithm):
    """For an actor and critics whose whole gradient step is one kernel."""

    unsaved = ["_rows", "_record", "_scratch", "_update", "_learning"]
    actor_optimizer: Any
    critic_optimizer: Any

    is_warmed_up = False  # it would keep every first start waiting for a third longer

    step_kernel: GradientStep
    statistics: ClassVar[tuple[str, ...]]
    """The names of what it reports, in its order."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._rows = 0
        self._learning: Learning | None = None

    @abstractmethod
    def describe(self, rows: int) -> records.Boxed:
        """The record that `step_kernel` works on, for batches of `rows`."""

    @abstractmethod
    def noise_shape(self, rows: int) -> tuple[int, ...]:
        """Of the normal numbers that a gradient step draws."""

    def acting_noise(self) -> tuple[Draws | None, int]:
        """What the policy samples with, and for how many rounds it keeps a draw."""
        return None, 1

    def warms_up_at_random(self) -> bool:
        return True

    def shared_fields(self, rows: int) -> dict[str, Any]:
        """Those that every such record has."""
        actor = self.learner.actor
        actor.reserve(rows)
        self._scratch = np.zeros((2, rows, self.architecture.action_dim), np.float32)
        actions, gradients = map(address, self._scratch)
        layers = {"layers": address(actor.layers), "depth": len(actor.layers)}
        return {
            "actor": records.make_record(
                records.ACTOR, actions=actions, action_gradients=gradients, **layers
            ),
            "critics": self.learner.critics.describe(rows),
            "actor_optimizer": address(self.actor_optimizer.record),
            "critic_optimizer": address(self.critic_optimizer.record),
            "tau": self.hyperparams.tau,
        }

    def learn(self, batches: Any) -> Stats:
        count, rows = batches.rewards.shape
        noise = self.rng.standard_normal((count, *self.noise_shape(rows)), np.float32).reshape(count, -1)
        given = take_steps(
            self._update_for(rows), tuple(batches[:5]), noise, float(self.learning_rate), self.n_updates,
            self.gradient_step,
        )  # fmt: skip
        self.n_updates += count
        self.gradient_step += count
        return self._means(given)

    def leap(self, rounds: int, each_episode: bool) -> int:
        collector, buffer, noise, head = self.collector, self.buffer, self.action_noise, self.learner.head
        assert collector.stepper is not None
        at_random = self.budget.steps < self.hyperparams.learning_starts and self.warms_up_at_random()
        uniform, noise_draws = self.warm_up if at_random else None, noise.draws if noise else None
        each_round = [draws for draws in (uniform, noise_draws) if draws]
        plan = self.plan_leap(min([rounds, *(len(_unused(draws)) for draws in each_round)]))
        if plan is None:
            return 0

        sampling, period = self.acting_noise()
        exploring = Exploring(
            head.layers, head.distribution,
            sampling.block.reshape(*sampling.block.shape[:2], -1) if sampling else _NO_DRAWS, period,
            _unused(uniform), _unused(noise_draws),
            *((noise.values, noise.persistence, noise.scale) if noise else (NOTHING, 0.0, 0.0)),
        )  # fmt: skip
        counts = (buffer.rows_added, sampling.taken if sampling else 0, collector.rounds, collector.episodes)
        leap = collector.stepper.leap(
            explore_and_improve, self._ring, exploring, self._room_for(plan, collector.stepper.batch),
            plan.rounds, not plan.warming_up, plan.learning_rates, counts, self.n_updates, each_episode,
        )  # fmt: skip
        (buffer.rows_added, drawn, collector.rounds, collector.episodes), updates, given = leap.results
        if sampling:
            sampling.taken = drawn
        for draws in each_round:
            draws.taken += leap.rounds
        collector.count(leap)
        self.end_leap(plan, updates, self._means(given))
        return leap.rounds

    def _means(self, given: int) -> Stats:
        return dict(zip(self.statistics[:given], self._update.means.tolist(), strict=False))

    def _update_for(self, rows: int) -> Update:
        if rows != self._rows:
            self._rows, self._record, self._learning = rows, self.describe(rows), None
            code = code_of(self.step_kernel, STEP_ARGUMENTS)
            self._update: Update = Update(code, address(self._record), *np.zeros((3, MOST_STATISTICS)))
        return self._update

    def _room_for(self, plan: LeapPlan, batch: Batch) -> Learning:
        shape = count, rows = plan.gradient_steps, self.hyperparams.batch_size
        update = self._update_for(rows)
        if self._learning is None or len(self._learning.noise) != count:
            drawn = minibatches_like(batch, count * rows)
            batches = (
                drawn.before.inputs.reshape(*shape, -1),
                drawn.controls.reshape(*shape, -1),
                drawn.rewards.reshape(shape),
                drawn.after.inputs.reshape(*shape, -1),
                drawn.discounts.reshape(shape),
            )
            noise = np.zeros((count, *self.noise_shape(rows)), np.float32).reshape(count, -1)
            self._learning = Learning(
                update, drawn, batches, noise, uniform_source(self.rng), normal_source(self.rng),
                self.hyperparams.train_freq.n, self._counts_episodes,
            )  # fmt: skip
        return self._learning


def _unused(draws: Draws | None) -> Floats:
    return draws.block[draws.taken :] if draws else _NO_DRAWS
