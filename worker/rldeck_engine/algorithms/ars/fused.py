"""ARS's network on the kernels that the other algorithms act with."""

from typing import Any

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.kernels import records
from rldeck_engine.kernels.gaussian import draw
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.heads import CategoricalHead
from rldeck_engine.nets.fused.learner import NOTHING, FusedLearner
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.plan import shapes_of


class _MeanHead:
    """Box actions, as the mean of a Gaussian that is never sampled."""

    def __init__(self, network: Network, architecture: Architecture) -> None:
        self._network, self.layers = network, network.layers
        self._actions = np.empty((1, architecture.action_dim), np.float32)
        self.distribution = records.make_record(
            records.DISTRIBUTION,
            kind=records.GAUSSIAN,
            action_dim=architecture.action_dim,
            mean_limit=np.inf,
            squashed=architecture.squash_output,
        )

    def act(self, observations: Any, noise: Floats | None, masks: Array | None = None) -> Array:
        if len(observations) != len(self._actions):
            self._actions = np.empty((len(observations), self._actions.shape[1]), np.float32)
        draw(self.layers, self.distribution, observations, NOTHING, self._actions)
        return self._actions


class FusedLoneActor(FusedLearner):
    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        # The kernels' layers always have biases. Those that have no name stay zero.
        planned = shapes_of(architecture.kind.plan(architecture, hyperparams, architecture.n_inputs))
        self._named = {name: self._named[name] for name in planned}
        network = Network(self.groups[""], architecture.activation)
        self.head = (
            _MeanHead(network, architecture)
            if architecture.is_continuous
            else CategoricalHead(network, [architecture.n_outputs])
        )
        self.act = self.head.act
