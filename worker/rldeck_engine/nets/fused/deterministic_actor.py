"""An actor that gives one continuous action, and its critics, on the kernels."""

from rldeck.spec import Hyperparams
from rldeck_engine.kernels import records
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.critics import Critics
from rldeck_engine.nets.fused.heads import GaussianHead
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network


class FusedDeterministicActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.actor = Network(self.groups["actor"], architecture.activation)
        self.actor_target = Network(self.targets["actor"], architecture.activation)
        self.head = GaussianHead(self.actor, self.groups["actor"], architecture, records.DETERMINISTIC)
        self.act = self.head.act
        self.critics = Critics(architecture, self.groups["critic"], self.targets["critic"])
