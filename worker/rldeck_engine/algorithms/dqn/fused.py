"""DQN's gradient steps in one kernel, with double Q-learning, dueling heads and importance weights."""

import math
from typing import Any

import numpy as np

from rldeck_engine.algorithms.base import Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.dqn.algorithm import DQN
from rldeck_engine.arrays import Floats, Indices
from rldeck_engine.kernels.categorical import argmax
from rldeck_engine.kernels.jit import kernel, routine, variable
from rldeck_engine.kernels.mlp import backward, forward, load_rows
from rldeck_engine.kernels.optimizers import descend
from rldeck_engine.kernels.records import Boxed, Layers
from rldeck_engine.kernels.simd import FLOAT_BYTES, floats
from rldeck_engine.nets.fused.learner import NOTHING
from rldeck_engine.nets.fused.q_network import FusedQNetwork


class FusedDQN(DQN):
    unsaved = ["_judge", "_variant", "_errors"]
    learner: FusedQNetwork
    optimizer: Any

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        hyperparams = self.hyperparams
        self._judge = self.learner.target if hyperparams.target_network else self.learner.online
        self._variant = (self.architecture.dueling, hyperparams.double_q, hyperparams.loss == "huber")
        self._errors = NOTHING

    def learn(self, batches: Any) -> Stats:
        online = self.learner.online
        if self._errors.shape != batches.rewards.shape:
            self._errors = np.empty_like(batches.rewards)
            online.reserve(self._errors.shape[1])
            self._judge.reserve(self._errors.shape[1])
        observations, actions, rewards, next_observations, discounts, weights = batches
        loss = improve_q_values(
            online.layers, self._judge.layers, self.optimizer.record, observations, actions, rewards,
            next_observations, discounts, NOTHING if weights is None else weights, self._errors,
            float(self.learning_rate), *self._variant,
        )  # fmt: skip
        self.n_updates += len(rewards)
        self.gradient_step += len(rewards)
        if weights is not None:
            self.collector.reprioritize(self._errors)
        return {"loss": loss}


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
