"""The loop that fills a rollout."""

from typing import NamedTuple

import numpy as np

from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.collect.compiled.caching import loop
from rldeck_engine.collect.compiled.stepping import (
    NO_ACTION,
    NOT_FINITE,
    Batch,
    act,
    copy_row,
    encode,
    has_ended,
    must_return,
    step,
)
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.jit import variable
from rldeck_engine.kernels.mlp import infer
from rldeck_engine.kernels.records import Boxed, Layers


class Filling(NamedTuple):
    """A rollout's arrays, and what fills them. The first four have a row for each sample."""

    observations: Floats
    controls: Floats
    choices: Indices
    masks: Masks
    rewards: Floats
    ended: Array
    actor: Layers
    distribution: Boxed
    critic: Layers
    gamma: float
    value: Floats
    """Scratch, (1, 1)."""
    noise: Floats
    noise_period: int


@loop
def fill(
    batch: Batch, rollout: Filling, position: int, drawn: int, rounds: int, each_episode: bool
) -> tuple[int, int, int]:
    """`RolloutCollector.collect` from row `position` on, while the block of noise lasts.

    `drawn` counts the rows of noise that are used, and is returned as it then stands.
    """
    encode(batch.now, batch.encoding, variable(False))
    n_envs, outcome = len(batch.rewards), RUNNING
    for taken in range(rounds):
        row = position + taken
        is_fresh = row % rollout.noise_period == 0
        if is_fresh and drawn == len(rollout.noise):
            return taken, outcome, drawn
        act(batch, rollout.actor, rollout.distribution, rollout.noise[drawn + is_fresh - 1])
        for env in range(n_envs):
            copy_row(rollout.observations, row * n_envs + env, batch.now.inputs, env)
            copy_row(rollout.controls, row * n_envs + env, batch.controls, env)
            copy_row(rollout.choices, row * n_envs + env, batch.choices, env)
            copy_row(rollout.masks, row * n_envs + env, batch.masks, env)

        outcome = step(batch)
        if outcome >= NOT_FINITE:
            return taken + (outcome != NO_ACTION), outcome, drawn
        drawn += is_fresh
        for env in range(n_envs):
            rollout.rewards[row, env] = batch.rewards[env]
            rollout.ended[row, env] = has_ended(batch, env)
            if batch.truncated[env]:
                infer(rollout.critic, batch.final.inputs[env : env + 1], rollout.value)
                rollout.rewards[row, env] += np.float32(rollout.gamma) * rollout.value[0, 0]
        if must_return(outcome, each_episode):
            return taken + 1, outcome, drawn
    return rounds, outcome, drawn
