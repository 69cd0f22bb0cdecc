"""The critics of continuous actions: their targets, their losses, and their gradient in the actions.

All of it follows an `evaluate`, on a `CRITICS` record. Its arrays have the batch as their last axis.
"""

import numpy as np

from rldeck_engine.arrays import Floats

from .jit import routine, variable
from .mlp import backward, forward, layers_at
from .quantiles import quantile_huber
from .records import LAYER, Record
from .simd import FLOAT_BYTES, array_at, floats

_LAYER_BYTES = LAYER.itemsize


@routine
def evaluate(critics: Record, stack: int, count: int, observations: Floats, actions: Floats) -> None:
    """Run the first `count` networks of `stack`, the online ones or their targets, and pool their values."""
    (rows, seen), values = observations.shape, floats(critics.values)
    for critic in range(count):
        layers = layers_at(stack + critic * critics.depth * _LAYER_BYTES, critics.depth)
        first, head = layers[0], layers[critics.depth - 1]
        if seen + actions.shape[1] != first.n_inputs or rows != len(actions) or rows != critics.rows:
            raise ValueError("The observations and actions do not fit the critics")
        inputs, outputs = floats(first.inputs), floats(head.outputs)
        for row in range(rows):
            for column in range(seen):
                inputs[row * first.input_width + column] = observations[row, column]
            for part in range(actions.shape[1]):
                inputs[row * first.input_width + seen + part] = actions[row, part]
        forward(layers, rows)
        for output in range(critics.n_outputs):
            for row in range(rows):
                values[(critic * critics.n_outputs + output) * rows + row] = outputs[
                    row * head.width + output
                ]


@routine
def set_targets(critics: Record, kept: int, rewards: Floats, discounts: Floats) -> None:
    """A target from each of the `kept` lowest values. NaN counts as the lowest, and so reaches the loss."""
    values, targets, rows = floats(critics.values), floats(critics.targets), critics.rows
    for top in range(critics.count * critics.n_outputs - 1, kept - 1, -1):
        for other in range(top):
            for row in range(rows):
                low, high = values[other * rows + row], values[top * rows + row]
                swapped = (low > high) | (high != high)
                values[other * rows + row] = high if swapped else low
                values[top * rows + row] = low if swapped else high
    for index in range(kept):
        for row in range(rows):
            targets[index * rows + row] = rewards[row] + discounts[row] * values[index * rows + row]


@routine
def squared_errors(critics: Record, scale: float) -> float:
    """`scale` times the sum of the critics' mean squared errors. Writes its slopes."""
    values, targets, slopes = floats(critics.values), floats(critics.targets), floats(critics.slopes)
    rows, total = critics.rows, 0.0
    for critic in range(critics.count):
        for row in range(rows):
            error = values[critic * rows + row] - targets[row]
            total += error * error
            slopes[critic * rows + row] = error * np.float32(2 * scale / rows)
    return float(scale * total / rows)


@routine
def quantile_errors(critics: Record, kept: int) -> float:
    """The mean loss over all pairs of a quantile and a target. Writes its slopes."""
    rows, shape = critics.rows, (critics.n_outputs, critics.rows)
    targets, losses = array_at(critics.targets, (kept, rows)), array_at(critics.by_row, rows)
    for row in range(rows):
        losses[row] = 0
    for critic in range(critics.count):
        offset = critic * critics.n_outputs * rows * FLOAT_BYTES
        quantiles = array_at(critics.values + offset, shape)
        quantile_huber(quantiles, targets, losses, array_at(critics.slopes + offset, shape))
    size, slopes, total = critics.count * critics.n_outputs * rows, floats(critics.slopes), 0.0
    for i in range(size):
        slopes[i] /= np.float32(size * kept)
    for row in range(rows):
        total += losses[row]
    return float(total / (size * kept))


@routine
def weight_gradients(critics: Record) -> None:
    """From a loss's slopes."""
    rows, slopes = critics.rows, floats(critics.slopes)
    for critic in range(critics.count):
        layers = layers_at(critics.layers + critic * critics.depth * _LAYER_BYTES, critics.depth)
        head = layers[critics.depth - 1]
        gradients = floats(head.output_gradients)
        for output in range(critics.n_outputs):
            for row in range(rows):
                gradients[row * head.width + output] = slopes[
                    (critic * critics.n_outputs + output) * rows + row
                ]
        backward(layers, rows, variable(False))


@routine
def _lowest(critics: Record, count: int) -> float:
    """Note which critic values each row the lowest, and return the mean of those values."""
    values, lowest, rows, total = floats(critics.values), floats(critics.by_row), critics.rows, 0.0
    for row in range(rows):
        least, lowest[row] = values[row], 0
        for critic in range(1, count):
            value = values[critic * rows + row]
            if value < least or value != value:
                least, lowest[row] = value, critic
        total += least
    return float(total / rows)


@routine
def judge(critics: Record, count: int, by_mean: bool, gradients: Floats) -> float:
    """The mean of the rows' lowest values, or of all. Writes the gradient of minus that in the actions.

    A critic goes back over only the rows that it decides, which uses up its hidden values.
    """
    (rows, action_dim), lowest, value = gradients.shape, floats(critics.by_row), 0.0
    size = count * critics.n_outputs * rows if by_mean else rows
    if by_mean:
        values = floats(critics.values)
        for i in range(size):
            value += values[i] / size
    else:
        value = _lowest(critics, count)
    for critic in range(count):
        layers = layers_at(critics.layers + critic * critics.depth * _LAYER_BYTES, critics.depth)
        first, head, taken = layers[0], layers[critics.depth - 1], 0
        for row in range(rows):
            if by_mean or lowest[row] == critic:
                for index in range(critics.depth - 1 if taken < row else 0):
                    hidden, width = floats(layers[index].outputs), layers[index].width
                    for column in range(width):
                        hidden[taken * width + column] = hidden[row * width + column]
                for output in range(critics.n_outputs):
                    floats(head.output_gradients)[taken * head.width + output] = -1 / size
                taken += 1
        backward(layers, taken, variable(True))
        slopes, place = floats(first.input_gradients), first.n_inputs - action_dim
        for row in range(rows):
            if by_mean or lowest[row] == critic:
                for part in range(action_dim):
                    earlier = gradients[row, part] if by_mean and critic > 0 else np.float32(0)
                    gradients[row, part] = earlier + slopes[place + part]
                place += first.input_width
    return value
