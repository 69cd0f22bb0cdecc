"""TD3's two gradients on the kernels. The smoothing, the delay and the targets stay those of `TD3`."""

from typing import Any

import numpy as np

from rldeck_engine.algorithms.td3.algorithm import TD3
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.fused.deterministic_actor import FusedDeterministicActor


class FusedTD3(TD3):
    learner: FusedDeterministicActor

    @np.errstate(all="ignore")
    def differentiate_critics(self, batch: Any, smoothing: Floats) -> float:
        critics = self.learner.critics
        next_actions = (np.tanh(self.learner.actor_target.forward(batch.next_observations)) + smoothing).clip(
            -1, 1
        )
        targets = batch.rewards + batch.discounts * critics.target_values(
            batch.next_observations, next_actions
        )
        return critics.regress(batch.observations, batch.actions, targets)

    @np.errstate(all="ignore")
    def differentiate_actor(self, batch: Any) -> float:
        actions = np.tanh(self.learner.actor.forward(batch.observations))
        value, gradients = self.learner.critics.judge(batch.observations, actions, count=1)
        self.learner.actor.backward(gradients * (np.square(actions) - 1))
        return -value
