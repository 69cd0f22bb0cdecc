"""TQC's critics on the kernels. Their loss is one too, since it compares every quantile with every target."""

import numpy as np

from rldeck_engine.algorithms.sac.fused import FusedSAC
from rldeck_engine.algorithms.tqc.algorithm import TQC
from rldeck_engine.arrays import Floats
from rldeck_engine.kernels.jit import kernel


class FusedTQC(FusedSAC, TQC):
    def target_values(self, observations: Floats, actions: Floats) -> Floats:
        """The lowest of all the target networks' quantiles, shape (kept, B)."""
        targets = self.learner.critics.targets
        pooled = np.concatenate([network.forward(observations, actions) for network in targets], axis=1)
        pooled.sort(axis=1)
        return pooled[:, : self.n_kept].T.copy()

    def regress(self, observations: Floats, actions: Floats, targets: Floats) -> float:
        n_pairs = self.architecture.n_critics * self.architecture.n_quantiles * targets.size
        losses = np.zeros(len(actions), np.float32)
        for network in self.learner.critics.online:
            quantiles = network.forward(observations, actions).T.copy()
            gradients = np.empty_like(quantiles)
            quantile_huber(quantiles, targets, losses, gradients)
            network.backward(gradients.T / np.float32(n_pairs))
        return float(losses.sum()) / n_pairs

    def judge(self, observations: Floats, actions: Floats) -> tuple[float, Floats]:
        share = 1 / (self.architecture.n_critics * self.architecture.n_quantiles * len(actions))
        total, gradients, rows = 0.0, np.zeros_like(actions), np.arange(len(actions))
        for network in self.learner.critics.online:
            total += float(network.forward(observations, actions).sum())
            gradients += network.input_gradients(share, rows)[:, observations.shape[1] :]
        return share * total, gradients


@kernel
def quantile_huber(quantiles: Floats, targets: Floats, losses: Floats, gradients: Floats) -> None:
    """Adds each sample's loss to `losses`, and writes its gradient in `quantiles`. Both are sums over pairs.

    The batch is the last axis throughout, so that the inner loop is vectorised without reordering a sum.
    """
    one, half = np.float32(1), np.float32(0.5)
    count, rows = quantiles.shape
    for index in range(count):
        level = np.float32((index + 0.5) / count)
        for row in range(rows):
            gradients[index, row] = 0
        for target in range(len(targets)):
            for row in range(rows):
                error = quantiles[index, row] - targets[target, row]
                clipped = min(max(error, -one), one)
                slope = clipped * (one - level if error > 0 else level)
                losses[row] += slope * (error - half * clipped)
                gradients[index, row] += slope
