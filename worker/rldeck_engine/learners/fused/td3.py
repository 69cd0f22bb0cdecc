"""The fused learner of TD3 and DDPG."""

from typing import Any

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats, TD3Stats, Transitions
from rldeck_engine.learners.settings import TD3Settings

from .base import FusedLearner, mean
from .critics import Critics
from .network import Network
from .parameters import Layout, TrainedWeights, Weights


class FusedTD3(FusedLearner):
    def __init__(self, architecture: Architecture, settings: TD3Settings) -> None:
        layout, hidden = Layout(), architecture.actor_layers
        linears = layout.add_mlp(
            "mu", [architecture.n_inputs, *hidden], {f"mu.{2 * len(hidden)}": architecture.action_dim}
        )
        self._weights = TrainedWeights(layout, "actor.", settings.optimizer)
        self._target_weights = Weights(layout, "actor_target.")
        self._actor = Network(linears, self._weights, architecture.activation)
        self._target = Network(linears, self._target_weights, architecture.activation)
        self._critics = Critics(architecture, settings.optimizer)
        self._settings = settings
        super().__init__(
            {"actor": self._weights, "critic": self._critics.weights},
            [self._target_weights, self._critics.target_weights],
        )

    def act(self, observations: Any, noise: Floats | None) -> Floats:
        return np.tanh(self._actor.infer(observations))

    @np.errstate(all="ignore")
    def update(self, batches: Transitions, noise: Floats, learning_rate: float, n_updates: int) -> TD3Stats:
        settings = self._settings
        observations: Any = batches.observations
        next_observations: Any = batches.next_observations
        smoothing = (noise * settings.target_policy_noise).clip(
            -settings.target_noise_clip, settings.target_noise_clip
        )
        critic_losses, actor_losses = [], []
        for step in range(len(batches.rewards)):
            next_actions = (np.tanh(self._target.forward(next_observations[step])) + smoothing[step]).clip(
                -1, 1
            )
            next_values = self._critics.target_values(next_observations[step], next_actions)
            targets = batches.rewards[step] + batches.discounts[step] * next_values
            critic_losses.append(
                self._critics.regress(observations[step], batches.actions[step], targets, learning_rate)
            )
            if (n_updates + step + 1) % settings.policy_delay == 0:
                actor_losses.append(self._improve_actor(observations[step], learning_rate))
                self._critics.update_targets(settings.tau)
                self._target_weights.follow(self._weights, settings.tau)
        return TD3Stats(mean(critic_losses), mean(actor_losses) if actor_losses else None)

    def _improve_actor(self, observations: Floats, learning_rate: float) -> float:
        actions = np.tanh(self._actor.forward(observations))
        value, gradients = self._critics.judge_by_first(observations, actions)
        self._actor.backward(gradients * (np.square(actions) - 1))
        self._weights.descend(learning_rate)
        return -value
