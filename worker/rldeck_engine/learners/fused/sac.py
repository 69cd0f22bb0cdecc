"""The fused learner of SAC, and with other critics that of TQC."""

from typing import Any

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats, SACStats, Transitions
from rldeck_engine.learners.settings import Optimizer, SACSettings

from .base import FusedLearner, mean
from .critics import Critics
from .parameters import Layout, TrainedWeights
from .soft_actors import DiagonalActor, StateDependentActor


class FusedSAC(FusedLearner):
    def __init__(
        self, architecture: Architecture, settings: SACSettings, critics: Critics | None = None
    ) -> None:
        self._settings, self._use_sde = settings, architecture.use_sde
        self._actor = (StateDependentActor if self._use_sde else DiagonalActor)(
            architecture, settings.optimizer
        )
        self._critics = critics or Critics(architecture, settings.optimizer, loss_scale=0.5)
        trained = {"actor": self._actor.weights, "critic": self._critics.weights}
        if settings.learn_ent_coef:
            layout = Layout()
            layout.add_array("log_ent_coef", (1,))
            trained["ent_coef"] = TrainedWeights(layout, "", Optimizer())
        self._temperature = trained.get("ent_coef")
        super().__init__(trained, [self._critics.target_weights])

    @np.errstate(all="ignore")
    def act(self, observations: Any, noise: Floats | None) -> Floats:
        return self._actor.act(observations, noise)

    @np.errstate(all="ignore")
    def update(self, batches: Transitions, noise: Floats, learning_rate: float, first_step: int) -> SACStats:
        settings, actor, critics = self._settings, self._actor, self._critics
        observations: Any = batches.observations
        next_observations: Any = batches.next_observations
        steps, rows = batches.rewards.shape
        critic_losses, actor_losses, ent_coefs, ent_coef_losses = [], [], [], []
        for step in range(steps):
            present_noise, next_noise = (noise[step], noise[step]) if self._use_sde else noise[step]
            ent_coef = (
                settings.ent_coef if self._temperature is None else float(np.exp(self._temperature.flat[0]))
            )
            ent_coefs.append(ent_coef)

            next_actions, next_log_probs = actor.sample(next_observations[step], next_noise)
            next_values = (
                critics.target_values(next_observations[step], next_actions) - ent_coef * next_log_probs
            )
            targets = batches.rewards[step] + batches.discounts[step] * next_values
            critic_losses.append(
                critics.regress(observations[step], batches.actions[step], targets, learning_rate)
            )

            actions, log_probs = actor.sample(observations[step], present_noise)
            log_prob = float(log_probs.sum()) / rows
            value, gradients = critics.judge(observations[step], actions)
            actor_losses.append(ent_coef * log_prob - value)
            actor.backward(-gradients, ent_coef / rows)
            actor.weights.descend(learning_rate)

            if self._temperature is not None:
                excess_entropy = -(log_prob + settings.target_entropy)
                ent_coef_losses.append(float(self._temperature.flat[0]) * excess_entropy)
                self._temperature.gradients[0] = excess_entropy
                self._temperature.descend(learning_rate)
            if (first_step + step) % settings.target_update_interval == 0:
                critics.update_targets(settings.tau)
        return SACStats(
            mean(critic_losses),
            mean(actor_losses),
            mean(ent_coefs),
            mean(ent_coef_losses) if ent_coef_losses else None,
        )
