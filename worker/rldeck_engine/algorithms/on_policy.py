"""Collection for PPO and A2C: fill a rollout with the current policy, then learn from it."""

from __future__ import annotations

from abc import abstractmethod
from typing import TypeVar

import numpy as np

from rldeck.spec import OnPolicyHyperparams
from rldeck_engine.acting import sampling_draws
from rldeck_engine.algorithms.base import Algorithm, Setup
from rldeck_engine.buffers.rollout import RolloutBuffer
from rldeck_engine.envs.spaces import State, map_obs
from rldeck_engine.learners.batches import Rollout
from rldeck_engine.learners.protocols import ActorCriticLearner, EvaluatesWhileActing
from rldeck_engine.randomness import generator

H = TypeVar("H", bound=OnPolicyHyperparams)


class OnPolicyAlgorithm(Algorithm[H, ActorCriticLearner]):
    def __init__(self, hyperparams: H, setup: Setup) -> None:
        super().__init__(hyperparams, setup)
        observations = self._encode(self.env.obs)
        self._buffer = RolloutBuffer(hyperparams.n_steps, observations, self.learner.act(observations, None))
        rng = generator(setup.seed, "actions")
        self._noise = sampling_draws(self.learner, self.architecture, self.env.n_envs, rng)
        self._noise_period = 1
        if self.architecture.use_sde:
            every = hyperparams.sde_sample_freq
            self._noise_period = every if every > 0 else hyperparams.n_steps
        # For an MLP, one pass over the whole rollout is far cheaper than values at every step.
        self._act_and_evaluate = None
        if not self.architecture.is_flat and isinstance(self.learner, EvaluatesWhileActing):
            self._act_and_evaluate = self.learner.act_and_evaluate

    @abstractmethod
    def update(self, rollout: Rollout, learning_rate: float) -> None: ...

    @property
    def can_finish(self) -> bool:
        return self._buffer.position == 0

    def step(self) -> bool:
        buffer, env = self._buffer, self.env
        row = buffer.position
        observations = self._encode(env.obs)
        noise = self._noise.last() if row % self._noise_period else self._noise.next()
        if self._act_and_evaluate is None:
            actions = self.learner.act(observations, noise)
        else:
            actions, buffer.values[row], buffer.log_probs[row] = self._act_and_evaluate(observations, noise)
        buffer.store_observations(observations)
        buffer.actions[row] = actions
        if env.active is not None:
            np.logical_not(env.active, out=buffer.idle[row])

        ended = self._step_env(actions)
        buffer.rewards[row] = env.rewards
        if ended:
            self._end_episodes(row)
        buffer.position = row + 1
        if row + 1 == buffer.n_steps:
            self._learn()
        return ended

    def _end_episodes(self, row: int) -> None:
        buffer, env = self._buffer, self.env
        np.logical_or(env.terminated, env.truncated, out=buffer.ended[row])
        cut = env.truncated.nonzero()[0]
        if len(cut):  # the task would have gone on, so the value of where it stopped is still owed
            values = self.learner.values(self._encode(map_obs(lambda part: part[cut], env.final_obs)))
            buffer.rewards[row, cut] += self.hyperparams.gamma * values

    def _learn(self) -> None:
        hyperparams, rollout = self.hyperparams, self._buffer.samples
        if self._act_and_evaluate is None:
            rollout.values[:], rollout.log_probs[:] = self.learner.evaluate(
                rollout.observations, rollout.actions
            )
        last_values = self.learner.values(self._encode(self.env.obs))
        idle = self._buffer.idle
        taken = np.flatnonzero(~idle) if np.count_nonzero(idle) else None
        explained_variance = self._buffer.finish(last_values, hyperparams.gamma, hyperparams.gae_lambda)
        learning_rate = hyperparams.learning_rate.at(self.budget.progress)
        self.update(rollout if taken is None else self._buffer.select(taken), learning_rate)
        self._metrics["explained_variance"] = explained_variance
        self._metrics["learning_rate"] = learning_rate

    def pop_metrics(self) -> dict[str, float]:
        metrics = super().pop_metrics()
        if metrics and self.architecture.is_continuous:
            metrics["train/std"] = float(np.exp(self.learner.get_weights()["log_std"]).mean())
        return metrics

    def restart_episodes(self) -> None:
        self._buffer.clear()

    def state_dict(self) -> State:
        return super().state_dict() | {
            "rollout": self._buffer.state_dict(),
            "noise": self._noise.state_dict(),
        }

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._buffer.load_state_dict(state["rollout"])
        self._noise.load_state_dict(state["noise"])
