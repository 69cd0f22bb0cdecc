"""An actor that gives one continuous action, and its critics, on the kernels."""

from typing import Any

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.critics import Critics
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network


class FusedDeterministicActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.actor = Network(self.groups["actor"], architecture.activation)
        self.actor_target = Network(self.targets["actor"], architecture.activation)
        self.critics = Critics(architecture, self.groups["critic"], self.targets["critic"])

    def act(self, observations: Any, noise: Floats | None, masks: object = None) -> Floats:
        return np.tanh(self.actor.infer(observations))
