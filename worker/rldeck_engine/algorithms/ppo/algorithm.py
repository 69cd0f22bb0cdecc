"""Proximal policy optimisation: Schulman et al. (2017), Algorithm 1. The numbers are its equations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck_engine.algorithms.base import Stats, mean_stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.on_policy import ActorCriticAlgorithm
from rldeck_engine.arrays import Array, Indices
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.deferred import functional, torch

if TYPE_CHECKING:
    from torch import Tensor

KL_TOLERANCE = 1.5
"""An update ends once the policy has moved this many times further than `target_kl`."""


class PPO(ActorCriticAlgorithm):
    hyperparams: PPOHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.rng = self.generator("minibatches")

    def update(self, rollout: Rollout) -> Stats:
        """The old policy has run for `n_steps` in each environment."""
        hyperparams = self.hyperparams
        # How much better each action turned out than the critic expected (11, 12).
        samples, explained = rollout.estimate_advantages(hyperparams.gamma, hyperparams.gae_lambda)
        return self.optimize(samples, self.orders(len(samples.returns))) | {"explained_variance": explained}

    def orders(self, n_samples: int) -> Indices:
        """Each epoch goes through the samples in an order of its own."""
        orders = np.tile(np.arange(n_samples), (self.hyperparams.n_epochs, 1))
        return self.rng.permuted(orders, axis=1, out=orders)

    def optimize(self, samples: Samples[Array], orders: Indices) -> Stats:
        """One epoch for each order, unless the policy moves too far."""
        loaded, steps = self.learner.load_samples(samples), []
        for order in self.learner.load(orders):
            self.n_updates += 1
            epoch = self.epoch(loaded, order)
            steps += epoch
            if self.moved_too_far(epoch[-1]):
                break
        return self.summary(steps, epoch)

    def epoch(self, samples: Samples[Tensor], order: Tensor) -> list[Stats]:
        """A gradient step for each minibatch."""
        size, steps = self.hyperparams.batch_size, []
        for start in range(0, len(order), size):
            steps.append(self.differentiate(samples, order[start : start + size]))
            if self.moved_too_far(steps[-1]):
                break
            self.optimizer.step(self.learning_rate)
        return steps

    def moved_too_far(self, stats: Stats) -> bool:
        """Clipping removes the reward for moving far, but does not forbid it. `target_kl` does."""
        target_kl = self.hyperparams.target_kl
        return target_kl is not None and float(stats["approx_kl"]) > KL_TOLERANCE * target_kl

    def differentiate(self, samples: Samples[Tensor], rows: Tensor) -> Stats:
        """The gradient of the loss on one minibatch (9)."""
        batch = self.torch_learner.select(samples, rows)
        distribution, values = self.assess(batch, rows)
        log_probs = distribution.log_prob(batch.actions)
        # How much likelier each action is now than when it was taken.
        log_ratio = log_probs - batch.log_probs
        ratio = log_ratio.exp()

        # Make the actions that turned out well more likely.
        policy_loss = self.policy_loss(ratio, self.normalized(batch.advantages))
        # Teach the critic the returns, which makes the next advantages less noisy.
        value_loss = self.value_loss(self.clipped_values(values, batch.values), batch.returns)
        # Keep the policy from settling on one action before it has explored.
        entropy_loss = self.entropy_loss(distribution, log_probs)
        loss = self._weighted_sum(policy_loss, value_loss, entropy_loss)
        self.optimizer.backward(loss)

        with torch.no_grad():
            change = ratio - 1
            return {
                "loss": loss.detach(),
                "policy_gradient_loss": policy_loss.detach(),
                "value_loss": value_loss.detach(),
                "entropy_loss": entropy_loss.detach(),
                "clip_fraction": change.abs().gt_(self.scheduled(self.hyperparams.clip_range)).mean(),
                # An estimate of KL(old, new) that has no bias, and is never negative.
                "approx_kl": change.sub_(log_ratio).mean(),
            }

    def policy_loss(self, ratio: Tensor, advantages: Tensor) -> Tensor:
        """The clipped surrogate (7): past 1 ± epsilon a ratio earns nothing, but a mistake costs in full."""
        epsilon = self.scheduled(self.hyperparams.clip_range)
        return -torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - epsilon, 1 + epsilon)).mean()

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        """The squared error of the critic."""
        return functional.mse_loss(values, returns)

    def clipped_values(self, values: Tensor, old_values: Tensor) -> Tensor:
        """Not in the paper: with `clip_range_vf`, a value too earns nothing by moving far."""
        if self.hyperparams.clip_range_vf is None:
            return values
        limit = self.scheduled(self.hyperparams.clip_range_vf)
        return old_values + (values - old_values).clamp(-limit, limit)

    def summary(self, steps: list[Stats], last_epoch: list[Stats]) -> Stats:
        """As SB3 logs them: means, but the last epoch's divergence and the last minibatch's loss."""
        latest = mean_stats([{"approx_kl": stats["approx_kl"]} for stats in last_epoch])
        return mean_stats(steps) | latest | {"loss": steps[-1]["loss"]} | self.clip_ranges()

    def clip_ranges(self) -> dict[str, float]:
        """Where the schedules that are in use stand."""
        schedules = {
            "clip_range": self.hyperparams.clip_range,
            "clip_range_vf": self.hyperparams.clip_range_vf,
        }
        return {name: self.scheduled(schedule) for name, schedule in schedules.items() if schedule}
