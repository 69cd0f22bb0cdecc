"""The loss of quantile regression."""

import numpy as np

from rldeck_engine.arrays import Floats

from .jit import routine


@routine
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
