"""Deep Q-learning: Mnih et al. (2015), Algorithm 1. Without its target network it is their paper of 2013."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from rldeck.spec.algorithms.dqn import DQNHyperparams
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.off_policy import OffPolicyAlgorithm
from rldeck_engine.arrays import Array
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.kernels.stepping import epsilon_greedy
from rldeck_engine.nets.batches import Transitions
from rldeck_engine.nets.deferred import functional, torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.nets.torch import QNetworks


class DQN(OffPolicyAlgorithm):
    hyperparams: DQNHyperparams
    networks: QNetworks

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams, n_envs = self.hyperparams, self.env.n_envs
        largest_norm = hyperparams.max_grad_norm or math.inf
        self.optimizer = self.add_optimizer("policy", "q_net", max_grad_norm=largest_norm)
        self.draws = Draws(self.generator("actions"), "uniform", (n_envs, 2))
        self.actions, self.n_actions = np.zeros(n_envs, np.int64), self.architecture.n_outputs
        self.target, self.target_age = self.add_target("q_net"), 0
        self.target_counts_episodes = hyperparams.target_update_unit == "episode"
        interval = hyperparams.target_update_interval
        self.target_period = interval if self.target_counts_episodes else max(interval // n_envs, 1)

    def explore(self, warming_up: bool) -> Array:
        """A random action with the chance epsilon, and otherwise the one of the highest value."""
        env, draws, greedy, epsilon = self.env, self.draws.next(), self.actions, 1.0
        if not warming_up:
            greedy = self.learner.act(self.collector.encode(env.obs), None, env.masks)
            epsilon = self.exploration_rate
            if env.n_envs == 1 and draws.item(0) >= epsilon:  # most steps, which are spared a kernel's call
                return greedy
        masks = NO_MASKS if env.masks is None else env.masks
        epsilon_greedy(greedy, draws, epsilon, self.n_actions, masks, self.actions)
        return self.actions

    @property
    def exploration_rate(self) -> float:
        return self.epsilon_at(self.budget.progress)

    def epsilon_at(self, progress: float) -> float:
        """Epsilon falls linearly, as the values become worth trusting."""
        hyperparams = self.hyperparams
        if progress >= hyperparams.exploration_fraction:
            return hyperparams.exploration_final_eps
        first, last = hyperparams.exploration_initial_eps, hyperparams.exploration_final_eps
        return first + (last - first) * progress / hyperparams.exploration_fraction

    def update(self, batch: Transitions[Tensor]) -> Stats:
        with torch.no_grad():
            # What the step paid, and the best that can follow it.
            targets = torch.addcmul(batch.rewards, batch.discounts, self.next_values(batch))
        values = self.networks.q_net(batch.observations).gather(1, batch.actions.unsqueeze(1)).squeeze(1)
        losses = self.td_losses(values, targets)
        # Prioritised replay (Schaul et al., 2016) draws large errors more often, and weighs them less for it.
        loss = (losses if batch.weights is None else batch.weights * losses).mean()
        self.optimizer.minimize(loss, self.learning_rate)
        if batch.weights is not None:
            self.collector.reprioritize((values - targets).numpy(force=True))
        return {"loss": loss}

    def next_values(self, batch: Transitions[Tensor]) -> Tensor:
        """A network that stands still values the next state, so that the target does not chase itself."""
        online = self.networks.q_net
        judge = self.networks.q_net_target if self.hyperparams.target_network else online
        values: Tensor = judge(batch.next_observations)
        # The maximum of noisy values is too high, so another network may choose (van Hasselt et al., 2016).
        double = self.hyperparams.double_q and judge is not online
        best = self.best_next_actions(online(batch.next_observations) if double else values, batch)
        return values.gather(1, best.unsqueeze(1)).squeeze(1)

    def best_next_actions(self, values: Tensor, batch: Transitions[Tensor]) -> Tensor:
        """Among the valid ones: the value of an action that is never taken is never corrected."""
        if batch.next_masks is not None:
            values = values.masked_fill(~batch.next_masks, -torch.inf)
        return values.argmax(1)

    def td_losses(self, values: Tensor, targets: Tensor) -> Tensor:
        """One for each transition. Huber's is the paper's clipped error: no one target can pull too hard."""
        measure = functional.smooth_l1_loss if self.hyperparams.loss == "huber" else functional.mse_loss
        return measure(values, targets, reduction="none")

    def after_step(self, ended: bool, active: Array | None) -> None:
        """Every so often the target network catches up."""
        self.target_age += (
            len(self.env.episodes) if self.target_counts_episodes else self.collector.new_rounds
        )
        if self.target_age >= self.target_period:
            self.target_age %= self.target_period
            self.target.update(self.hyperparams.tau)

    def pop_metrics(self) -> dict[str, float]:
        return super().pop_metrics() | {"rollout/exploration_rate": self.exploration_rate}
