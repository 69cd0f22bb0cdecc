"""On-policy collection: the current policy fills a rollout."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rldeck_engine.arrays import Array, Floats, Indices
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.collect.acting import sampling_draws
from rldeck_engine.collect.collector import Budget, Collector
from rldeck_engine.collect.compiled.rollouts import Filling, fill
from rldeck_engine.collect.compiled.stepper import by_kind
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Obs, State, map_obs
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.learner import ActorCriticLearner, EvaluatesWhileActing, Learner


class Critic(NamedTuple):
    """What gives a rollout its values and log-probabilities, and the discount that it learns under."""

    learner: ActorCriticLearner
    gamma: float
    gives_log_probs: bool = True


class RolloutCollector(Collector):
    def __init__(
        self,
        env: VecEnv,
        architecture: Architecture,
        budget: Budget,
        learner: Learner,
        rng: np.random.Generator,
        *,
        n_steps: int,
        noise_period: int = 1,
        critic: Critic | None = None,
    ) -> None:
        """The policy samples with new noise every `noise_period` steps of a rollout."""
        super().__init__(env, architecture, budget)
        self._learner, self._critic, self._noise_period = learner, critic, noise_period
        self._noise = sampling_draws(learner, architecture, env.n_envs, rng)
        self.rollout = Rollout(n_steps, self.observations, self._example_actions(), env.masks)
        # For an MLP, one pass over the whole rollout is far cheaper than values at every step.
        self._act_and_evaluate = None
        if critic and not architecture.is_flat and isinstance(learner, EvaluatesWhileActing):
            self._act_and_evaluate = learner.act_and_evaluate

    def _example_actions(self) -> Array:
        """For their shape and type."""
        return self._learner.act(self.observations, None)

    def collect(self) -> bool:
        """Add one step to the rollout, and return whether any episode ended."""
        rollout, env = self.rollout, self.env
        row = rollout.position
        observations, masks = self.encode(env.obs), env.masks
        noise = self._noise.last() if row % self._noise_period else self._noise.next()
        if self._act_and_evaluate is None:
            actions = self._learner.act(observations, noise, masks)
        else:
            actions, rollout.values[row], rollout.log_probs[row] = self._act_and_evaluate(
                observations, noise, masks
            )
        if type(stored := rollout.observations) is np.ndarray:  # spared a call
            stored[row] = observations
        else:
            rollout.store_observations(observations)
        rollout.actions[row] = actions
        if rollout.masks is not None:
            rollout.masks[row] = masks
        if env.active is not None:
            np.logical_not(env.active, out=rollout.idle[row])

        ended = self.step(actions)
        rollout.rewards[row] = env.rewards
        if ended:
            np.logical_or(env.terminated, env.truncated, out=rollout.ended[row])
            if self._critic:
                self._bootstrap_truncations(self._critic, row)
        rollout.position = row + 1
        if row + 1 == rollout.n_steps and self._critic:
            self._evaluate(self._critic.learner)
        return ended

    def leap(
        self, rounds: int, each_episode: bool, loop: Callable[..., tuple[Any, ...]] = fill, *more: Any
    ) -> tuple[int, list[Any]]:
        """Up to `rounds` of `collect`, which must leave the rollout short of full. Returns how many.

        Another `loop` takes `more` after what `fill` takes, and what more it returns is passed on. It may
        fill the rollout, if it then learns from it and begins the next.
        """
        assert self.stepper is not None
        rollout, noise = self.rollout, self._noise
        leap = self.stepper.leap(
            loop, self._filling, rollout.position, noise.taken, rounds, each_episode, *more
        )
        noise.taken, *results = leap.results
        rollout.position = (rollout.position + leap.rounds) % rollout.n_steps
        rollout.ended[rollout.position :] = False
        return self.count(leap), results

    @cached_property
    def _filling(self) -> Filling:
        assert self._critic is not None
        rollout, block = self.rollout, self._noise.block
        learner: Any = self._learner
        observations: Any = rollout.samples.observations
        controls, choices = by_kind(rollout.samples.actions, len(observations))
        masks = NO_MASKS if rollout.samples.masks is None else rollout.samples.masks
        return Filling(
            observations, controls, choices, masks, rollout.rewards, rollout.ended,
            learner.head.layers, learner.head.distribution, learner.critic.layers, float(self._critic.gamma),
            np.zeros((1, 1), np.float32), block.reshape(*block.shape[:2], -1), self._noise_period,
        )  # fmt: skip

    def _bootstrap_truncations(self, critic: Critic, row: int) -> None:
        """The task would have gone on, so the value of where it stopped is still owed."""
        cut = self.env.truncated.nonzero()[0]
        if len(cut):
            values = self._values(self.env.final_obs, cut)
            self.rollout.rewards[row, cut] += critic.gamma * values

    def _evaluate(self, learner: ActorCriticLearner) -> None:
        samples = self.rollout.samples
        if self._critic and not self._critic.gives_log_probs:
            samples.values[:] = learner.values(samples.observations)
        elif self._act_and_evaluate is None:
            samples.values[:], samples.log_probs[:] = learner.evaluate(
                samples.observations, samples.actions, samples.masks
            )
        self.rollout.last_values = self._values(self.env.obs, slice(None))

    def _values(self, obs: Obs, envs: Indices | slice) -> Floats:
        """Of what these environments showed after their latest step."""
        assert self._critic is not None
        return self._critic.learner.values(self.encode(map_obs(lambda part: part[envs], obs)))

    def restart_episodes(self) -> None:
        self.rollout.clear()

    def state_dict(self) -> State:
        return {"rollout": self.rollout.state_dict(), "noise": self._noise.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.rollout.load_state_dict(state["rollout"])
        self._noise.load_state_dict(state["noise"])
