"""PPO's minibatch on the kernels. The epochs and the KL stop stay those of `PPO`."""

import math
from typing import Any

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.ppo.algorithm import PPO
from rldeck_engine.arrays import Array, Indices
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic


class FusedPPO(PPO):
    unsaved = ["_loss"]
    learner: FusedActorCritic

    def optimize(self, samples: Samples[Array], orders: Indices) -> Stats:
        ranges = self.clip_ranges()
        clips = float(ranges["clip_range"]), float(ranges.get("clip_range_vf", math.inf))
        self._loss = self.learner.loss_on(samples, min(self.hyperparams.batch_size, orders.shape[1]), *clips)
        return super().optimize(samples, orders)

    def differentiate(self, samples: Samples[Any], rows: Any) -> Stats:
        loss, policy, value, entropy, clipped, kl = self._loss(rows)
        return {
            "loss": loss,
            "policy_gradient_loss": policy,
            "value_loss": value,
            "entropy_loss": entropy,
            "clip_fraction": clipped,
            "approx_kl": kl,
        }
