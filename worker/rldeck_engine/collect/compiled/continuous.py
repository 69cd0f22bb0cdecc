"""The loop of the off-policy algorithms for Box actions."""

import math
from typing import NamedTuple

from rldeck_engine.arrays import Array, Floats
from rldeck_engine.collect.compiled.caching import loop
from rldeck_engine.collect.compiled.replay import Minibatches, Ring, collect, fill_normal, sample
from rldeck_engine.collect.compiled.stepping import (
    NO_ACTION,
    NOT_FINITE,
    Batch,
    encode,
    has_ended,
    must_return,
)
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.gaussian import draw
from rldeck_engine.kernels.jit import variable
from rldeck_engine.kernels.records import Boxed, Layers
from rldeck_engine.kernels.stepping import add_noise
from rldeck_engine.kernels.updates import Update, take_steps


class Exploring(NamedTuple):
    """The policy, and the random numbers for each round. Those that are not in use have no rows."""

    actor: Layers
    distribution: Boxed
    policy_noise: Floats
    """A whole block, of which a row is drawn every `noise_period` rounds since the last update."""
    noise_period: int
    uniform: Floats
    """Actions in place of the policy's, from zero to one."""
    noise_draws: Floats
    action_noise: Floats
    persistence: float
    scale: float


class Learning(NamedTuple):
    """The room for an update of `len(noise)` gradient steps, and what fills it."""

    update: Update
    drawn: Minibatches
    batches: tuple[Floats, Floats, Floats, Floats, Floats]
    """The same memory, as `take_steps` takes it."""
    noise: Floats
    uniform_source: tuple[int, int]
    normal_source: tuple[int, int]
    period: int
    counts_episodes: bool


@loop
def explore_and_improve(
    batch: Batch, ring: Ring, exploring: Exploring, learning: Learning, most_rounds: int, learns: bool,
    learning_rates: Array, counts: tuple[int, int, int, int], n_updates: int, each_episode: bool,
) -> tuple[int, int, tuple[int, int, int, int], int, int]:  # fmt: skip
    """`ContinuousAlgorithm.step`, again and again. It returns at an update that has no learning rate.

    `counts` are the buffer's rows, the used rows of the policy's noise, and the rounds and episodes since the
    last update. They are returned as they then stand, followed by the numbers of updates and of statistics.
    """
    rows, drawn, rounds, episodes = counts
    (n_envs, size), actions, update = batch.controls.shape, batch.controls, learning.update
    taken, outcome, updates, given, finite = 0, RUNNING, 0, 0, True
    encode(batch.now, batch.encoding, variable(False))
    while taken < most_rounds and finite and not must_return(outcome, each_episode):
        is_fresh = len(exploring.policy_noise) > 0 and rounds % exploring.noise_period == 0
        if is_fresh and drawn == len(exploring.policy_noise):
            break
        if len(exploring.uniform):
            for env in range(n_envs):
                for part in range(size):
                    actions[env, part] = 2 * exploring.uniform[taken, env, part] - 1
        else:
            noise = (
                exploring.policy_noise[drawn + is_fresh - 1] if len(exploring.policy_noise) else actions[:0]
            )
            draw(exploring.actor, exploring.distribution, batch.now.inputs, noise, actions)
        if len(exploring.noise_draws):
            add_noise(
                actions, exploring.noise_draws[taken], exploring.action_noise, exploring.persistence,
                exploring.scale, actions,
            )  # fmt: skip

        outcome, ended = collect(ring, rows, batch)
        taken += outcome != NO_ACTION
        if outcome >= NOT_FINITE:
            break
        rows, drawn, rounds, episodes = rows + 1, drawn + is_fresh, rounds + 1, episodes + ended
        for env in range(len(exploring.action_noise)):
            for part in range(size if has_ended(batch, env) else 0):
                exploring.action_noise[env, part] = 0

        if (episodes if learning.counts_episodes else rounds) < learning.period:
            continue
        if learns:
            if updates == len(learning_rates):
                break
            sample(
                ring, min(rows * n_envs, len(ring.rewards)), learning.uniform_source, batch, learning.drawn
            )
            fill_normal(learning.normal_source, learning.noise)
            done = n_updates + updates * len(learning.noise)
            written = take_steps(
                update, learning.batches, learning.noise, learning_rates[updates], done, variable(0)
            )
            updates, given = updates + 1, max(given, written)
            for index in range(written):
                finite &= math.isfinite(update.means[index])
        rounds = episodes = 0
    return taken, outcome, (rows, drawn, rounds, episodes), updates, given
