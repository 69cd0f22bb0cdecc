"""TQC's critics, which each give several quantiles of the return."""

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.settings import TQCSettings

from .critics import Critics
from .kernels.quantiles import quantile_huber


class QuantileCritics(Critics):
    def __init__(self, architecture: Architecture, settings: TQCSettings) -> None:
        super().__init__(architecture, settings.optimizer)
        self._n_kept = settings.n_target_quantiles
        self._n_values = architecture.n_critics * architecture.n_quantiles

    def target_values(self, observations: Floats, actions: Floats) -> Floats:
        """The lowest of all the target networks' quantiles, shape (kept, B)."""
        pooled = np.concatenate([network.forward(observations, actions) for network in self._targets], axis=1)
        pooled.sort(axis=1)
        return pooled[:, : self._n_kept].T.copy()

    def regress(self, observations: Floats, actions: Floats, targets: Floats, learning_rate: float) -> float:
        """One step on the mean quantile Huber loss, which is returned."""
        n_pairs = self._n_values * targets.size
        losses = np.zeros(len(actions), np.float32)
        for network in self._online:
            quantiles = network.forward(observations, actions).T.copy()
            gradients = np.empty_like(quantiles)
            quantile_huber(quantiles, targets, losses, gradients)
            network.backward(gradients.T / np.float32(n_pairs))
        self.weights.descend(learning_rate)
        return float(losses.sum()) / n_pairs

    def judge(self, observations: Floats, actions: Floats) -> tuple[float, Floats]:
        """The mean of all the quantiles over the batch, and its gradient in the actions."""
        share, rows = 1 / (self._n_values * len(actions)), np.arange(len(actions))
        total, gradients = 0.0, np.zeros_like(actions)
        for network in self._online:
            total += float(network.forward(observations, actions).sum())
            gradients += network.input_gradients(share, rows)[:, observations.shape[1] :]
        return share * total, gradients
