"""PPO's minibatches on the kernels. The epochs and the KL stop stay those of `PPO`."""

import math
from typing import Any, cast

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.ppo.algorithm import PPO
from rldeck_engine.arrays import Array, Indices
from rldeck_engine.kernels.policy_gradient import descend_through, differentiate_loss
from rldeck_engine.nets.batches import Samples
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic
from rldeck_engine.nets.fused.parameters import FusedOptimizer

_STATS = ("loss", "policy_gradient_loss", "value_loss", "entropy_loss", "clip_fraction", "approx_kl")


class FusedPPO(PPO):
    unsaved = ["_loss"]
    learner: FusedActorCritic

    def optimize(self, samples: Samples[Array], orders: Indices) -> Stats:
        ranges = self.clip_ranges()
        clips = float(ranges["clip_range"]), float(ranges.get("clip_range_vf", math.inf))
        self._loss = self.learner.loss_on(samples, min(self.hyperparams.batch_size, orders.shape[1]), *clips)
        return super().optimize(samples, orders)

    def epoch(self, samples: Samples[Any], order: Any) -> list[Stats]:
        if self.hyperparams.target_kl is not None:
            return super().epoch(samples, order)
        # Nothing can stop it midway, so one call takes all its steps, and they count as one.
        optimizer = cast(FusedOptimizer, self.optimizer).record
        stats = descend_through(
            *self._loss, order, self.hyperparams.batch_size, optimizer, self.learning_rate
        )
        return [dict(zip(_STATS, stats, strict=True))]

    def differentiate(self, samples: Samples[Any], rows: Any) -> Stats:
        return dict(zip(_STATS, differentiate_loss(*self._loss, rows), strict=True))
