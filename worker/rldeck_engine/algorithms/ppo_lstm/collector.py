"""Fills a rollout with a recurrent policy, and keeps the state from which each step was taken."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rldeck_engine.arrays import Array, Floats, Indices, Masks, Observations
from rldeck_engine.collect.memory import Memory
from rldeck_engine.collect.rollouts import RolloutCollector
from rldeck_engine.envs.spaces import Obs, State, map_obs
from rldeck_engine.nets.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor

    from rldeck_engine.algorithms.ppo_lstm.networks import RecurrentActorCritic
    from rldeck_engine.nets.torch import Distribution


class History(NamedTuple):
    """How a full rollout's samples hang together in time."""

    in_order: Indices
    """The samples, one environment after the other."""
    previous: Indices
    """For each, the step before it in its episode; -1 where the rollout has none."""
    states: Floats
    """For each, what the networks remembered before it."""

    def firsts(self, rows: Indices) -> Indices:
        """The places in `rows` at which a sequence of consecutive steps begins."""
        return np.flatnonzero(np.append(True, self.previous[rows[1:]] != rows[:-1]))


class RecurrentCollector(RolloutCollector):
    history: History
    _learner: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        architecture = self._learner.architecture
        n_lstms = 1 + architecture.options["enable_critic_lstm"]
        self.memory = Memory(self.env.n_envs, n_lstms * architecture.state_size)
        """The actor's state, and then the critic's if that has an LSTM."""
        self._states = np.zeros((self.rollout.n_steps, *self.memory.state.shape), np.float32)
        self._act_and_evaluate = self._act_and_remember

    def _example_actions(self) -> Array:
        blank = Memory(self.env.n_envs, self._learner.architecture.state_size)
        actions: Array = self._learner.act(self.observations, None, state=blank.state)
        return actions

    def collect(self) -> bool:
        rollout = self.rollout
        self._states[rollout.position] = self.memory.state
        ended = super().collect()
        self.memory.follow(self.env, ended)
        if rollout.position == rollout.n_steps:
            self.history = self._history()
        return ended

    def _act_and_remember(
        self, observations: Observations, noise: Floats, masks: Masks | None = None
    ) -> tuple[Array, Floats, Floats]:
        distribution, values, state = self._advance(observations, masks, self.memory.state)
        self.memory.state[:] = state.numpy(force=True)
        sampled: tuple[Array, Floats, Floats] = self._learner.sampled(
            distribution, values, noise, observations
        )
        return sampled

    def _values(self, obs: Obs, envs: Indices | slice) -> Floats:
        """The memory is still that of the episode, also where the step has just ended it."""
        return self._values_from(self.encode(map_obs(lambda part: part[envs], obs)), self.memory.state[envs])

    def _values_from(self, observations: Observations, state: Floats) -> Floats:
        return self._advance(observations, None, state)[1].numpy(force=True)

    def _advance(
        self, observations: Observations, masks: Masks | None, state: Floats
    ) -> tuple[Distribution, Tensor, Tensor]:
        learner = self._learner
        networks: RecurrentActorCritic = learner.networks
        with torch.no_grad():
            valid = None if masks is None else learner.load(masks)
            return networks.advance(learner.inputs(observations), valid, learner.load(state))

    def _history(self) -> History:
        rollout = self.rollout
        envs = rollout.flat(np.broadcast_to(np.arange(self.env.n_envs), rollout.ended.shape))
        in_order = np.argsort(envs, kind="stable")
        before, after = in_order[:-1], in_order[1:]
        goes_on = (envs[before] == envs[after]) & ~rollout.flat(rollout.ended)[before]
        previous = np.full(len(envs), -1)
        previous[after[goes_on]] = before[goes_on]
        states = rollout.flat(self._states) if rollout.idle.any() else self._states.reshape(len(envs), -1)
        return History(in_order, previous, states)

    def restart_episodes(self) -> None:
        super().restart_episodes()
        self.memory.clear()

    def state_dict(self) -> State:
        own = {"memory": self.memory.state, "states": self._states[: self.rollout.position]}
        return super().state_dict() | own

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.memory.state[:] = state["memory"]
        self._states[: self.rollout.position] = state["states"]
