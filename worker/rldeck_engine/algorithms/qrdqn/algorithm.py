"""Quantile regression DQN: Dabney et al. (2018), Algorithm 1. The numbers are its equations.

It explores and follows its target as DQN does, by the mean of each action's quantiles.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rldeck.spec.algorithms.qrdqn import QRDQNHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.dqn.algorithm import DQN
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.nets.deferred import functional, torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.algorithms.qrdqn.networks import QuantileNetworks


class QRDQN(DQN):
    """`values` and `targets` have a row for each transition, and a column for each quantile."""

    hyperparams: QRDQNHyperparams
    networks: QuantileNetworks

    def update(self, batch: Transitions[Tensor]) -> Stats:
        with torch.no_grad():
            # The distributional Bellman target: each quantile of what follows, discounted, plus the reward.
            targets = batch.rewards.unsqueeze(1) + batch.discounts.unsqueeze(1) * self.next_values(batch)
        values = _of_actions(self.networks.q_net.quantiles(batch.observations), batch.actions)
        losses = self.td_losses(values, targets).sum(1)
        loss = (losses if batch.weights is None else batch.weights * losses).mean()
        self.optimizer.minimize(loss, self.learning_rate)
        if batch.weights is not None:  # a distribution has no one error, so its loss is its priority
            self.collector.reprioritize(losses.numpy(force=True))
        return {"loss": loss}

    def next_values(self, batch: Transitions[Tensor]) -> Tensor:
        """The quantiles of the next action whose mean is highest."""
        online = self.networks.q_net
        judge = self.networks.q_net_target if self.hyperparams.target_network else online
        quantiles = judge.quantiles(batch.next_observations)
        double = self.hyperparams.double_q and judge is not online
        means = online(batch.next_observations) if double else quantiles.mean(1)
        return _of_actions(quantiles, self.best_next_actions(means, batch))

    def td_losses(self, values: Tensor, targets: Tensor) -> Tensor:
        """The quantile Huber loss (10) of each of `values`, as its mean against all of its row's targets."""
        count = values.shape[1]
        # Quantiles at the middles of equal slices are the nearest in Wasserstein distance (Lemma 2).
        levels = (torch.arange(count, device=values.device).unsqueeze(1) + 0.5) / count
        values, targets = torch.broadcast_tensors(values.unsqueeze(2), targets.unsqueeze(1))
        # Weighted by the side that it errs on, the loss is least where a share `level` of them lies below.
        weights = torch.where(targets < values, 1 - levels, levels)
        # Huber's loss (9) is smooth at zero, where the plain quantile loss would keep its full slope.
        return (weights * functional.huber_loss(values, targets, reduction="none")).mean(2)


def _of_actions(quantiles: Tensor, actions: Tensor) -> Tensor:
    return quantiles.take_along_dim(actions.view(-1, 1, 1), dim=2).squeeze(2)
