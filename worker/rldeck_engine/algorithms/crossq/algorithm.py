"""CrossQ: Bhatt et al. (2024), section 3. SAC with no target networks, with batch renormalisation, and with
wider critics.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rldeck.spec.algorithms.crossq import CrossQHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.sac.algorithm import SAC
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.nets.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.algorithms.crossq.networks import CrossQNetworks
    from rldeck_engine.nets.torch import Inputs


class CrossQ(SAC):
    """The networks normalise by their running statistics, except within `on_batch_statistics`."""

    hyperparams: CrossQHyperparams
    networks: CrossQNetworks  # type: ignore[assignment]
    has_target = False

    def improve(self, batch: Transitions[Tensor], noise: Floats, next_noise: Floats) -> Stats:
        actor, critic, ent_coef = self.networks.actor, self.networks.critic, self.temperature()
        with torch.no_grad():
            next_policy = actor(batch.next_observations)
            next_actions, next_log_probs = next_policy.sample_with_log_prob(self.tensor(next_noise))

        # The buffer's actions and the policy's are distributed differently. In one batch they are normalised
        # alike, and that is what keeps the values stable without a target network.
        observations = _joined(batch.observations, batch.next_observations)
        with self.networks.on_batch_statistics(critic):
            values, next_values = critic(observations, torch.cat([batch.actions, next_actions])).chunk(
                2, dim=1
            )
        # The critics learn the soft value, as SAC's do. The target is their own, so it must pass no gradient.
        soft_values = self.cautious(next_values.detach()) - ent_coef * next_log_probs
        critic_loss = self.critic_loss(values, torch.addcmul(batch.rewards, batch.discounts, soft_values))
        self.critic_optimizer.minimize(critic_loss, self.learning_rate)

        stats: Stats = {"critic_loss": critic_loss, "ent_coef": ent_coef}
        # The actor waits for the critics' errors to shrink.
        if (self.n_updates + 1) % self.hyperparams.policy_delay:
            return stats
        with self.networks.on_batch_statistics(actor):
            actions, log_probs = actor(batch.observations).sample_with_log_prob(self.tensor(noise))
        # It moves towards high values, and is paid for staying random.
        actor_loss = self.actor_loss(critic.judge(batch.observations, actions), ent_coef * log_probs)
        self.actor_optimizer.minimize(actor_loss, self.learning_rate)
        return stats | {"actor_loss": actor_loss} | self.adjust_temperature(log_probs)


def _joined(first: Inputs, second: Inputs) -> Inputs:
    if isinstance(first, dict):
        assert isinstance(second, dict)
        return {key: torch.cat([part, second[key]]) for key, part in first.items()}
    assert not isinstance(second, dict)
    return torch.cat([first, second])
