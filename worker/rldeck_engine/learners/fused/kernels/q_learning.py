"""DQN's update, with double Q-learning, dueling heads and importance weights."""

import math

import numpy as np

from rldeck_engine.learners.batches import Floats, Indices

from .categorical import argmax
from .jit import kernel, routine, variable
from .mlp import backward, forward, load_rows
from .optimizers import descend
from .records import Boxed, Layers
from .simd import FLOAT_BYTES, floats


@routine
def _q_values(layers: Layers, observations: Floats, dueling: bool) -> None:
    """Leave them in the head's outputs. A dueling head's last output is the state's value."""
    rows = load_rows(layers, observations, variable(0))
    forward(layers, rows)
    if dueling:
        head = layers[len(layers) - 1]
        outputs, n_actions = floats(head.outputs), head.n_outputs - 1
        for row in range(rows):
            first = row * head.width
            total = 0.0
            for i in range(first, first + n_actions):
                total += outputs[i]
            for i in range(first, first + n_actions):
                outputs[i] += outputs[first + n_actions] - total / n_actions


@kernel
def improve_q_values(
    online: Layers, target: Layers, optimizer: Boxed, observations: Floats, actions: Indices,
    rewards: Floats, next_observations: Floats, discounts: Floats, importance: Floats, errors: Floats,
    learning_rate: float, dueling: bool, double_q: bool, huber: bool,
) -> float:  # fmt: skip
    """One gradient step for each minibatch. Writes the TD errors and returns the mean loss.

    `importance` has no rows where all samples weigh the same.
    """
    head, target_head = online[len(online) - 1], target[len(target) - 1]
    values, gradients, next_values = (
        floats(head.outputs),
        floats(head.output_gradients),
        floats(target_head.outputs),
    )
    chooser = head.outputs if double_q else target_head.outputs
    width, n_actions = head.width, head.n_outputs - dueling
    steps, rows = rewards.shape
    total = 0.0
    for step in range(steps):
        _q_values(target, next_observations[step], dueling)
        if double_q:
            _q_values(online, next_observations[step], dueling)
        for row in range(rows):
            best = argmax(chooser + row * width * FLOAT_BYTES, n_actions)
            next_value = next_values[row * width + best] if best >= 0 else np.float32(np.nan)
            errors[step, row] = -(rewards[step, row] + discounts[step, row] * next_value)

        _q_values(online, observations[step], dueling)
        for row in range(rows):
            first, action = row * width, actions[step, row]
            if not 0 <= action < n_actions:
                raise ValueError("A replayed action is outside the action space")
            errors[step, row] += values[first + action]
            error = float(errors[step, row])
            if not huber:
                loss, slope = error * error, 2 * error
            elif abs(error) > 1:
                loss, slope = abs(error) - 0.5, math.copysign(1.0, error)
            else:
                loss, slope = 0.5 * error * error, error
            share = (importance[step, row] if len(importance) else 1.0) / rows
            total += share * loss
            for i in range(first, first + n_actions):
                gradients[i] = -share * slope / n_actions if dueling else 0.0
            gradients[first + action] += share * slope
            if dueling:
                gradients[first + n_actions] = share * slope
        backward(online, rows, variable(False))
        descend(optimizer, learning_rate)
    return float(total / steps)
