"""An actor-critic's loss on a minibatch, clipped or plain, and its gradient."""

import math

import numpy as np

from rldeck_engine.arrays import Floats, Indices, Masks

from .categorical import categorical_gradients, categorical_log_probs
from .gaussian import gaussian_gradients, gaussian_log_probs
from .jit import kernel, routine, variable
from .mlp import backward, forward, gather_rows
from .optimizers import descend
from .records import CATEGORICAL, Boxed, Layers, Record
from .simd import floats

LossArguments = tuple[
    Layers, Layers, Boxed, Boxed, Floats, Floats, Masks, Floats, Floats, Floats, Floats, float, float
]
"""What `differentiate_loss` and `descend_through` take before the samples' rows."""


@routine
def _log_probs(
    actor: Layers, distribution: Record, observations: Floats, actions: Floats, masks: Masks,
    samples: Indices, out: int,
) -> float:  # fmt: skip
    gather_rows(actor, observations, samples)
    forward(actor, len(samples))
    head = actor[len(actor) - 1]
    if distribution.kind == CATEGORICAL:
        return categorical_log_probs(head, distribution, actions, masks, samples, out)
    return gaussian_log_probs(head, distribution, actions, samples, out)


@kernel
def evaluate_actions(
    actor: Layers, boxed_distribution: Boxed, boxed_loss: Boxed, observations: Floats, actions: Floats,
    masks: Masks, order: Indices, results: Floats,
) -> None:  # fmt: skip
    """The log-probabilities of the samples that `order` names."""
    distribution, loss = boxed_distribution[0], boxed_loss[0]
    log_probs, capacity = floats(loss.log_probs), actor[0].capacity
    for start in range(0, len(order), capacity):
        samples = order[start : start + capacity]
        _log_probs(actor, distribution, observations, actions, masks, samples, loss.log_probs)
        for row in range(len(samples)):
            results[start + row] = log_probs[row]


@routine
def _advantage_scaling(advantages: Floats, samples: Indices) -> tuple[float, float]:
    """The minibatch's mean, and the inverse of its deviation."""
    mean = squares = 0.0
    for row in range(len(samples)):
        mean += advantages[samples[row]]
    mean /= len(samples)
    for row in range(len(samples)):
        offset = advantages[samples[row]] - mean
        squares += offset * offset
    return mean, 1 / (math.sqrt(squares / (len(samples) - 1)) + 1e-8)


@routine
def _policy_loss(
    loss: Record, old_log_probs: Floats, advantages: Floats, samples: Indices, clip_range: float
) -> tuple[float, float, float]:
    """The loss, the fraction clipped and the KL estimate. Writes the slope in each log-probability."""
    log_probs, slopes = floats(loss.log_probs), floats(loss.log_prob_gradients)
    share = 1 / len(samples)
    mean, scale = 0.0, 1.0
    if loss.normalize_advantage and len(samples) > 1:
        mean, scale = _advantage_scaling(advantages, samples)
    objective = clipped = kl = 0.0
    for row in range(len(samples)):
        advantage = (advantages[samples[row]] - mean) * scale
        if math.isnan(clip_range):
            objective += advantage * log_probs[row]
            slopes[row] = -advantage * share
            continue
        log_ratio = log_probs[row] - old_log_probs[samples[row]]
        ratio = np.exp(log_ratio)
        free, bounded = advantage * ratio, advantage * min(max(ratio, 1 - clip_range), 1 + clip_range)
        objective += bounded if bounded < free else free
        slopes[row] = 0.0 if bounded < free else -free * share
        clipped += abs(ratio - 1) > clip_range
        kl += ratio - 1 - log_ratio
    return -objective * share, clipped * share, kl * share


@routine
def _value_loss(
    head: Record, vf_coef: float, old_values: Floats, returns: Floats, samples: Indices, clip_range: float
) -> float:
    values, gradients = floats(head.outputs), floats(head.output_gradients)
    total, slope = 0.0, 2 * vf_coef / len(samples)
    for row in range(len(samples)):
        value, old = values[row * head.width], old_values[samples[row]]
        held = abs(value - old) > clip_range
        error = (old + math.copysign(clip_range, value - old) if held else value) - returns[samples[row]]
        total += error * error
        gradients[row * head.width] = 0.0 if held else slope * error
    return total / len(samples)


@kernel
def differentiate_loss(
    actor: Layers, critic: Layers, boxed_distribution: Boxed, boxed_loss: Boxed, observations: Floats,
    actions: Floats, masks: Masks, old_values: Floats, old_log_probs: Floats, advantages: Floats,
    returns: Floats, clip_range: float, clip_range_vf: float, samples: Indices,
) -> tuple[float, float, float, float, float, float]:  # fmt: skip
    """Writes the gradient, and returns the loss, its policy, value and entropy terms, clipped share and KL.

    A `clip_range` of NaN gives the plain policy gradient, and an infinite `clip_range_vf` clips no value.
    """
    distribution, loss = boxed_distribution[0], boxed_loss[0]
    head, value_head, rows = actor[len(actor) - 1], critic[len(critic) - 1], len(samples)
    entropy = _log_probs(actor, distribution, observations, actions, masks, samples, loss.log_probs)
    entropy_loss = -entropy / rows
    policy_loss, clip_fraction, kl = _policy_loss(loss, old_log_probs, advantages, samples, clip_range)
    slopes, entropy_slope = loss.log_prob_gradients, np.float32(-loss.ent_coef / rows)
    if distribution.kind == CATEGORICAL:
        categorical_gradients(head, distribution, actions, samples, slopes, entropy_slope)
    else:
        gaussian_gradients(head, distribution, actions, samples, slopes, entropy_slope)
    backward(actor, rows, variable(False))

    gather_rows(critic, observations, samples)
    forward(critic, rows)
    value_loss = _value_loss(value_head, loss.vf_coef, old_values, returns, samples, clip_range_vf)
    backward(critic, rows, variable(False))

    total = policy_loss + loss.ent_coef * entropy_loss + loss.vf_coef * value_loss
    return total, policy_loss, value_loss, entropy_loss, clip_fraction, kl


@kernel
def descend_through(
    actor: Layers, critic: Layers, distribution: Boxed, loss: Boxed, observations: Floats,
    actions: Floats, masks: Masks, old_values: Floats, old_log_probs: Floats, advantages: Floats,
    returns: Floats, clip_range: float, clip_range_vf: float, order: Indices, batch_size: int,
    optimizer: Boxed, learning_rate: float,
) -> tuple[float, float, float, float, float, float]:  # fmt: skip
    """A gradient step for each minibatch. Returns the last one's loss, and the other figures' means."""
    total = policy = value = entropy = clipped = kl = count = 0.0
    for start in range(0, len(order), batch_size):
        stats = differentiate_loss(
            actor, critic, distribution, loss, observations, actions, masks, old_values, old_log_probs,
            advantages, returns, clip_range, clip_range_vf, order[start : start + batch_size],
        )  # fmt: skip
        descend(optimizer, learning_rate)
        total, count = stats[0], count + 1
        policy, value, entropy = policy + stats[1], value + stats[2], entropy + stats[3]
        clipped, kl = clipped + stats[4], kl + stats[5]
    return total, policy / count, value / count, entropy / count, clipped / count, kl / count
