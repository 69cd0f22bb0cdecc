"""The action-value networks of continuous actions, with their targets.

An update with them is a millisecond of matrix products, so its losses are written in numpy between
the kernels' passes: compiling them would gain a few percent, and cost every first start several seconds.
"""

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import TrainedWeights, Weights


class Critics:
    def __init__(self, architecture: Architecture, weights: TrainedWeights, target_weights: Weights) -> None:
        self.online, self.targets = (
            [Network(group, architecture.activation, index) for index in range(architecture.n_critics)]
            for group in (weights, target_weights)
        )

    def target_values(self, observations: Floats, actions: Floats) -> Floats:
        """The least of the target networks' values, shape (B,)."""
        values: Floats = np.minimum.reduce(
            [network.forward(observations, actions)[:, 0] for network in self.targets]
        )
        return values

    def regress(self, observations: Floats, actions: Floats, targets: Floats, scale: float = 1.0) -> float:
        """`scale` times the sum of the critics' mean squared errors. Leaves its gradient with the weights."""
        loss = 0.0
        for network in self.online:
            errors = network.forward(observations, actions) - targets[:, None]
            loss += float(np.square(errors).sum())
            network.backward(errors * np.float32(2 * scale / len(targets)))
        return scale * loss / len(targets)

    def judge(self, observations: Floats, actions: Floats, count: int | None = None) -> tuple[float, Floats]:
        """The mean least value of the first `count` critics, and its gradient in the actions."""
        networks = self.online[:count]
        values = np.concatenate([network.forward(observations, actions) for network in networks], axis=1)
        least = values.argmin(axis=1)
        gradients = np.empty_like(actions)
        for index, network in enumerate(networks):
            rows = np.flatnonzero(least == index)  # the other rows' gradients would be zero
            gradients[rows] = network.input_gradients(1 / len(actions), rows)[:, observations.shape[1] :]
        return float(values[np.arange(len(least)), least].mean()), gradients
