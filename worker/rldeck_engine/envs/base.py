"""The interface through which algorithms see environments."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from rldeck_engine.arrays import Masks
from rldeck_engine.envs.infos import pack_info
from rldeck_engine.envs.spaces import Array, Env, Obs, Space, State, allocate

if TYPE_CHECKING:
    from rldeck_engine.envs.normalizer import Normalizer
    from rldeck_engine.envs.pipeline import ObsPipeline
    from rldeck_engine.envs.traits import Traits


class EnvError(RuntimeError):
    """An environment could not be made, raised an exception, or its process died."""


class Episode(NamedTuple):
    """A finished episode as the bare environment saw it: before wrappers, clipping and normalisation."""

    env: int
    reward: float
    length: int
    success: bool | None
    metrics: dict[str, float] = {}  # noqa: RUF012 (never changed)
    """The values of `info` that the spec's `info_metrics` asks for, of those that this episode gave."""


class VecEnv(ABC):
    """Several copies of an environment, stepped together.

    Results are written in place into the arrays below. Their identity never changes, so a caller looks them
    up once and copies what it wants to keep. The first axis is the environment.

    An environment whose episode ends is reset in the same step: `obs` then starts the next episode, and
    `final_obs` holds the last observation of the one that ended. Other rows of `final_obs` are stale.
    `final_returns` likewise holds the sum of its `raw_rewards`, which is what the wrappers paid.

    The exception is a vector environment that needs a step of its own to reset. See `active`.

    The `raw_` arrays hold the values before normalisation, and are the same objects where there is none.
    `terminated` and `truncated` are never both set: an episode that does both has terminated.
    """

    pipeline: ObsPipeline
    """How a single environment's observations become the policy's input."""

    only_instance: Env | None = None
    """The one environment of a batch of one, where it is stepped in this process."""

    is_compiled = False
    """Whether the environment's compiled form is stepped."""

    not_compiled: str | None = None
    """Why not, where it has one or the spec asks for one."""

    masks: Masks | None = None
    """With `action_masking`, the actions that are valid for `obs`. Each choice has at least one."""

    final_masks: Masks | None = None
    """Those for `final_obs`, where the learner has a replay buffer. After a termination they allow every
    action, and after a truncation perhaps none."""

    active: Array | None
    """Which environments take part in the next step, or None if all do. At least one does.

    The others only reset in it: their `obs` means nothing until then, their action is ignored, and they give
    no reward and no flag. Each step gives a new mask, so one that was read before it stays as it was.
    """

    def __init__(self, n_envs: int, observation_space: Space, action_space: Space) -> None:
        self.n_envs = n_envs
        self.observation_space = observation_space
        self.action_space = action_space
        self.obs: Obs = allocate(observation_space, n_envs)
        self.final_obs: Obs = allocate(observation_space, n_envs)
        self.rewards: Array = np.zeros(n_envs, np.float32)
        self.final_returns: Array = np.zeros(n_envs)
        self.terminated: Array = np.zeros(n_envs, np.bool_)
        self.truncated: Array = np.zeros(n_envs, np.bool_)
        self.raw_obs, self.raw_final_obs, self.raw_rewards = self.obs, self.final_obs, self.rewards
        self.active = None
        self.normalizer: Normalizer | None = None
        self.episodes: list[Episode] = []

    @abstractmethod
    def reset(self, seed: int | None = None) -> Obs:
        """Start new episodes and return `obs`. Environment `i` is seeded with `seed + i`.

        Without a seed, the first call uses the one given at construction and later calls do not reseed.
        """

    @abstractmethod
    def step(self, actions: Array) -> bool:
        """Step every environment and return whether any row is terminated or truncated.

        `actions` has the shape `(n_envs, *action_space.shape)` and lies within the space's bounds.
        """

    def gives_masks(self) -> bool:
        """Whether the environment has action masks, used or not. Ask after a reset."""
        return self.masks is not None

    def pop_episodes(self) -> list[Episode]:
        """The episodes finished since the last call. A lost Atari life terminates, but is no episode."""
        finished = self.episodes.copy()
        self.episodes.clear()
        return finished

    @abstractmethod
    def infos(self) -> list[dict[str, Any]]:
        """Each environment's `info` from the last step."""

    def packed_infos(self, needed: Collection[str]) -> list[bytes]:
        """`infos` in the form that is stored: their small entries, and the `needed` ones."""
        return [pack_info(info, needed) for info in self.infos()]

    def returns_so_far(self) -> list[float]:
        """Of the episodes in progress, as `Episode` counts them. Only a batch that is taped needs it."""
        raise NotImplementedError

    def traits(self) -> Traits:
        """What the environment says of itself. Only a batch that is taped needs it."""
        raise NotImplementedError

    @abstractmethod
    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        """A goal environment's rewards for a batch of raw goals and packed infos, as float32.

        Raises `LeftOutError` if it asks for an entry that was not packed.
        """

    @abstractmethod
    def state_dict(self) -> State:
        """Nested dicts of arrays and JSON values from which the episodes in progress can be rebuilt."""

    @abstractmethod
    def load_state_dict(self, state: State) -> list[str]:
        """Take the place of `reset`. Returns notes for the user, none if the resume is exact."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
