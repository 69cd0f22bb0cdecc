"""Gradient clipping, the optimisers' update rules and Polyak averaging, over flat arrays."""

import math

import numpy as np

from rldeck_engine.arrays import Floats

from .jit import kernel, routine
from .records import ADAM, ADAMW, OPTIMIZER, RMSPROP_TF, SGD, Boxed, Record
from .simd import array_at, arrays_of, dot, floats

optimizer_at = arrays_of(OPTIMIZER)

_ZERO = np.float32(0)
# The moments of a dead ReLU's weights decay into denormals, on which some processors are 100 times slower.
_NEGLIGIBLE = np.float32(1e-30)


@routine
def _clipping_factor(optimizer: Record) -> float:
    if optimizer.max_grad_norm == math.inf:
        return 1.0
    norm = math.sqrt(dot(optimizer.gradients, optimizer.gradients, optimizer.size))
    factor: float = optimizer.max_grad_norm / (norm + 1e-6)
    return 1.0 if factor > 1.0 else factor


@routine
def _adam(optimizer: Record, factor: np.float32, learning_rate: float) -> None:
    weights, gradients = floats(optimizer.weights), floats(optimizer.gradients)
    means, squares = floats(optimizer.means), floats(optimizer.squares)
    mean_rate, square_rate = np.float32(1 - optimizer.mean_decay), np.float32(1 - optimizer.square_decay)
    square_decay, eps = np.float32(optimizer.square_decay), np.float32(optimizer.eps)
    step_size = np.float32(learning_rate / (1 - optimizer.mean_decay ** float(optimizer.step)))
    unbias = np.float32(1 / math.sqrt(1 - optimizer.square_decay ** float(optimizer.step)))
    for i in range(optimizer.size):
        gradient = gradients[i] * factor
        mean = means[i] + mean_rate * (gradient - means[i])
        square = square_decay * squares[i] + square_rate * gradient * gradient
        means[i] = _ZERO if abs(mean) < _NEGLIGIBLE else mean
        squares[i] = _ZERO if square < _NEGLIGIBLE else square
        weights[i] -= step_size * mean / (np.sqrt(square) * unbias + eps)


@routine
def _rmsprop(optimizer: Record, factor: np.float32, learning_rate: float) -> None:
    weights, gradients, squares = (
        floats(optimizer.weights),
        floats(optimizer.gradients),
        floats(optimizer.squares),
    )
    decay, rate = np.float32(optimizer.square_decay), np.float32(1 - optimizer.square_decay)
    inside = np.float32(optimizer.eps if optimizer.rule == RMSPROP_TF else 0.0)
    outside = np.float32(optimizer.eps) - inside
    step_size = np.float32(learning_rate)
    for i in range(optimizer.size):
        gradient = gradients[i] * factor
        square = decay * squares[i] + rate * gradient * gradient
        squares[i] = _ZERO if square < _NEGLIGIBLE else square
        weights[i] -= step_size * gradient / (np.sqrt(square + inside) + outside)


@kernel
def descend(boxed: Boxed, learning_rate: float) -> None:
    """Clip the gradients by their norm and take one step, as torch.optim would."""
    optimizer = boxed[0]
    optimizer.step += 1
    weights, gradients = floats(optimizer.weights), floats(optimizer.gradients)
    factor = np.float32(_clipping_factor(optimizer))
    if optimizer.weight_decay != 0:
        decoupled = optimizer.rule == ADAMW
        penalty = np.float32(0.0 if decoupled else optimizer.weight_decay)
        shrink = np.float32(1 - learning_rate * optimizer.weight_decay if decoupled else 1.0)
        for i in range(optimizer.size):
            gradients[i] = gradients[i] * factor + penalty * weights[i]
            weights[i] *= shrink
        factor = np.float32(1)
    if optimizer.rule == SGD:
        step_size = np.float32(learning_rate) * factor
        for i in range(optimizer.size):
            weights[i] -= step_size * gradients[i]
    elif optimizer.rule in (ADAM, ADAMW):
        _adam(optimizer, factor, learning_rate)
    else:
        _rmsprop(optimizer, factor, learning_rate)


@kernel
def polyak(target: Floats, online: Floats, tau: float) -> None:
    """Move the target's weights a fraction `tau` of the way to the online ones."""
    keep, take = np.float32(1 - tau), np.float32(tau)
    for i in range(len(target)):
        target[i] = keep * target[i] + take * online[i]


@routine
def follow(target: int, boxed: Boxed, tau: float) -> None:
    """`polyak` for the target, at this address, of an optimiser's weights."""
    size = boxed[0].size
    polyak(array_at(target, size), array_at(boxed[0].weights, size), tau)
