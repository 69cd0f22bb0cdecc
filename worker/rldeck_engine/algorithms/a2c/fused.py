"""A2C's loss on the kernels."""

from typing import Any

from rldeck_engine.algorithms.a2c.algorithm import A2C
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.kernels.policy_gradient import differentiate_loss
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic


class FusedA2C(A2C):
    learner: FusedActorCritic

    def differentiate(self, samples: Samples[Any]) -> Stats:
        learner, count = self.learner, len(samples.returns)
        loss = learner.loss_on(samples, count)
        _, policy, value, entropy, _, _ = differentiate_loss(*loss, learner.all_rows(count))
        return {"policy_loss": policy, "value_loss": value, "entropy_loss": entropy}
