"""Soft actor-critic with a learned temperature: Haarnoja et al. (2018), "Soft Actor-Critic Algorithms and
Applications", Algorithm 1. It can explore with gSDE (Raffin et al., 2021).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rldeck.spec.algorithms.sac import SACHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.off_policy import ContinuousAlgorithm
from rldeck_engine.arrays import Floats
from rldeck_engine.collect.acting import sampling_draws, sde_features
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.nets.deferred import torch
from rldeck_engine.nets.learner import OptimizerSettings

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch import SoftActorCritics


class SAC(ContinuousAlgorithm):
    hyperparams: SACHyperparams
    networks: SoftActorCritics
    has_target: ClassVar[bool] = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams, architecture = self.hyperparams, self.architecture
        self.actor_optimizer = self.add_optimizer("actor", "actor")
        self.critic_optimizer = self.add_optimizer("critic", "critic")
        if self.has_target:
            self.critic_target = self.add_target("critic")
        if hyperparams.learns_ent_coef:
            adam = OptimizerSettings()  # whatever trains the networks
            self.ent_coef_optimizer = self.add_optimizer("ent_coef", "log_ent_coef", settings=adam)
        target = hyperparams.target_entropy
        self.target_entropy = -float(architecture.action_dim) if target == "auto" else target
        self.noise = sampling_draws(self.learner, architecture, self.env.n_envs, self.generator("actions"))
        self.sde_features = sde_features(self.learner) if architecture.use_sde else 0

    def act(self, warming_up: bool) -> Floats:
        """The policy explores by sampling. gSDE keeps its noise until an update, or for `sde_sample_freq`."""
        use_sde, every = self.architecture.use_sde, self.hyperparams.sde_sample_freq
        rounds = self.collector.rounds
        is_due = not use_sde or rounds == 0 or (every > 0 and rounds % every == 0)
        noise = self.noise.next() if is_due else self.noise.last()
        if warming_up and not (use_sde and self.hyperparams.use_sde_at_warmup):
            return super().act(warming_up)
        return self.learner.act(self.collector.observations, noise)

    def update(self, batch: Transitions[Tensor]) -> Stats:
        # Actions are functions of noise that is drawn first, so that gradients flow through them.
        if self.sde_features:  # one matrix for the whole minibatch
            shape = (self.sde_features, batch.actions.shape[1])
            noise = next_noise = self.rng.standard_normal(shape, np.float32)
        else:
            noise, next_noise = self.rng.standard_normal((2, *batch.actions.shape), np.float32)
        stats = self.improve(batch, noise, next_noise)
        if self.has_target and self.gradient_step % self.hyperparams.target_update_interval == 0:
            self.critic_target.update(self.hyperparams.tau)
        return stats

    def improve(self, batch: Transitions[Tensor], noise: Floats, next_noise: Floats) -> Stats:
        """A step each for the critics, the actor and the temperature."""
        actor, critic, ent_coef = self.networks.actor, self.networks.critic, self.temperature()
        actions, log_probs = actor(batch.observations).sample_with_log_prob(self.tensor(noise))

        # The critics learn the soft value: the return, and the entropy that the policy will enjoy on the way.
        with torch.no_grad():
            next_policy = actor(batch.next_observations)
            next_actions, next_log_probs = next_policy.sample_with_log_prob(self.tensor(next_noise))
            next_values = self.cautious(self.networks.critic_target(batch.next_observations, next_actions))
            targets = torch.addcmul(batch.rewards, batch.discounts, next_values - ent_coef * next_log_probs)
        critic_loss = self.critic_loss(critic(batch.observations, batch.actions), targets)
        self.critic_optimizer.minimize(critic_loss, self.learning_rate)

        # The actor moves towards high values, and is paid for staying random.
        values = critic.judge(batch.observations, actions, critic.count)
        actor_loss = self.actor_loss(values, ent_coef * log_probs)
        self.actor_optimizer.minimize(actor_loss, self.learning_rate)

        stats: Stats = {"critic_loss": critic_loss, "actor_loss": actor_loss, "ent_coef": ent_coef}
        return stats | self.adjust_temperature(log_probs)

    def temperature(self) -> Tensor | float:
        """What a unit of entropy is paid."""
        learned = self.networks.log_ent_coef
        return self.hyperparams.initial_ent_coef if learned is None else learned.detach().exp()

    def adjust_temperature(self, log_probs: Tensor) -> Stats:
        """That pay rises while the entropy is below its target, and falls while it is above."""
        if self.networks.log_ent_coef is None:
            return {}
        shortfall = log_probs.detach().mean() + self.target_entropy
        loss = -self.networks.log_ent_coef[0] * shortfall
        self.ent_coef_optimizer.minimize(loss, self.learning_rate)
        return {"ent_coef_loss": loss}

    def cautious(self, values: Tensor) -> Tensor:
        """The actor seeks out whatever a critic overrates, so the target trusts the lowest of them."""
        return values.amin(0)

    def critic_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """Half the sum of each critic's mean squared error. `values` has a row for each critic."""
        return 0.5 * ((values - targets).square().sum() / len(targets))

    def actor_loss(self, values: Tensor, entropy_costs: Tensor) -> Tensor:
        """Up to a constant, the policy's KL divergence from the softmax of the lowest critic's values."""
        return (entropy_costs - values.min(0).values).mean()
