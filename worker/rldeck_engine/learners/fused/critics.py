"""The action-value networks of TD3 and SAC, with their targets.

An update of these algorithms is a millisecond of matrix products, so its losses are written in numpy between
the kernels' passes: compiling them would gain a few percent, and cost every first start several seconds.
"""

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.settings import Optimizer

from .network import Network
from .parameters import Layout, TrainedWeights, Weights


class Critics:
    def __init__(self, architecture: Architecture, optimizer: Optimizer, loss_scale: float = 1.0) -> None:
        self._loss_scale = loss_scale
        layout, head = Layout(), 2 * len(architecture.critic_layers)
        widths = [architecture.n_inputs + architecture.action_dim, *architecture.critic_layers]
        stacks = [
            layout.add_mlp(f"qf{index}", widths, {f"qf{index}.{head}": architecture.n_quantiles})
            for index in range(architecture.n_critics)
        ]
        self.weights = TrainedWeights(layout, "critic.", optimizer)
        self.target_weights = Weights(layout, "critic_target.")
        self._online = [Network(linears, self.weights, architecture.activation) for linears in stacks]
        self._targets = [Network(linears, self.target_weights, architecture.activation) for linears in stacks]

    def target_values(self, observations: Floats, actions: Floats) -> Floats:
        """The least of the target networks' values, shape (B,)."""
        values: Floats = np.minimum.reduce(
            [network.forward(observations, actions)[:, 0] for network in self._targets]
        )
        return values

    def regress(self, observations: Floats, actions: Floats, targets: Floats, learning_rate: float) -> float:
        """One step on `loss_scale` times the sum of the critics' mean squared errors, which is returned."""
        loss, scale = 0.0, self._loss_scale
        for network in self._online:
            errors = network.forward(observations, actions) - targets[:, None]
            loss += float(np.square(errors).sum())
            network.backward(errors * np.float32(2 * scale / len(targets)))
        self.weights.descend(learning_rate)
        return scale * loss / len(targets)

    def judge(self, observations: Floats, actions: Floats) -> tuple[float, Floats]:
        """The mean of the least value over the batch, and its gradient in the actions."""
        return self._judge(self._online, observations, actions)

    def judge_by_first(self, observations: Floats, actions: Floats) -> tuple[float, Floats]:
        return self._judge(self._online[:1], observations, actions)

    def _judge(self, networks: list[Network], observations: Floats, actions: Floats) -> tuple[float, Floats]:
        values = np.concatenate([network.forward(observations, actions) for network in networks], axis=1)
        least = values.argmin(axis=1)
        gradients = np.empty_like(actions)
        for index, network in enumerate(networks):
            rows = np.flatnonzero(least == index)  # the other rows' gradients would be zero
            gradients[rows] = network.input_gradients(1 / len(actions), rows)[:, observations.shape[1] :]
        return float(values[np.arange(len(least)), least].mean()), gradients

    def update_targets(self, tau: float) -> None:
        self.target_weights.follow(self.weights, tau)
