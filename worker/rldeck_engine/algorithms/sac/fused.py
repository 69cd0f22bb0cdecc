"""SAC's whole gradient step as one kernel. It also serves critics of quantiles."""

import sys
from typing import Any

import numpy as np

from rldeck_engine.algorithms.fused_off_policy import FusedContinuous
from rldeck_engine.algorithms.sac.algorithm import SAC
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.kernels import records
from rldeck_engine.kernels.critics import (
    evaluate,
    judge,
    quantile_errors,
    set_targets,
    squared_errors,
    weight_gradients,
)
from rldeck_engine.kernels.jit import kernel, variable
from rldeck_engine.kernels.mlp import backward, forward, layers_at, load_rows
from rldeck_engine.kernels.optimizers import descend, follow, optimizer_at
from rldeck_engine.kernels.records import ADDRESS, STATE_DEPENDENT
from rldeck_engine.kernels.simd import array_at, arrays_of, floats
from rldeck_engine.kernels.soft_policy import differentiate, squash
from rldeck_engine.nets.fused.parameters import address
from rldeck_engine.nets.fused.soft_actor import FusedSoftActor

_SAC = np.dtype(
    [
        ("actor", records.ACTOR),
        ("sample", records.SOFT_SAMPLE),
        ("critics", records.CRITICS),
        ("log_probs", ADDRESS),  # scratch, (rows,)
        ("actor_optimizer", ADDRESS),
        ("critic_optimizer", ADDRESS),
        ("ent_coef_optimizer", ADDRESS),  # 0 where the coefficient is fixed
        ("ent_coef", np.float64),
        ("target_entropy", np.float64),
        ("tau", np.float64),
        ("target_update_interval", np.int64),
        ("n_kept", np.int64),
        ("has_quantiles", np.bool_),
    ],
    align=True,
)
_sac_at = arrays_of(_SAC)


@kernel
def improve(
    record: int, observations: Floats, actions: Floats, rewards: Floats, next_observations: Floats,
    discounts: Floats, noise: Floats, learning_rate: float, n_updates: int, gradient_step: int, totals: Array,
) -> int:  # fmt: skip
    """`SAC.update`, which says what each part is for."""
    sac, rows = _sac_at(record, 1)[0], len(rewards)
    actor, critics = layers_at(sac.actor.layers, sac.actor.depth), sac.critics
    head, log_probs = actor[len(actor) - 1], array_at(sac.log_probs, rows)
    chosen = array_at(sac.actor.actions, actions.shape)
    gradients = array_at(sac.actor.action_gradients, actions.shape)
    ent_coef = sac.ent_coef
    if sac.ent_coef_optimizer:
        ent_coef = np.exp(floats(optimizer_at(sac.ent_coef_optimizer, 1)[0].weights)[0])

    forward(actor, load_rows(actor, next_observations, variable(0)))
    next_noise = noise[0 if sac.sample.distribution.kind == STATE_DEPENDENT else len(noise) // 2 :]
    squash(head, sac.sample, next_noise, chosen, log_probs)
    evaluate(critics, critics.target_layers, critics.count, next_observations, chosen)
    soft_rewards = log_probs
    for row in range(rows):
        soft_rewards[row] = rewards[row] - discounts[row] * ent_coef * log_probs[row]
    set_targets(critics, sac.n_kept, soft_rewards, discounts)
    evaluate(critics, critics.layers, critics.count, observations, actions)
    totals[0] += quantile_errors(critics, sac.n_kept) if sac.has_quantiles else squared_errors(critics, 0.5)
    weight_gradients(critics)
    descend(optimizer_at(sac.critic_optimizer, 1), learning_rate)

    forward(actor, load_rows(actor, observations, variable(0)))
    squash(head, sac.sample, noise, chosen, log_probs)
    log_prob = 0.0
    for row in range(rows):
        log_prob += log_probs[row] / rows
    evaluate(critics, critics.layers, critics.count, observations, chosen)
    totals[1] += ent_coef * log_prob - judge(critics, critics.count, sac.has_quantiles, gradients)
    differentiate(head, sac.sample, chosen, gradients, np.float32(ent_coef / rows))
    backward(actor, rows, variable(False))
    descend(optimizer_at(sac.actor_optimizer, 1), learning_rate)

    if gradient_step % sac.target_update_interval == 0:
        follow(critics.target_weights, optimizer_at(sac.critic_optimizer, 1), sac.tau)
    totals[2] += ent_coef
    if not sac.ent_coef_optimizer:
        return 3
    temperature = optimizer_at(sac.ent_coef_optimizer, 1)
    floats(temperature[0].gradients)[0] = excess_entropy = -(log_prob + sac.target_entropy)
    totals[3] += floats(temperature[0].weights)[0] * excess_entropy
    descend(temperature, learning_rate)
    return 4


class FusedSAC(FusedContinuous, SAC):
    unsaved = ["_log_probs"]
    learner: FusedSoftActor
    ent_coef_optimizer: Any

    step_kernel = staticmethod(improve)
    statistics = ("critic_loss", "actor_loss", "ent_coef", "ent_coef_loss")

    def describe(self, rows: int) -> records.Boxed:
        hyperparams, self._log_probs = self.hyperparams, np.zeros(rows, np.float32)
        return records.make_record(
            _SAC,
            sample=self.learner.describe_sample(rows),
            log_probs=address(self._log_probs),
            ent_coef_optimizer=address(self.ent_coef_optimizer.record) if hyperparams.learns_ent_coef else 0,
            ent_coef=hyperparams.initial_ent_coef,
            target_entropy=self.target_entropy,
            target_update_interval=hyperparams.target_update_interval,
            n_kept=1,
            **self.shared_fields(rows),
        )

    def noise_shape(self, rows: int) -> tuple[int, ...]:
        size = self.architecture.action_dim
        return (self.sde_features, size) if self.sde_features else (2, rows, size)

    def acting_noise(self) -> tuple[Draws | None, int]:
        every = self.hyperparams.sde_sample_freq if self.architecture.use_sde else 1
        return self.noise, every if every > 0 else sys.maxsize

    def warms_up_at_random(self) -> bool:
        return not (self.architecture.use_sde and self.hyperparams.use_sde_at_warmup)
