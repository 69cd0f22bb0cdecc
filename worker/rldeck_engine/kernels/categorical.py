"""Discrete and MultiDiscrete actions: independent softmax choices over the parts of a network's output."""

import math

import numpy as np

from rldeck_engine.arrays import Floats, Indices, Masks

from .jit import kernel, routine
from .mlp import forward, load_rows
from .records import Boxed, Layers, Record
from .simd import FLOAT_BYTES, floats

_ZERO, _ONE = np.float32(0), np.float32(1)
RULED_OUT = np.float32(-1e30)
"""An invalid action's logit or value. Minus infinity would make the entropy NaN."""
NO_MASKS = np.zeros((0, 0), np.bool_)
"""Allows every action, as do any masks without columns."""


@routine
def rule_out(address: int, masks: Masks, row: int) -> None:
    """Of the logits or values at an address, lower those of the actions that this row of masks forbids."""
    values = floats(address)
    for choice in range(masks.shape[1]):
        values[choice] = values[choice] if masks[row, choice] else RULED_OUT


@routine
def argmax(address: int, count: int) -> int:
    """The first largest of the values at an address, or -1 if any is NaN."""
    values = floats(address)
    best = 0
    for choice in range(count):
        if math.isnan(values[choice]):
            return -1
        if values[choice] > values[best]:
            best = choice
    return best


@routine
def _softmax(logit_address: int, probability_address: int, count: int) -> None:
    """Write the probabilities, and turn the logits into their logarithms."""
    logits, probabilities = floats(logit_address), floats(probability_address)
    largest = logits[0]
    for choice in range(1, count):
        largest = logits[choice] if logits[choice] > largest else largest
    total = _ZERO
    for choice in range(count):
        probabilities[choice] = np.exp(logits[choice] - largest)
        total += probabilities[choice]
    log_total, scale = np.log(total), _ONE / total
    for choice in range(count):
        logits[choice] -= largest
        probabilities[choice] *= scale
        logits[choice] -= log_total


@kernel
def choose(
    layers: Layers, boxed: Boxed, observations: Floats, noise: Floats, masks: Masks, actions: Indices
) -> None:
    """Sample by the inverse of the cumulative sum; the most likely actions if `noise` has no rows."""
    head, distribution = layers[len(layers) - 1], boxed[0]
    sizes, probabilities = floats(distribution.sizes), floats(head.output_gradients)
    for start in range(0, len(observations), head.capacity):
        rows = load_rows(layers, observations, start)
        forward(layers, rows)
        for row in range(rows):
            logits = head.outputs + row * head.width * FLOAT_BYTES
            rule_out(logits, masks, start + row)
            for part in range(distribution.action_dim):
                count = int(sizes[part])
                if len(noise) == 0:
                    choice = argmax(logits, count)
                else:
                    _softmax(logits, head.output_gradients, count)
                    choice, bound = 0, probabilities[0]
                    while choice < count - 1 and bound <= noise[start + row, part]:
                        choice += 1
                        bound += probabilities[choice]
                    while probabilities[choice] == 0:  # the sum has rounded to below the noise
                        choice -= 1
                    choice = -1 if math.isnan(bound) else choice
                actions[start + row, part] = choice
                logits += count * FLOAT_BYTES


@routine
def categorical_log_probs(
    head: Record, distribution: Record, actions: Floats, masks: Masks, samples: Indices, out: int
) -> float:
    """Write each sample's log-probability at `out`, and return the sum of the entropies.

    Leaves log-probabilities in the head's outputs and probabilities in their gradients, for the next step.
    """
    sizes, log_probs = floats(distribution.sizes), floats(out)
    logs, probabilities = floats(head.outputs), floats(head.output_gradients)
    entropy = 0.0
    for row in range(len(samples)):
        first = row * head.width
        log_probs[row] = _ZERO
        rule_out(head.outputs + first * FLOAT_BYTES, masks, samples[row])
        for part in range(distribution.action_dim):
            count, action = int(sizes[part]), int(actions[samples[row], part])
            _softmax(head.outputs + first * FLOAT_BYTES, head.output_gradients + first * FLOAT_BYTES, count)
            log_probs[row] += logs[first + action] if 0 <= action < count else np.float32(np.nan)
            for choice in range(first, first + count):
                entropy -= probabilities[choice] * logs[choice]
            first += count
    return entropy


@routine
def categorical_gradients(
    head: Record,
    distribution: Record,
    actions: Floats,
    samples: Indices,
    slopes: int,
    entropy_slope: np.float32,
) -> None:
    """The logits' gradients, given the loss's slope in each log-probability and in every entropy."""
    sizes, log_prob_slopes = floats(distribution.sizes), floats(slopes)
    logs, gradients = floats(head.outputs), floats(head.output_gradients)
    for row in range(len(samples)):
        first, slope = row * head.width, log_prob_slopes[row]
        for part in range(distribution.action_dim):
            count, action = int(sizes[part]), int(actions[samples[row], part])
            entropy = _ZERO
            for choice in range(first, first + count):
                entropy -= gradients[choice] * logs[choice]
            for choice in range(first, first + count):
                pull = slope if choice == first + action else _ZERO
                gradients[choice] = pull - gradients[choice] * (
                    slope + entropy_slope * (logs[choice] + entropy)
                )
            first += count
