"""Advantage actor-critic: Mnih et al. (2016), Algorithm S3, with its environments stepped together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rldeck.spec.algorithms.a2c import A2CHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.on_policy import ActorCriticAlgorithm
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.deferred import functional

if TYPE_CHECKING:
    from torch import Tensor


class A2C(ActorCriticAlgorithm):
    hyperparams: A2CHyperparams

    def update(self, rollout: Rollout) -> Stats:
        """The policy has run for `n_steps` in each environment, and takes one gradient step on it all."""
        # With a `gae_lambda` of 1 these are the paper's: the n-step return less the critic's value.
        samples, explained = rollout.estimate_advantages(self.hyperparams.gamma, self.hyperparams.gae_lambda)
        stats = self.differentiate(self.learner.load_samples(samples))
        self.optimizer.step(self.learning_rate)
        stats["explained_variance"] = explained
        return stats

    def differentiate(self, samples: Samples[Tensor]) -> Stats:
        """The gradient of the loss."""
        batch = self.torch_learner.select(samples)
        distribution, values = self.assess(batch)
        log_probs = distribution.log_prob(batch.actions)

        # Make the actions that turned out well more likely.
        policy_loss = self.policy_loss(log_probs, self.normalized(batch.advantages))
        # Teach the critic the returns, which makes the next advantages less noisy.
        value_loss = self.value_loss(values, batch.returns)
        # Keep the policy from settling on one action before it has explored.
        entropy_loss = self.entropy_loss(distribution, log_probs)
        self.optimizer.backward(self._weighted_sum(policy_loss, value_loss, entropy_loss))
        return {"policy_loss": policy_loss, "value_loss": value_loss, "entropy_loss": entropy_loss}

    def policy_loss(self, log_probs: Tensor, advantages: Tensor) -> Tensor:
        """Its gradient is the policy gradient, with the critic for a baseline."""
        return -(advantages * log_probs).mean()

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        """The squared error of the critic."""
        return functional.mse_loss(values, returns)
