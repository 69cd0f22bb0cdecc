"""A value for each discrete action, on the kernels."""

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.heads import CategoricalHead
from rldeck_engine.nets.fused.learner import FusedLearner
from rldeck_engine.nets.fused.network import Network


class FusedQNetwork(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.online = Network(self.groups["q_net"], architecture.activation)
        self.target = Network(self.targets["q_net"], architecture.activation)
        # A dueling network's advantages rank the actions as its Q-values do.
        self.head = CategoricalHead(self.online, [architecture.n_outputs])
        self.act = self.head.act
