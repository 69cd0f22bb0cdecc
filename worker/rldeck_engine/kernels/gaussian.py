"""Box actions: a diagonal Gaussian, or state-dependent exploration (gSDE).

With gSDE an action's variance is the sum of (latent * std) squared over the head's inputs. `draw` acts
for all networks. The rest is an actor-critic's, whose gSDE sends no gradient into the latent features.
"""

import math
from typing import Any

import numpy as np

from rldeck_engine.arrays import Floats, Indices

from .jit import kernel, routine
from .mlp import forward, load_rows
from .records import GAUSSIAN, STATE_DEPENDENT, TWO_HEADS, Boxed, Layers, Record
from .simd import floats

EPSILON = np.float32(1e-6)
HALF_LOG_TWO_PI = np.float32(0.5 * math.log(2 * math.pi))
LOG_STD_MIN, LOG_STD_MAX = np.float32(-20), np.float32(2)
LARGEST_TANH = np.float32(1) - np.finfo(np.float32).eps
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@routine
def clamp(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    """Unlike min and max, it lets a NaN through."""
    return low if value < low else high if value > high else value


@routine
def std_count(head: Record, distribution: Record) -> int:
    if distribution.kind == GAUSSIAN:
        return int(distribution.action_dim)
    return int(head.n_inputs * (distribution.action_dim if distribution.full_std else 1))


@routine
def refresh_std(head: Record, distribution: Record) -> None:
    log_std, std = floats(distribution.log_std), floats(distribution.std)
    for i in range(std_count(head, distribution)):
        slow_growth = distribution.use_expln and log_std[i] > 0
        std[i] = np.log1p(log_std[i] + EPSILON) + _ONE if slow_growth else np.exp(log_std[i])


@routine
def _unsquashed(distribution: Record, action: np.float32) -> np.float32:
    if distribution.squashed:
        action = np.arctanh(min(max(action, -LARGEST_TANH), LARGEST_TANH))
    return action


@kernel
def draw(layers: Layers, boxed: Boxed, observations: Floats, noise: Floats, actions: Floats) -> None:
    """Sample with one flattened row of noise for each observation; the means if `noise` has no rows."""
    head, distribution = layers[len(layers) - 1], boxed[0]
    means, latent, std = floats(head.outputs), floats(head.inputs), floats(distribution.std)
    action_dim, limit = distribution.action_dim, distribution.mean_limit
    if len(noise) and distribution.log_std:
        refresh_std(head, distribution)
    for start in range(0, len(observations), head.capacity):
        rows = load_rows(layers, observations, start)
        forward(layers, rows)
        for row in range(rows):
            for part in range(action_dim):
                action = clamp(means[row * head.width + part], -limit, limit)
                if len(noise) and distribution.kind == GAUSSIAN:
                    action += std[part] * noise[start + row, part]
                elif len(noise) and distribution.kind == TWO_HEADS:
                    log_std = clamp(means[row * head.width + action_dim + part], LOG_STD_MIN, LOG_STD_MAX)
                    action += np.exp(log_std) * noise[start + row, part]
                elif len(noise) and distribution.kind == STATE_DEPENDENT:
                    first = part * head.n_inputs if distribution.full_std else 0
                    for i in range(head.n_inputs):
                        spread = latent[row * head.input_width + i] * std[first + i]
                        action += spread * noise[start + row, i * action_dim + part]
                actions[start + row, part] = np.tanh(action) if distribution.squashed else action


@routine
def gaussian_log_probs(
    head: Record, distribution: Record, actions: Floats, samples: Indices, out: int
) -> float:
    """Write each sample's log-probability at `out`, and return the sum of the entropies.

    A squashed Gaussian's entropy has no closed form, and is estimated by minus the log-probability.
    """
    refresh_std(head, distribution)
    means, latent, log_probs = floats(head.outputs), floats(head.inputs), floats(out)
    log_std, std = floats(distribution.log_std), floats(distribution.std)
    variances, action_dim = floats(distribution.variances), distribution.action_dim
    entropy: Any = 0.0
    for row in range(len(samples)):
        log_prob = _ZERO
        for part in range(action_dim):
            if distribution.kind == GAUSSIAN:
                variance, log_deviation = std[part] * std[part], log_std[part]
            else:
                first = part * head.n_inputs if distribution.full_std else 0
                variance = EPSILON
                for i in range(head.n_inputs):
                    spread = latent[row * head.input_width + i] * std[first + i]
                    variance += spread * spread
                log_deviation = _HALF * np.log(variance)
            variances[row * action_dim + part] = variance
            action = actions[samples[row], part]
            offset = _unsquashed(distribution, action) - means[row * head.width + part]
            log_prob -= _HALF * offset * offset / variance + log_deviation + HALF_LOG_TWO_PI
            if distribution.squashed:
                inside = np.float64(min(abs(action), LARGEST_TANH))
                log_prob -= np.float32(np.log(1 - inside * inside + EPSILON))
            else:
                entropy += log_deviation + _HALF + HALF_LOG_TWO_PI
        log_probs[row] = log_prob
        if distribution.squashed:
            entropy -= log_prob
    return float(entropy)


@routine
def gaussian_gradients(
    head: Record,
    distribution: Record,
    actions: Floats,
    samples: Indices,
    slopes: int,
    entropy_slope: np.float32,
) -> None:
    """The gradients of the means and of `log_std`, given the loss's slopes. Follows `gaussian_log_probs`."""
    means, mean_gradients, latent = floats(head.outputs), floats(head.output_gradients), floats(head.inputs)
    log_std, gradients = floats(distribution.log_std), floats(distribution.log_std_gradients)
    std, variances, log_prob_slopes = floats(distribution.std), floats(distribution.variances), floats(slopes)
    count, action_dim = std_count(head, distribution), distribution.action_dim
    estimated = entropy_slope if distribution.squashed else _ZERO
    for i in range(count):
        gradients[i] = _ZERO
    for row in range(len(samples)):
        slope = log_prob_slopes[row] - estimated
        for part in range(action_dim):
            variance = variances[row * action_dim + part]
            offset = _unsquashed(distribution, actions[samples[row], part]) - means[row * head.width + part]
            mean_gradients[row * head.width + part] = slope * offset / variance
            by_log_deviation = slope * (offset * offset / variance - _ONE) + entropy_slope - estimated
            if distribution.kind == GAUSSIAN:
                gradients[part] += by_log_deviation
            else:
                first = part * head.n_inputs if distribution.full_std else 0
                scale = by_log_deviation / variance
                for i in range(head.n_inputs):
                    feature = latent[row * head.input_width + i]
                    gradients[first + i] += scale * feature * feature
    if distribution.kind != GAUSSIAN:
        for i in range(count):
            slow_growth = distribution.use_expln and log_std[i] > 0
            gradients[i] *= std[i] * (_ONE / (_ONE + log_std[i] + EPSILON) if slow_growth else std[i])
