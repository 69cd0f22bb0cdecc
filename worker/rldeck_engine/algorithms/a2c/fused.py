"""A2C's loss on the kernels."""

from typing import Any

from rldeck_engine.algorithms.a2c.algorithm import A2C
from rldeck_engine.algorithms.base import Stats
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic


class FusedA2C(A2C):
    learner: FusedActorCritic

    def differentiate(self, samples: Samples[Any]) -> Stats:
        learner, count = self.learner, len(samples.returns)
        _, policy, value, entropy, _, _ = learner.loss_on(samples, count)(learner.all_rows(count))
        return {"policy_loss": policy, "value_loss": value, "entropy_loss": entropy}
