"""A2C's loss on the kernels. Its rollouts are so short that a leap goes through their updates too."""

import math
from typing import Any, NamedTuple

from rldeck_engine.algorithms.a2c.algorithm import A2C
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.arrays import Array, Floats, Indices
from rldeck_engine.buffers.rollout import generalized_advantages
from rldeck_engine.collect.compiled.caching import loop
from rldeck_engine.collect.compiled.rollouts import Filling, fill
from rldeck_engine.collect.compiled.stepping import NOT_FINITE, Batch, copy_row, must_return
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.mlp import infer
from rldeck_engine.kernels.optimizers import descend
from rldeck_engine.kernels.policy_gradient import LossArguments, differentiate_loss
from rldeck_engine.kernels.records import Boxed
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic

_STATS = ("policy_loss", "value_loss", "entropy_loss", "explained_variance")


class _Estimation(NamedTuple):
    """What `generalized_advantages` takes. A column is the array before it, as the critic writes it."""

    values: Floats
    value_column: Floats
    idle: Array
    last_values: Floats
    last_column: Floats
    gamma: float
    gae_lambda: float
    advantages: Floats
    returns: Floats


class FusedA2C(A2C):
    is_warmed_up = False  # PPO's warm-up covers all but its loop, for which a first start need not wait
    learner: FusedActorCritic
    optimizer: Any

    def _collection(self) -> dict[str, Any]:
        """The loss needs no log-probabilities of the collecting policy."""
        options = super()._collection()
        return options | {"critic": options["critic"]._replace(gives_log_probs=False)}

    def differentiate(self, samples: Samples[Any]) -> Stats:
        learner, count = self.learner, len(samples.returns)
        loss = learner.loss_on(samples, count)
        _, policy, value, entropy, _, _ = differentiate_loss(*loss, learner.all_rows(count))
        return {"policy_loss": policy, "value_loss": value, "entropy_loss": entropy}

    def leap(self, rounds: int, each_episode: bool) -> int:
        hyperparams, rollout, n_envs = self.hyperparams, self.collector.rollout, self.env.n_envs
        samples, steps, schedule = rollout.samples, self.budget.steps, hyperparams.learning_rate
        count, shape, last_values = len(samples.returns), rollout.rewards.shape, rollout.last_values
        due = range(steps + count - rollout.position * n_envs, steps + rounds * n_envs + 1, count)
        learning_rates = self.budget.foresee(schedule.at, due, schedule.kind == "constant")
        estimation = _Estimation(
            rollout.values, samples.values[:, None], rollout.idle, last_values, last_values[:, None],
            float(hyperparams.gamma), float(hyperparams.gae_lambda),
            samples.advantages.reshape(shape), samples.returns.reshape(shape),
        )  # fmt: skip
        rounds, (updates, stats) = self.collector.leap(
            rounds, each_episode, _collect_and_learn, estimation, self.learner.loss_on(samples, count),
            self.learner.all_rows(count), self.optimizer.record, learning_rates,
        )  # fmt: skip
        if updates:
            self.learning_rate = self._metrics["learning_rate"] = float(learning_rates[updates - 1])
            self.record(dict(zip(_STATS, stats, strict=True)))
            self.n_updates += updates
        return rounds


@loop
def _collect_and_learn(
    batch: Batch, rollout: Filling, position: int, drawn: int, rounds: int, each_episode: bool,
    gae: _Estimation, loss: LossArguments, rows: Indices, optimizer: Boxed, learning_rates: Array,
) -> tuple[int, int, int, int, tuple[float, float, float, float]]:  # fmt: skip
    """`fill`, with `A2C.update` on each full rollout. Also returns their number, and the last `_STATS`."""
    n_steps, taken, outcome, updates = len(rollout.rewards), 0, RUNNING, 0
    policy = value = entropy = explained = 0.0
    while (
        taken < rounds and math.isfinite(policy + value + entropy) and not must_return(outcome, each_episode)
    ):
        wanted = min(rounds - taken, n_steps - position)
        filled, outcome, drawn = fill(batch, rollout, position, drawn, wanted, each_episode)
        taken += filled
        if position + filled < n_steps or outcome >= NOT_FINITE:
            break
        infer(rollout.critic, rollout.observations, gae.value_column)
        infer(rollout.critic, batch.now.inputs, gae.last_column)
        explained = generalized_advantages(
            rollout.rewards, gae.values, rollout.ended, gae.idle, gae.last_values, gae.gamma, gae.gae_lambda,
            gae.advantages, gae.returns,
        )  # fmt: skip
        for row in rows:  # the loss takes discrete actions as floats
            copy_row(loss[5], row, rollout.choices, row)
        _, policy, value, entropy, _, _ = differentiate_loss(*loss, rows)
        descend(optimizer, learning_rates[updates])
        position, updates = 0, updates + 1
    return taken, outcome, drawn, updates, (policy, value, entropy, explained)
