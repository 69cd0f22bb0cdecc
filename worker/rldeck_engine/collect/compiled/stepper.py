"""Python's side of a leap: which runs can take one, what the loop is given, and how far it may go."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rldeck_engine.arrays import Array, Floats, Indices
from rldeck_engine.collect.compiled.caching import loop
from rldeck_engine.collect.compiled.stepping import NO_ACTION, Batch, Encoding, Seen, act, encode, step
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv
from rldeck_engine.envs.normalizer import NormalizerConfig
from rldeck_engine.envs.processed import ProcessedVecEnv
from rldeck_engine.envs.spaces import Space
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.jit import variable
from rldeck_engine.kernels.records import Boxed, Layers
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.learner import Learner

_SECONDS_PER_LEAP = 0.02
_SHORTEST_REACH = 2
_LABELS = (spaces.Discrete, spaces.MultiDiscrete)


class Leap(NamedTuple):
    rounds: int
    """How many steps each environment took."""
    outcome: int
    """Of the last of them, or `NO_ACTION` for one that was not taken."""
    results: list[Any]
    """Whatever else the loop returned."""


class Stepper:
    """Runs loops over one batch of compiled environments."""

    def __init__(self, env: VecEnv, source: CompiledVecEnv, architecture: Architecture) -> None:
        """`env` is `source`, or normalises it."""
        self.batch, self._source = _batch_of(env, source, architecture), source
        self.reach = _SHORTEST_REACH
        """The most rounds for the next leap. A loop has no clock, so this keeps a pause from waiting long."""

    def leap(self, function: Callable[..., tuple[Any, ...]], *arguments: Any) -> Leap:
        """A loop takes the batch first, and returns first its rounds and its last outcome."""
        started = perf_counter()
        try:
            rounds, outcome, *results = function(self.batch, *arguments)
        except Exception as error:
            self._source.explain(error)
            raise
        seconds = perf_counter() - started
        if seconds > _SECONDS_PER_LEAP:
            self.reach = max(int(rounds * _SECONDS_PER_LEAP / seconds / 2), _SHORTEST_REACH)
        elif rounds >= self.reach:
            self.reach *= 2
        self._source.flush_episodes()
        return Leap(rounds, outcome, results)

    def play(self, learner: Any, rounds: int) -> Leap:
        """The learner's most likely actions, until an episode ends."""
        return self.leap(_play, learner.head.layers, learner.head.distribution, rounds)


@loop
def _play(batch: Batch, actor: Layers, distribution: Boxed, rounds: int) -> tuple[int, int]:
    encode(batch.now, batch.encoding, variable(False))
    for taken in range(rounds):
        act(batch, actor, distribution, batch.controls[:0])
        outcome = step(batch)
        if outcome != RUNNING:
            return taken + (outcome != NO_ACTION), outcome
    return rounds, RUNNING


def stepper_for(env: VecEnv, architecture: Architecture, learner: Learner) -> Stepper | None:
    """None unless the environments are compiled, and kernels can do all from observation to action."""
    source = env.source if isinstance(env, ProcessedVecEnv) else env
    if not isinstance(source, CompiledVecEnv) or env.pipeline.stack or getattr(learner, "head", None) is None:
        return None
    if architecture.state_size:  # the loops carry no memory
        return None
    if not (_is_plain(env.observation_space) and _is_plain(env.action_space)):
        return None
    return Stepper(env, source, architecture)


def _is_plain(space: Space) -> bool:
    return isinstance(space, _LABELS) or (isinstance(space, spaces.Box) and space.dtype == np.float32)


def _batch_of(env: VecEnv, source: CompiledVecEnv, architecture: Architecture) -> Batch:
    space, action_space, n_envs = env.observation_space, env.action_space, env.n_envs
    config = env.normalizer.config if env.normalizer else NormalizerConfig()
    sizes = np.zeros(0, np.int64)
    if isinstance(space, _LABELS):
        sizes = np.array(space.n if isinstance(space, spaces.Discrete) else space.nvec, np.int64).ravel()
    obs_stats = return_stats = np.zeros(0)
    if env.normalizer and env.obs is not env.raw_obs:
        obs_stats = env.normalizer.obs_stats["obs"].packed
    if env.normalizer and env.rewards is not env.raw_rewards:
        return_stats = env.normalizer.return_stats.packed
    limits = map(float, (config.epsilon, config.clip_obs, config.clip_reward))

    def seen(raw: Any, obs: Any) -> Seen:
        inputs = np.zeros((n_envs, sizes.sum()), np.float32) if len(sizes) else obs.reshape(n_envs, -1)
        return Seen(*by_kind(raw, n_envs), inputs)

    fitted, choices = by_kind(source.actions, n_envs)
    low = high = np.zeros(0, np.float32)
    if isinstance(action_space, spaces.Box):
        low, high = action_space.low.flatten(), action_space.high.flatten()
    return Batch(
        handle=source.handle,
        now=seen(env.raw_obs, env.obs),
        final=seen(env.raw_final_obs, env.final_obs),
        encoding=Encoding(sizes, obs_stats, return_stats, *limits),
        training=isinstance(env, ProcessedVecEnv) and env.training,
        gamma=float(config.gamma),
        returns=env.returns if isinstance(env, ProcessedVecEnv) else np.zeros((0, 1)),
        raw_rewards=env.raw_rewards,
        rewards=env.rewards,
        terminated=env.terminated,
        truncated=env.truncated,
        masks=NO_MASKS if env.masks is None else env.masks,
        final_masks=NO_MASKS if env.final_masks is None else env.final_masks,
        choices=choices,
        controls=np.zeros_like(fitted),
        fitted=fitted,
        low=low,
        high=high,
        squashed=bool(architecture.squashes_actions),
    )


def by_kind(array: Array, rows: int) -> tuple[Floats, Indices]:
    """The same memory as a matrix, in the place of its type. The other has no columns.

    So one compiled loop serves continuous and discrete spaces alike.
    """
    matrix = array.reshape(rows, -1)
    if array.dtype == np.float32:
        return matrix, np.zeros((rows, 0), np.int64)
    return np.zeros((rows, 0), np.float32), matrix
