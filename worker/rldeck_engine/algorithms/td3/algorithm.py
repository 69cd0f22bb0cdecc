"""Twin delayed deep deterministic policy gradient: Fujimoto et al. (2018), Algorithm 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rldeck.spec.algorithms.td3 import TD3Hyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.off_policy import ContinuousAlgorithm
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.nets.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch import DeterministicActorCritics


class TD3(ContinuousAlgorithm):
    hyperparams: TD3Hyperparams
    networks: DeterministicActorCritics

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.actor_optimizer = self.add_optimizer("actor", "actor")
        self.critic_optimizer = self.add_optimizer("critic", "critic")
        self.actor_target, self.critic_target = self.add_target("actor"), self.add_target("critic")

    def update(self, batch: Transitions[Tensor]) -> Stats:
        hyperparams = self.hyperparams
        # Similar actions should have similar values, so the target's action is blurred a little.
        noise = self.rng.standard_normal(batch.actions.shape, np.float32) * hyperparams.target_policy_noise
        smoothing = noise.clip(-hyperparams.target_noise_clip, hyperparams.target_noise_clip)
        stats = {"critic_loss": self.differentiate_critics(batch, smoothing)}
        self.critic_optimizer.step(self.learning_rate)

        # The actor waits for the critics' errors to shrink, and the targets wait with it.
        if (self.n_updates + 1) % hyperparams.policy_delay == 0:
            stats["actor_loss"] = self.differentiate_actor(batch)
            self.actor_optimizer.step(self.learning_rate)
            self.critic_target.update(hyperparams.tau)
            self.actor_target.update(hyperparams.tau)
        return stats

    def differentiate_critics(self, batch: Transitions[Tensor], smoothing: Floats) -> Tensor:
        networks = self.networks
        with torch.no_grad():
            next_actions = (networks.actor_target(batch.next_observations) + self.tensor(smoothing)).clamp(
                -1, 1
            )
            # The actor seeks out whatever a critic overrates, so the target trusts the lowest of them.
            next_values = networks.critic_target(batch.next_observations, next_actions).amin(0)
            targets = torch.addcmul(batch.rewards, batch.discounts, next_values)
        loss = self.critic_loss(networks.critic(batch.observations, batch.actions), targets)
        self.critic_optimizer.backward(loss)
        return loss

    def differentiate_actor(self, batch: Transitions[Tensor]) -> Tensor:
        actions = self.networks.actor(batch.observations)
        loss = self.actor_loss(self.networks.critic.judge(batch.observations, actions, count=1))
        self.actor_optimizer.backward(loss)
        return loss

    def critic_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The sum of each critic's mean squared error. `values` has a row for each critic."""
        return (values - targets).square().sum() / len(targets)

    def actor_loss(self, values: Tensor) -> Tensor:
        """The deterministic policy gradient: the actor climbs the first critic's value of its actions."""
        return -values.mean()
