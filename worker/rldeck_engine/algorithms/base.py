"""What the algorithms share: the budget, the checked environment step, and saving."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar, cast

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.acting import ActionDecoder, make_encoder
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Array, State, obs_parts
from rldeck_engine.errors import DivergenceError
from rldeck_engine.kernels import both_finite
from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.protocols import Learner

H = TypeVar("H", bound=Hyperparams)
L = TypeVar("L", bound=Learner)

_DIVERGED = (
    "Training has diverged. The likely cause is a learning rate that is too high, or rewards or "
    "observations of a very large scale: lower learning_rate, or set normalize."
)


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


@dataclass(frozen=True)
class Setup:
    """What an algorithm is built from."""

    env: VecEnv
    architecture: Architecture
    budget: Budget
    seed: int
    make_learner: Callable[[], Learner]


class Algorithm(ABC, Generic[H, L]):
    """Advances one environment step at a time. Between any two steps its whole state can be saved."""

    updating = False
    """Whether the next `step` continues a long update instead of stepping the environments."""

    def __init__(self, hyperparams: H, setup: Setup) -> None:
        self.hyperparams = hyperparams
        self.env, self.architecture, self.budget = setup.env, setup.architecture, setup.budget
        self.learner = cast(L, setup.make_learner())
        self.n_updates = 0
        self._metrics: dict[str, float] = {}
        self._encode = make_encoder(self.architecture)
        self._decode = ActionDecoder(self.architecture, self.env.n_envs).decode
        floats = [part for part in obs_parts(self.env.raw_obs).values() if part.dtype.kind == "f"]
        self._watched = floats or [self.env.raw_rewards]

    @abstractmethod
    def step(self) -> bool:
        """Step every environment once, update if that is due, and return whether any episode ended."""

    @property
    def can_finish(self) -> bool:
        """Whether to stop now if the steps are spent. As in SB3, a rollout that has begun is completed."""
        return True

    @property
    def exploration_rate(self) -> float:
        """The chance of a random action when the policy is asked not to be deterministic."""
        return 0.0

    def pop_metrics(self) -> dict[str, float]:
        """The latest update's statistics by tag, if there has been one since the last call."""
        metrics = {f"train/{name}": value for name, value in self._metrics.items()}
        if metrics:
            metrics["train/n_updates"] = self.n_updates
        self._metrics = {}
        return metrics

    def restart_episodes(self) -> None:
        """Called when the environments could not continue the episodes that were in progress."""

    def _step_env(self, actions: Array) -> bool:
        env = self.env
        env_actions = self._decode(actions)
        if env_actions is None:
            self.check_observations()
            self._diverged("the policy's action is not a number")
        n_active = env.n_envs if env.active is None else int(np.count_nonzero(env.active))
        ended = env.step(env_actions)
        self.budget.steps += n_active
        for part in self._watched:
            if not both_finite(part, env.raw_rewards):
                self.check_observations()
                self._blame_env("a reward", env.raw_rewards)
        if ended:
            for part in obs_parts(env.raw_final_obs).values():
                if part.dtype.kind == "f" and not both_finite(part, env.raw_rewards):
                    self._blame_env("an observation", part)
        return ended

    def check_observations(self) -> None:
        for part in self._watched:
            if part is not self.env.raw_rewards and not np.isfinite(part).all():
                self._blame_env("an observation", part)

    def check_weights(self, weights: Mapping[str, Array]) -> None:
        for name, values in weights.items():
            if not np.isfinite(values).all():
                self._diverged(f"the weights {name} hold NaN or infinity")

    def _record(self, **statistics: float | None) -> None:
        """Keep an update's statistics for the next log, and stop if a loss is not finite."""
        for name, value in statistics.items():
            if value is not None:
                if not math.isfinite(value) and name.endswith("loss"):
                    self._diverged(f"train/{name} is {'NaN' if math.isnan(value) else 'infinite'}")
                self._metrics[name] = value

    def _diverged(self, problem: str) -> NoReturn:
        raise DivergenceError(self.budget.steps, problem, _DIVERGED)

    def _blame_env(self, what: str, values: Array) -> NoReturn:
        raise DivergenceError(
            self.budget.steps,
            f"the environment gave {what} that is {'NaN' if np.isnan(values).any() else 'infinite'}",
            "Its actions were finite, so the likely cause is in the environment or a wrapper: an unstable "
            "simulation, a division by zero, or a value too large for float32.",
        )

    def state_dict(self) -> State:
        """All but learner, replay buffer, environments and budget, which the trainer saves."""
        return {"n_updates": self.n_updates, "metrics": self._metrics}

    def load_state_dict(self, state: State) -> None:
        self.n_updates, self._metrics = state["n_updates"], state["metrics"]
