"""SAC's gradient step in numpy, between the kernels' passes."""

from typing import Any

import numpy as np

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.sac.algorithm import SAC
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.fused.soft_actor import FusedSoftActor


class FusedSAC(SAC):
    learner: FusedSoftActor

    @np.errstate(all="ignore")
    def improve(self, batch: Any, noise: Floats, next_noise: Floats) -> Stats:
        actor, temperature, rows = (
            self.learner.actor,
            self.learner.groups.get("log_ent_coef"),
            len(batch.rewards),
        )
        ent_coef = float(np.exp(temperature.flat[0])) if temperature else self.hyperparams.initial_ent_coef

        next_actions, next_log_probs = actor.sample(batch.next_observations, next_noise)
        next_values = self.target_values(batch.next_observations, next_actions) - ent_coef * next_log_probs
        critic_loss = self.regress(
            batch.observations, batch.actions, batch.rewards + batch.discounts * next_values
        )
        self.critic_optimizer.step(self.learning_rate)

        actions, log_probs = actor.sample(batch.observations, noise)
        log_prob = float(log_probs.sum()) / rows
        value, gradients = self.judge(batch.observations, actions)
        actor.backward(-gradients, ent_coef / rows)
        self.actor_optimizer.step(self.learning_rate)

        stats = {"critic_loss": critic_loss, "actor_loss": ent_coef * log_prob - value, "ent_coef": ent_coef}
        if temperature:
            temperature.gradients[0] = excess_entropy = -(log_prob + self.target_entropy)
            stats["ent_coef_loss"] = float(temperature.flat[0]) * excess_entropy
            self.ent_coef_optimizer.step(self.learning_rate)
        return stats

    def target_values(self, observations: Floats, actions: Floats) -> Floats:
        return self.learner.critics.target_values(observations, actions)

    def regress(self, observations: Floats, actions: Floats, targets: Floats) -> float:
        """The critics' loss. Leaves its gradient with their weights."""
        return self.learner.critics.regress(observations, actions, targets, scale=0.5)

    def judge(self, observations: Floats, actions: Floats) -> tuple[float, Floats]:
        """What the actor maximises, and its gradient in the actions."""
        return self.learner.critics.judge(observations, actions)
