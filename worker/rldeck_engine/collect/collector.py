"""The checked environment step, on which all collection is built, and the budget that it spends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from rldeck_engine.arrays import Array, Observations
from rldeck_engine.collect.acting import ActionDecoder, make_encoder
from rldeck_engine.collect.compiled.stepper import Leap, Stepper
from rldeck_engine.collect.compiled.stepping import NOT_FINITE
from rldeck_engine.entry_points import entry_point
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.masks import MaskFormat
from rldeck_engine.envs.spaces import State, obs_parts
from rldeck_engine.errors import DivergenceError
from rldeck_engine.kernels.stepping import both_finite
from rldeck_engine.nets.answers import checked_actions
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.plugins import PluginError


@dataclass(slots=True)
class Budget:
    """How far a run has come. Exactly one of the two limits is set."""

    max_steps: int | None
    max_episodes: int | None
    steps: int = 0
    episodes: int = 0

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        done = self.steps / self.max_steps if self.max_steps else self.episodes / (self.max_episodes or 1)
        return done if done < 1.0 else 1.0

    def foresee(self, value_at: Callable[[float], float], steps: range, steady: bool = False) -> Array:
        """What a function of progress will give at these steps, if no episode is counted before them.

        `steady` promises that it will not change.
        """
        if steady or not self.max_steps:
            return np.full(len(steps), value_at(self.progress), np.float64)
        return np.array([value_at(min(step / self.max_steps, 1.0)) for step in steps], np.float64)


class Collector:
    """Steps the environments with a learner's actions, and keeps nothing."""

    def __init__(self, env: VecEnv, architecture: Architecture, budget: Budget) -> None:
        self.env, self.budget = env, budget
        self.author = ""
        """The class of a plugin's algorithm. Its actions are checked, and a built-in one's are trusted."""
        self.stepper: Stepper | None = None
        """Set where the run can leap: see `collect.compiled`."""
        self._action_space = architecture.action_space
        self._mask_format = MaskFormat(architecture.action_space)
        self.encode = make_encoder(architecture)
        self._decode = ActionDecoder(architecture, env.n_envs).decode
        floats = [part for part in obs_parts(env.raw_obs).values() if part.dtype.kind == "f"]
        self._watched = floats or [env.raw_rewards]
        self._is_finite = _finite_check(self._watched, env.raw_rewards)
        self._final_parts = [part for part in obs_parts(env.raw_final_obs).values() if part.dtype.kind == "f"]

    @property
    def observations(self) -> Observations:
        """What each environment shows now, as a learner takes it. The next step may overwrite it."""
        return self.encode(self.env.obs)

    def step(self, actions: Array) -> bool:
        """Step every environment once, and return whether any episode ended."""
        env = self.env
        if self.author:
            actions = self.checked(actions, "step")
        env_actions = self._decode(actions)
        if env_actions is None:
            self.check_observations()
            self.diverged("the policy's action is not a number")
        n_active = env.n_envs if env.active is None else int(np.count_nonzero(env.active))
        ended = env.step(env_actions)
        self.budget.steps += n_active
        if not self._is_finite():
            self._blame_step()
        if ended:
            self._check_ends()
        return ended

    def count(self, leap: Leap) -> int:
        """Spend a leap's steps, check the last as `step` does, and return its rounds."""
        self.budget.steps += leap.rounds * self.env.n_envs
        if leap.outcome == NOT_FINITE:
            if not self._is_finite():
                self._blame_step()
            self._check_ends()
        return leap.rounds

    def _blame_step(self) -> NoReturn:
        self.check_observations()
        self._blame_env("a reward", self.env.raw_rewards)

    def _check_ends(self) -> None:
        for part in self._final_parts:
            if not both_finite(part, self.env.raw_rewards):
                self._blame_env("an observation", part)

    def checked(self, actions: Array, method: str) -> Array:
        source, masks = f"{self.author}.{method}", self.env.masks
        actions = checked_actions(actions, self._action_space, self.env.n_envs, source)
        if (
            masks is not None
            and not all(map(self._mask_format.allows, masks, actions))
            and actions.min() >= 0
        ):
            raise PluginError(f"{source} gave an action that self.env.masks rules out.")
        return actions

    def restart_episodes(self) -> None:
        """Called when the environments could not continue the episodes that were in progress."""

    def check_observations(self) -> None:
        for part in self._watched:
            if part is not self.env.raw_rewards and not np.isfinite(part).all():
                self._blame_env("an observation", part)

    def diverged(self, problem: str) -> NoReturn:
        raise DivergenceError(
            self.budget.steps,
            problem,
            "Training has diverged. The likely cause is a learning rate that is too high, or rewards or "
            "observations of a very large scale: lower learning_rate, or set normalize.",
        )

    def _blame_env(self, what: str, values: Array) -> NoReturn:
        raise DivergenceError(
            self.budget.steps,
            f"the environment gave {what} that is {'NaN' if np.isnan(values).any() else 'infinite'}",
            "Its actions were finite, so the likely cause is in the environment or a wrapper: an unstable "
            "simulation, a division by zero, or a value too large for float32.",
        )

    def state_dict(self) -> State:
        return {}

    def load_state_dict(self, state: State) -> None:
        pass


def _finite_check(parts: list[Array], rewards: Array) -> Callable[[], bool]:
    """It runs at every step, on arrays that never move."""
    checks = [partial(entry_point(both_finite, part, rewards), part, rewards) for part in parts]
    return checks[0] if len(checks) == 1 else lambda: all(check() for check in checks)
