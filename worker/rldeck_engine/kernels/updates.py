"""Gradient steps of an actor and its critics, whichever algorithm's they are.

An algorithm's step is called through its address, so one loop serves them all and is compiled once.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba import types

from rldeck_engine.arrays import Array, Floats

from .jit import caller, kernel

MOST_STATISTICS = 4

GradientStep = Callable[[int, Floats, Floats, Floats, Floats, Floats, Floats, float, int, int, Array], int]
"""`step(record, observations, actions, rewards, next_observations, discounts, noise, learning_rate,
n_updates, gradient_step, totals)`. It adds its statistics to the first of `totals`, and returns how many."""

_VECTOR, _MATRIX = types.float32[::1], types.float32[:, ::1]
STEP_ARGUMENTS = (
    types.int64, _MATRIX, _MATRIX, _VECTOR, _MATRIX, _VECTOR, _VECTOR,
    types.float64, types.int64, types.int64, types.float64[::1],
)  # fmt: skip
_step = caller(STEP_ARGUMENTS)


class Update(NamedTuple):
    code: int
    """Of a `GradientStep`."""
    record: int
    """Where its networks and settings are described."""
    totals: Array
    counts: Array
    means: Array
    """Of each statistic, over the steps of the latest update that gave it."""


@kernel
def take_steps(
    update: Update, batches: tuple[Floats, Floats, Floats, Floats, Floats], noise: Floats,
    learning_rate: float, n_updates: int, gradient_step: int,
) -> int:  # fmt: skip
    """One for each minibatch and row of `noise`. Returns how many of the means it has written."""
    observations, actions, rewards, next_observations, discounts = batches
    for index in range(MOST_STATISTICS):
        update.totals[index] = update.counts[index] = 0
    most = 0
    for turn in range(len(rewards)):
        arguments = (
            update.record, observations[turn], actions[turn], rewards[turn], next_observations[turn],
            discounts[turn], noise[turn], learning_rate, n_updates + turn, gradient_step + turn,
            update.totals,
        )  # fmt: skip
        given = _step(update.code, arguments)
        most = max(most, given)
        for index in range(given):
            update.counts[index] += 1
    for index in range(most):
        update.means[index] = update.totals[index] / update.counts[index]
    return most
