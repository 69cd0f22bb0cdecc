"""QR-DQN on the kernels: DQN's fused form, with other gradient steps."""

from collections.abc import Mapping

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.dqn.fused import FusedDQN
from rldeck_engine.algorithms.qrdqn.algorithm import QRDQN
from rldeck_engine.algorithms.qrdqn.kernels import (
    Quantiles,
    average_head,
    explore_and_learn,
    improve_quantiles,
)
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.heads import CategoricalHead
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import Layout, Weights
from rldeck_engine.nets.fused.q_network import FusedQNetwork
from rldeck_engine.nets.plan import Group, Perceptron


class FusedQuantileNetwork(FusedQNetwork):
    """It acts as a plain Q-network: its hidden layers, under the mean of the quantiles' heads."""

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        widths, n_actions = [architecture.n_inputs, *architecture.actor_layers], architecture.n_outputs
        plain = Layout(Group([Perceptron.plain("mean", widths, n_actions)]))
        actor = Network(Weights(plain, ""), architecture.activation)
        actor.layers["weights"][:-1] = self.online.layers["weights"][:-1]
        self.head = CategoricalHead(actor, [n_actions])
        self.act = self.head.act

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        super().set_weights(weights)
        average_head(self.online.layers, self.head.layers)


class FusedQRDQN(FusedDQN, QRDQN):
    is_warmed_up = False  # few runs need it, and every first start would wait for it
    _improve, _loop = staticmethod(improve_quantiles), staticmethod(explore_and_learn)

    def _variant_for(self, rows: int) -> Quantiles:
        room = np.zeros((3, self.architecture.n_quantiles, rows), np.float32)
        return Quantiles(self.hyperparams.double_q, self.learner.head.layers, *room)
