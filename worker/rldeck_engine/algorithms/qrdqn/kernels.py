"""QR-DQN's gradient steps, and DQN's loop around them."""

from typing import NamedTuple

import numpy as np

from rldeck_engine.algorithms.dqn import kernels as dqn
from rldeck_engine.arrays import Floats, Indices, Masks
from rldeck_engine.collect.compiled.caching import loop_like
from rldeck_engine.kernels.categorical import argmax, rule_out
from rldeck_engine.kernels.jit import kernel, routine, variable
from rldeck_engine.kernels.mlp import backward, forward, load_rows
from rldeck_engine.kernels.optimizers import descend
from rldeck_engine.kernels.quantiles import quantile_huber
from rldeck_engine.kernels.records import Boxed, Layers, Record
from rldeck_engine.kernels.simd import FLOAT_BYTES, floats


class Quantiles(NamedTuple):
    """What an update needs beyond DQN's. The matrices are room, a row a quantile and a column a sample."""

    double_q: bool
    actor: Layers
    """The online network, with a head that gives each action's mean."""
    values: Floats
    targets: Floats
    slopes: Floats


@routine
def _average(means: int, outputs: int, count: int, n_actions: int) -> None:
    """Each action's mean over `count` quantiles, from and to these addresses."""
    out, values = floats(means), floats(outputs)
    for action in range(n_actions):
        total = np.float32(0)
        for quantile in range(count):
            total += values[quantile * n_actions + action]
        out[action] = total / np.float32(count)


@kernel
def average_head(online: Layers, actor: Layers) -> None:
    """The head is linear, so the mean of its weights gives the mean of its outputs, in far fewer products."""
    head, mean = online[len(online) - 1], actor[len(actor) - 1]
    for row in range(head.n_inputs + 1):
        _average(
            mean.weights + row * mean.width * FLOAT_BYTES, head.weights + row * head.width * FLOAT_BYTES,
            head.n_outputs // mean.n_outputs, mean.n_outputs,
        )  # fmt: skip


@routine
def _quantiles(layers: Layers, observations: Floats) -> Record:
    """Leaves them in the outputs of the head, which it returns."""
    forward(layers, load_rows(layers, observations, variable(0)))
    return layers[len(layers) - 1]


@kernel
def improve_quantiles(
    online: Layers, target: Layers, optimizer: Boxed, observations: Floats, actions: Indices,
    rewards: Floats, next_observations: Floats, next_masks: Masks, discounts: Floats, importance: Floats,
    losses: Floats, learning_rate: float, room: Quantiles,
) -> float:  # fmt: skip
    """As `improve_q_values`, but it writes each sample's loss where that writes its error."""
    mean = room.actor[len(room.actor) - 1]
    (steps, rows), count, n_actions = rewards.shape, len(room.values), mean.n_outputs
    total = 0.0
    for turn in range(steps):
        judge = _quantiles(target, next_observations[turn])
        chooser = _quantiles(online, next_observations[turn]) if room.double_q else judge
        outputs, width = floats(judge.outputs), judge.width
        for row in range(rows):
            _average(mean.outputs, chooser.outputs + row * width * FLOAT_BYTES, count, n_actions)
            rule_out(mean.outputs, next_masks, turn * rows + row)
            best = argmax(mean.outputs, n_actions)
            reward = rewards[turn, row] if best >= 0 else np.float32(np.nan)
            first, discount = row * width + max(best, 0), discounts[turn, row]
            for quantile in range(count):
                room.targets[quantile, row] = reward + discount * outputs[first + quantile * n_actions]

        head = _quantiles(online, observations[turn])
        outputs, gradients = floats(head.outputs), floats(head.output_gradients)
        for row in range(rows):
            if not 0 <= actions[turn, row] < n_actions:
                raise ValueError("A replayed action is outside the action space")
            first, losses[turn, row] = row * width + actions[turn, row], 0
            for quantile in range(count):
                room.values[quantile, row] = outputs[first + quantile * n_actions]
        quantile_huber(room.values, room.targets, losses[turn], room.slopes)

        for i in range(rows * width):
            gradients[i] = 0
        for row in range(rows):
            losses[turn, row] /= count
            share = (importance[turn, row] if len(importance) else 1.0) / rows
            total += share * losses[turn, row]
            first, scale = row * width + actions[turn, row], np.float32(share / count)
            for quantile in range(count):
                gradients[first + quantile * n_actions] = scale * room.slopes[quantile, row]
        backward(online, rows, variable(False))
        descend(optimizer, learning_rate)
    average_head(online, room.actor)
    return float(total / steps)


explore_and_learn = loop_like(dqn.explore_and_learn, improve_q_values=improve_quantiles)
