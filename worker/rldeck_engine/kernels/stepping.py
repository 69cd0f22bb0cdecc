"""Compiled helpers for what is done at every environment step, where numpy's overhead would show.

None of them uses fastmath, which would assume away the NaN that they look for.
"""

from __future__ import annotations

import math

import numpy as np

from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.kernels.compiling import compiled


@compiled
def both_finite(first: Array, second: Array) -> bool:
    finite = True
    for value in first.flat:
        finite &= math.isfinite(value)
    for value in second.flat:
        finite &= math.isfinite(value)
    return finite


@compiled
def none_negative(actions: Array) -> bool:
    valid = True
    for value in actions.flat:
        valid &= value >= 0
    return valid


@compiled
def one_hot(labels: Indices, sizes: Indices) -> Floats:
    """`labels` has a column for each of `sizes`, whose encodings lie side by side."""
    encoded, first = np.zeros((len(labels), sizes.sum()), np.float32), 0
    for part, size in enumerate(sizes):
        for row in range(len(labels)):
            if not 0 <= labels[row, part] < size:
                raise ValueError("An observation lies outside its observation space")
            encoded[row, first + labels[row, part]] = 1
        first += size
    return encoded


@compiled
def fit_to_bounds(actions: Floats, low: Floats, high: Floats, squashed: bool, out: Floats) -> bool:
    """Scale from [-1, 1] if `squashed`, clip, and return whether every action was finite."""
    finite = True
    for row in range(actions.shape[0]):
        for column in range(actions.shape[1]):
            value = float(actions[row, column])
            finite &= math.isfinite(value)
            if squashed:
                value = low[column] + 0.5 * (value + 1.0) * (float(high[column]) - low[column])
            out[row, column] = min(max(value, low[column]), high[column])
    return finite


@compiled
def epsilon_greedy(
    greedy: Indices, draws: Floats, epsilon: float, n_actions: int, masks: Masks, out: Indices
) -> None:
    """`draws` is uniform, (n, 2): whether to explore, and which of the valid actions to take then."""
    for row in range(len(out)):
        if draws[row, 0] >= epsilon:
            out[row] = greedy[row]
            continue
        n_valid = n_actions
        for action in range(masks.shape[1]):
            n_valid -= not masks[row, action]
        choice = int(float(draws[row, 1]) * n_valid)
        for action in range(masks.shape[1]):
            choice += action <= choice and not masks[row, action]
        out[row] = choice


@compiled
def add_noise(
    actions: Floats, draws: Floats, noise: Floats, persistence: float, scale: float, out: Floats
) -> None:
    """Advance `noise`, an autoregressive process, and add it to actions that must stay within [-1, 1]."""
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            noise[row, column] = persistence * noise[row, column] + scale * draws[row, column]
            value = actions[row, column] + noise[row, column]
            out[row, column] = -1.0 if value < -1.0 else 1.0 if value > 1.0 else value
