"""Advantage actor-critic (Mnih et al., 2016), in its synchronous form."""

from __future__ import annotations

from rldeck.spec import A2CHyperparams
from rldeck_engine.algorithms.on_policy import OnPolicyAlgorithm
from rldeck_engine.learners.batches import Rollout


class A2C(OnPolicyAlgorithm[A2CHyperparams]):
    def update(self, rollout: Rollout, learning_rate: float) -> None:
        policy_loss, value_loss, entropy_loss = self.learner.update_a2c(rollout, learning_rate)
        self.n_updates += 1
        self._record(policy_loss=policy_loss, value_loss=value_loss, entropy_loss=entropy_loss)
