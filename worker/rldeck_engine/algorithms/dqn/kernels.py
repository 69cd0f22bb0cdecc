"""DQN's gradient steps, with double Q-learning, dueling heads and importance weights; and its whole loop."""

import math
from typing import Any, NamedTuple

import numpy as np

from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.collect.compiled.caching import loop
from rldeck_engine.collect.compiled.replay import Minibatches, Ring, collect, sample
from rldeck_engine.collect.compiled.stepping import NO_ACTION, NOT_FINITE, Batch, encode, must_return
from rldeck_engine.kernels.categorical import argmax, choose, rule_out
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.jit import kernel, routine, variable
from rldeck_engine.kernels.mlp import backward, forward, load_rows
from rldeck_engine.kernels.optimizers import descend, polyak
from rldeck_engine.kernels.records import Boxed, Layers
from rldeck_engine.kernels.simd import FLOAT_BYTES, floats
from rldeck_engine.kernels.stepping import epsilon_greedy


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
    rewards: Floats, next_observations: Floats, next_masks: Masks, discounts: Floats, importance: Floats,
    errors: Floats, learning_rate: float, variant: tuple[bool, bool, bool],
) -> float:  # fmt: skip
    """One gradient step for each minibatch. Writes the TD errors and returns the mean loss.

    `next_masks` has the rows of all minibatches, and `importance` has none where all samples weigh the same.
    """
    dueling, double_q, huber = variant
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
    for turn in range(steps):
        _q_values(target, next_observations[turn], dueling)
        if double_q:
            _q_values(online, next_observations[turn], dueling)
        for row in range(rows):
            rule_out(chooser + row * width * FLOAT_BYTES, next_masks, turn * rows + row)
            best = argmax(chooser + row * width * FLOAT_BYTES, n_actions)
            next_value = next_values[row * width + best] if best >= 0 else np.float32(np.nan)
            errors[turn, row] = -(rewards[turn, row] + discounts[turn, row] * next_value)

        _q_values(online, observations[turn], dueling)
        for row in range(rows):
            first, action = row * width, actions[turn, row]
            if not 0 <= action < n_actions:
                raise ValueError("A replayed action is outside the action space")
            errors[turn, row] += values[first + action]
            error = float(errors[turn, row])
            if not huber:
                loss, slope = error * error, 2 * error
            elif abs(error) > 1:
                loss, slope = abs(error) - 0.5, math.copysign(1.0, error)
            else:
                loss, slope = 0.5 * error * error, error
            share = (importance[turn, row] if len(importance) else 1.0) / rows
            total += share * loss
            for i in range(first, first + n_actions):
                gradients[i] = -share * slope / n_actions if dueling else 0.0
            gradients[first + action] += share * slope
            if dueling:
                gradients[first + n_actions] = share * slope
        backward(online, rows, variable(False))
        descend(optimizer, learning_rate)
    return float(total / steps)


class QLearning(NamedTuple):
    """The networks, and the room for an update of `len(errors)` gradient steps."""

    actor: Layers
    distribution: Boxed
    n_actions: int
    online: Layers
    judge: Layers
    optimizer: Boxed
    weights: Floats
    target_weights: Floats
    variant: Any
    """The last argument of the gradient steps."""
    drawn: Minibatches
    batches: tuple[Floats, Indices, Floats, Floats, Floats]
    """The same memory, as `improve_q_values` takes it."""
    errors: Floats


class Rhythm(NamedTuple):
    """When an update is due and when the target follows, each in rounds or in episodes."""

    train_period: int
    train_counts_episodes: bool
    target_period: int
    target_counts_episodes: bool
    tau: float
    learns: bool
    """If not, as while warming up, an update that is due is skipped."""


@routine
def _explore(batch: Batch, q: QLearning, draws: Floats, epsilon: float) -> None:
    for env in range(len(draws)):
        if draws[env, 0] >= epsilon:  # if none is greedy, the network is not asked
            choose(q.actor, q.distribution, batch.now.inputs, draws[:0], batch.masks, batch.choices)
            break
    actions = batch.choices[:, 0]
    epsilon_greedy(actions, draws, epsilon, q.n_actions, batch.masks, actions)


@routine
def _update_target(q: QLearning, tau: float) -> None:
    if tau != 1:
        polyak(q.target_weights, q.weights, tau)
        return
    for i in range(len(q.weights)):
        q.target_weights[i] = q.weights[i]


@loop
def explore_and_learn(
    batch: Batch, ring: Ring, q: QLearning, rhythm: Rhythm, draws: Floats, epsilons: Array,
    learning_rates: Array, source: tuple[int, int], counts: tuple[int, int, int, int], each_episode: bool,
) -> tuple[int, int, tuple[int, int, int, int], int, float]:  # fmt: skip
    """`DQN.step` for each of `epsilons`. It returns at an update that is due and has no learning rate.

    `counts` are the buffer's rows, the target's age, and the rounds and episodes since the last update. They
    are returned as they then stand, followed by the number of updates and the last one's loss.
    """
    rows, target_age, rounds, episodes = counts
    n_envs, taken, outcome, updates, loss = len(batch.rewards), 0, RUNNING, 0, 0.0
    encode(batch.now, batch.encoding, variable(False))
    while taken < len(epsilons) and math.isfinite(loss) and not must_return(outcome, each_episode):
        _explore(batch, q, draws[taken], epsilons[taken])
        outcome, ended = collect(ring, rows, batch)
        taken += outcome != NO_ACTION
        if outcome >= NOT_FINITE:
            break
        rows, rounds, episodes = rows + 1, rounds + 1, episodes + ended

        target_age += ended if rhythm.target_counts_episodes else 1
        if target_age >= rhythm.target_period:
            target_age %= rhythm.target_period
            _update_target(q, rhythm.tau)

        if (episodes if rhythm.train_counts_episodes else rounds) < rhythm.train_period:
            continue
        if rhythm.learns:
            if updates == len(learning_rates):
                break
            sample(ring, min(rows * n_envs, len(ring.rewards)), source, batch, q.drawn)
            before, actions, rewards, after, discounts = q.batches
            loss = improve_q_values(
                q.online, q.judge, q.optimizer, before, actions, rewards, after, q.drawn.next_masks,
                discounts, q.errors[:0], q.errors, learning_rates[updates], q.variant,
            )  # fmt: skip
            updates += 1
        rounds = episodes = 0
    return taken, outcome, (rows, target_age, rounds, episodes), updates, loss
