"""A squashed Gaussian actor, its critics and its temperature, on the kernels."""

import math

from rldeck.spec import Hyperparams
from rldeck_engine.kernels import records
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.critics import Critics
from rldeck_engine.nets.fused.heads import GaussianHead
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import address, aligned_zeros


class FusedSoftActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        weights, use_sde = self.groups["actor"], architecture.use_sde
        self.actor = Network(weights, architecture.activation, side_gradients=use_sde)
        limit = architecture.clip_mean if use_sde and architecture.clip_mean > 0 else math.inf
        self.head = GaussianHead(self.actor, weights, architecture, records.TWO_HEADS, limit)
        self.act = self.head.act
        self.critics = Critics(architecture, self.groups["critic"], self.targets["critic"])

    def describe_sample(self, rows: int) -> records.Boxed:
        """For batches of `rows`. It holds until the next call."""
        self.actor.reserve(rows)
        size, width = self.architecture.action_dim, self.actor.layers["input_width"][-1]
        shapes = {
            "offsets": (rows, size),
            "variances": (rows, size),
            "noise": (size, width),
            "spread": (width,),
        }
        self._scratch = {name: aligned_zeros(*shape) for name, shape in shapes.items()}
        places = {name: address(array) for name, array in self._scratch.items()}
        return records.make_record(records.SOFT_SAMPLE, distribution=self.head.distribution, **places)
