"""The on-policy buffer, and generalised advantage estimation."""

from __future__ import annotations

from typing import TypeVar, cast

import numpy as np

from rldeck_engine.arrays import Array, Floats, Masks, Observations
from rldeck_engine.envs.spaces import State, map_obs, obs_parts
from rldeck_engine.kernels.compiling import compiled
from rldeck_engine.nets.batches import Samples

Steps = TypeVar("Steps", bound=Observations)


class Rollout:
    """`n_steps` steps of every environment. Each array's axes start with the step and the environment.

    A collector fills row `position` and then advances it. Only one with a critic fills `values`, `log_probs`
    and `last_values`, and adds to the reward of a truncated step the discounted value of where it stopped.
    """

    def __init__(
        self, n_steps: int, observations: Observations, actions: Array, masks: Masks | None = None
    ) -> None:
        """The arrays are one step's batches, which give the shapes and types."""
        n_envs = len(actions)
        self.n_steps = n_steps
        self.position = 0
        self.observations = map_obs(lambda part: np.zeros((n_steps, *part.shape), part.dtype), observations)
        self.actions = np.zeros((n_steps, *actions.shape), actions.dtype)
        self.masks = None if masks is None else np.ones((n_steps, *masks.shape), np.bool_)
        """The actions that were valid, with `action_masking`."""
        self.rewards, self.values, self.log_probs, advantages, returns = (
            np.zeros((n_steps, n_envs), np.float32) for _ in range(5)
        )
        self.ended = np.zeros((n_steps, n_envs), np.bool_)
        """Where a step was the last of its episode, terminated or truncated."""
        self.idle = np.zeros((n_steps, n_envs), np.bool_)
        """Where an environment only reset. These places hold no sample."""
        self._advantages, self._returns = advantages, returns
        self.last_values: Floats = np.zeros(n_envs, np.float32)
        """Of the observations that follow the last step."""
        self.samples = Samples(
            map_obs(_merge_axes, self.observations),
            *map(_merge_axes, (self.actions, self.values, self.log_probs, advantages, returns)),
        )._replace(masks=None if self.masks is None else _merge_axes(self.masks))
        """The same memory, with steps and environments on one axis."""

    def store_observations(self, observations: Observations) -> None:
        if isinstance(self.observations, dict):
            for key, part in obs_parts(observations).items():
                self.observations[key][self.position] = part
        else:
            self.observations[self.position] = observations

    def flat(self, steps: Steps) -> Steps:
        """An array like `rewards`, or the observations, with a row for each step that was really taken."""
        return cast(Steps, map_obs(lambda part: part[~self.idle], steps))

    def estimate_advantages(self, gamma: float, gae_lambda: float) -> tuple[Samples[Array], float]:
        """The steps with their advantages and returns, and the share of those returns that values explain."""
        explained = generalized_advantages(
            self.rewards, self.values, self.ended, self.idle, self.last_values, gamma, gae_lambda,
            self._advantages, self._returns,
        )  # fmt: skip
        if not np.count_nonzero(self.idle):
            return self.samples, explained
        columns = (self.actions, self.values, self.log_probs, self._advantages, self._returns)
        masks = None if self.masks is None else self.flat(self.masks)
        return Samples(self.flat(self.observations), *map(self.flat, columns))._replace(
            masks=masks
        ), explained

    def clear(self) -> None:
        self.position = 0
        self.ended.fill(False)
        self.idle.fill(False)

    def _arrays(self) -> dict[str, Array]:
        arrays = {f"observations.{key}": part for key, part in obs_parts(self.observations).items()}
        if self.masks is not None:
            arrays["masks"] = self.masks
        return arrays | {
            name: getattr(self, name) for name in ("actions", "rewards", "values", "log_probs", "ended")
        }

    def state_dict(self) -> State:
        """Without `idle`: environments that have idle steps restart on a resume, which drops the rollout."""
        return {name: array[: self.position] for name, array in self._arrays().items()}

    def load_state_dict(self, state: State) -> None:
        self.clear()
        self.position = len(state["rewards"])
        for name, array in self._arrays().items():
            array[: self.position] = state[name]


def _merge_axes(array: Array) -> Array:
    return array.reshape(-1, *array.shape[2:])


@compiled
def generalized_advantages(
    rewards: Floats,
    values: Floats,
    ended: Array,
    idle: Array,
    last_values: Floats,
    gamma: float,
    gae_lambda: float,
    advantages: Floats,
    returns: Floats,
) -> float:
    """GAE(lambda). Nothing flows back across an episode's end; a truncation's value is in its reward."""
    n_steps, n_envs = rewards.shape
    return_sum = return_squares = error_sum = error_squares = 0.0
    count = 0
    for env in range(n_envs):
        advantage, next_value = 0.0, float(last_values[env])
        for step in range(n_steps - 1, -1, -1):
            if idle[step, env]:
                continue
            count += 1
            if ended[step, env]:
                advantage = next_value = 0.0
            value = float(values[step, env])
            advantage = rewards[step, env] + gamma * next_value - value + gamma * gae_lambda * advantage
            advantages[step, env] = advantage
            returns[step, env] = advantage + value
            next_value = value
            return_sum += advantage + value
            return_squares += (advantage + value) ** 2
            error_sum += advantage
            error_squares += advantage**2
    spread = return_squares - return_sum**2 / count
    if spread <= 1e-12 * return_squares:
        return np.nan
    return 1.0 - (error_squares - error_sum**2 / count) / spread
