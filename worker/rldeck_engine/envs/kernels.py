"""The normaliser's work in each step, compiled: numpy takes some thirty calls on tiny arrays for it.

`packed` is a `RunningStats`' array: the means, the variances, then the count.
"""

import numpy as np

from rldeck_engine.envs.spaces import Array
from rldeck_engine.kernels.compiling import compiled


@compiled
def absorb(packed: Array, batch: Array) -> None:
    """Merge a batch's moments into the running ones (Chan, Golub and LeVeque)."""
    rows, size = batch.shape
    count = packed[-1]
    total = count + rows
    for j in range(size):
        mean = 0.0
        for i in range(rows):
            mean += batch[i, j]
        mean /= rows
        squares = 0.0
        for i in range(rows):
            squares += (batch[i, j] - mean) ** 2
        shift = mean - packed[j]
        packed[j] += shift * rows / total
        packed[size + j] = (packed[size + j] * count + squares + shift**2 * count * rows / total) / total
    packed[-1] = total


@compiled
def clip(value: float, limit: float) -> float:
    # Unlike min and max, comparisons let a NaN through to be reported.
    if value > limit:
        return limit
    return -limit if value < -limit else value


@compiled
def scale_obs(packed: Array, raw: Array, out: Array, epsilon: float, limit: float, update: bool) -> None:
    if update:
        absorb(packed, raw)
    rows, size = raw.shape
    for j in range(size):
        deviation = np.sqrt(packed[size + j] + epsilon)
        for i in range(rows):
            out[i, j] = clip((raw[i, j] - packed[j]) / deviation, limit)


@compiled
def scale_rewards(
    packed: Array, returns: Array, raw: Array, out: Array, gamma: float, epsilon: float, limit: float
) -> None:
    """Advance the discounted `returns`, a column, and divide the rewards by their deviation."""
    for i in range(len(raw)):
        returns[i, 0] = returns[i, 0] * gamma + raw[i]
    absorb(packed, returns)
    deviation = np.sqrt(packed[1] + epsilon)
    for i in range(len(raw)):
        out[i] = clip(raw[i] / deviation, limit)


def warm_up() -> None:
    """Compile the kernels, or load them from the disk cache."""
    packed, column, vector = np.ones(3), np.zeros((1, 1), np.float32), np.zeros(1, np.float32)
    absorb(packed, column)
    scale_obs(packed, column, column, 1e-8, 10.0, True)
    scale_rewards(packed, np.zeros((1, 1)), vector, vector, 0.99, 1e-8, 10.0)
