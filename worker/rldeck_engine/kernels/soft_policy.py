"""A soft actor's samples, which are squashed Gaussians, and their gradients. They work on a `SOFT_SAMPLE`.

Its deviation comes from a second head. With gSDE the offset from the mean is instead the sum of
`latent * std * noise`, with one matrix of noise for the whole batch, and it also trains the latent features.
"""

import numpy as np

from rldeck_engine.arrays import Floats

from .gaussian import EPSILON, HALF_LOG_TWO_PI, LOG_STD_MAX, LOG_STD_MIN, clamp, refresh_std, std_count
from .jit import routine
from .records import STATE_DEPENDENT, Record
from .simd import FLOAT_BYTES, dot, floats

_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], np.float32)


@routine
def _state_dependent_offsets(head: Record, sample: Record, noise: Floats, rows: int) -> None:
    distribution, n_latent, width = sample.distribution, head.n_inputs, head.input_width
    latent, std, size = floats(head.inputs), floats(distribution.std), distribution.action_dim
    columns, spread = floats(sample.noise), floats(sample.spread)
    refresh_std(head, distribution)
    for part in range(size):
        for i in range(n_latent):
            columns[part * width + i] = noise[i * size + part]
        first, column = (
            part * n_latent if distribution.full_std else 0,
            sample.noise + part * width * FLOAT_BYTES,
        )
        for row in range(rows):
            for i in range(n_latent):
                spread[i] = latent[row * width + i] * std[first + i]
            floats(sample.offsets)[row * size + part] = dot(sample.spread, column, width)
            floats(sample.variances)[row * size + part] = dot(sample.spread, sample.spread, width) + EPSILON


@routine
def squash(head: Record, sample: Record, noise: Floats, actions: Floats, log_probs: Floats) -> None:
    """Write the actions that the head's outputs and this noise give, and their log-probabilities."""
    (rows, size), distribution = actions.shape, sample.distribution
    outputs, offsets, variances = floats(head.outputs), floats(sample.offsets), floats(sample.variances)
    uses_sde = distribution.kind == STATE_DEPENDENT
    if len(noise) < (head.n_inputs if uses_sde else rows) * size:
        raise ValueError("There is too little noise for the sample")
    if uses_sde:
        _state_dependent_offsets(head, sample, noise, rows)
    for row in range(rows):
        surprise = _ZERO
        for part in range(size):
            place, i = row * head.width + part, row * size + part
            if uses_sde:
                log_std, squared = _HALF * np.log(variances[i]), offsets[i] * offsets[i] / variances[i]
            else:
                log_std, squared = clamp(outputs[place + size], LOG_STD_MIN, LOG_STD_MAX), noise[i] * noise[i]
                offsets[i] = np.exp(log_std) * noise[i]
            mean = clamp(outputs[place], -distribution.mean_limit, distribution.mean_limit)
            actions[row, part] = action = np.tanh(mean + offsets[i])
            # Squashing crowds the actions together, which raises their density.
            surprise += _HALF * squared + log_std + np.log(_ONE - action * action + EPSILON) + HALF_LOG_TWO_PI
        log_probs[row] = -surprise


@routine
def _state_dependent_gradients(head: Record, sample: Record, by_sample: Floats, slope: np.float32) -> None:
    (rows, size), distribution = by_sample.shape, sample.distribution
    latent, by_latent, n_latent = floats(head.inputs), floats(head.side_gradients), head.n_inputs
    log_std, std = floats(distribution.log_std), floats(distribution.std)
    by_std, columns, width = floats(distribution.log_std_gradients), floats(sample.noise), head.input_width
    for i in range(std_count(head, distribution)):
        by_std[i] = _ZERO
    for i in range(rows * width):
        by_latent[i] = _ZERO
    for row in range(rows):
        for part in range(size):
            offset = floats(sample.offsets)[row * size + part]
            variance = floats(sample.variances)[row * size + part]
            by_offset = by_sample[row, part] - slope * offset / variance
            twice_by_variance = slope * (offset * offset / variance - _ONE) / variance
            first = part * n_latent if distribution.full_std else 0
            for i in range(n_latent):
                feature, deviation = latent[row * width + i], std[first + i]
                by_spread = by_offset * columns[part * width + i] + twice_by_variance * feature * deviation
                by_latent[row * width + i] += by_spread * deviation
                by_std[first + i] += by_spread * feature
    for i in range(std_count(head, distribution)):
        slow_growth = distribution.use_expln and log_std[i] > 0
        by_std[i] *= _ONE / (_ONE + log_std[i] + EPSILON) if slow_growth else std[i]


@routine
def differentiate(
    head: Record, sample: Record, actions: Floats, gradients: Floats, slope: np.float32
) -> None:
    """Follows `squash`. Takes a loss's `gradients` in the actions, which it uses up, to the head's outputs.

    `slope` is the loss's in each log-probability.
    """
    (rows, size), distribution = actions.shape, sample.distribution
    outputs, by_output, offsets = floats(head.outputs), floats(head.output_gradients), floats(sample.offsets)
    for row in range(rows):
        for part in range(size):
            place, action = row * head.width + part, actions[row, part]
            slope_of_tanh = _ONE - action * action
            by_action = gradients[row, part] + _TWO * slope * action / (slope_of_tanh + EPSILON)
            gradients[row, part] = by_sample = by_action * slope_of_tanh
            by_output[place] = _ZERO if abs(outputs[place]) >= distribution.mean_limit else by_sample
            if distribution.kind != STATE_DEPENDENT:
                clipped = outputs[place + size] < LOG_STD_MIN or outputs[place + size] > LOG_STD_MAX
                by_output[place + size] = _ZERO if clipped else by_sample * offsets[row * size + part] - slope
    if distribution.kind == STATE_DEPENDENT:
        _state_dependent_gradients(head, sample, gradients, slope)
