"""The way from an environment's observations to a learner, and from its actions back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.arrays import Floats, Masks, Observations
from rldeck_engine.collect.memory import Memory
from rldeck_engine.collect.randomness import Draws
from rldeck_engine.envs.masks import choice_sizes
from rldeck_engine.envs.spaces import Array, Obs, Space, is_image
from rldeck_engine.kernels.categorical import NO_MASKS
from rldeck_engine.kernels.stepping import epsilon_greedy, fit_to_bounds, none_negative, one_hot
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.learner import Learner

Encoder = Callable[[Obs], Observations]


def make_encoder(architecture: Architecture) -> Encoder:
    """A function from a batch of observations to what the learner takes. It may return its argument."""
    space = architecture.observation_space
    if _is_vector(space) or not architecture.is_flat:
        return lambda obs: obs
    if isinstance(space, spaces.Dict) and all(map(_is_vector, space.values())):
        return partial(_join, list(space.keys()))
    return _flattener(space, architecture.normalize_images)


def _is_vector(space: Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1 and space.dtype == np.float32


def _join(keys: list[str], obs: Any) -> Floats:
    return np.concatenate([obs[key] for key in keys], axis=1, dtype=np.float32)


def _flattener(space: Space, normalize_images: bool) -> Callable[[Any], Floats]:
    if isinstance(space, spaces.Dict):
        parts = {key: _flattener(part, normalize_images) for key, part in space.spaces.items()}
        return lambda obs: np.concatenate([flatten(obs[key]) for key, flatten in parts.items()], axis=1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.array(choice_sizes(space), np.int64)
        return lambda obs: one_hot(np.ascontiguousarray(obs.reshape(len(obs), len(sizes)), np.int64), sizes)
    return partial(_flatten, normalize_images and is_image(space))


def _flatten(scales: bool, obs: Array) -> Floats:
    flat = np.ascontiguousarray(obs.reshape(len(obs), -1), np.float32)
    return flat / np.float32(255) if scales else flat


def sampling_draws(
    learner: Learner, architecture: Architecture, n_envs: int, rng: np.random.Generator
) -> Draws:
    """The noise with which a stochastic policy's `act` samples."""
    if not architecture.is_continuous:
        return Draws(rng, "uniform", (n_envs, architecture.action_dim))
    if not architecture.use_sde:
        return Draws(rng, "normal", (n_envs, architecture.action_dim))
    return Draws(rng, "normal", (n_envs, sde_features(learner), architecture.action_dim))


def sde_features(learner: Learner) -> int:
    """The width of the layer on which gSDE's noise depends."""
    return next(len(values) for name, values in learner.get_weights().items() if name.endswith("log_std"))


class ActionDecoder:
    """Turns a learner's actions into the environment's."""

    def __init__(self, architecture: Architecture, n_envs: int) -> None:
        space = architecture.action_space
        self._squashed = architecture.squashes_actions
        self.decode: Callable[[Array], Array | None] = self._check_discrete
        """The actions to step with, or None if the policy's output is not a number."""
        if isinstance(space, spaces.Box):
            self._low = space.low.astype(np.float32).ravel()
            self._high = space.high.astype(np.float32).ravel()
            self._flat = np.empty((n_envs, architecture.action_dim), np.float32)
            self._shaped = self._flat.reshape(n_envs, *space.shape)
            self._space, self._rounds = space, architecture.rounds_actions
            self.decode = self._fit_box if space.dtype == np.float32 else self._fit_other_box
        elif isinstance(space, spaces.MultiBinary):
            self.decode = self._check_binary

    def _check_discrete(self, actions: Array) -> Array | None:
        is_valid = actions.item() >= 0 if actions.size == 1 else none_negative(actions)  # which costs more
        return actions if is_valid else None

    def _check_binary(self, actions: Array) -> Array | None:
        return actions.astype(np.int8) if none_negative(actions) else None

    def _fit_box(self, actions: Array) -> Array | None:
        finite = fit_to_bounds(actions, self._low, self._high, self._squashed, self._flat)
        return self._shaped if finite else None

    def _fit_other_box(self, actions: Array) -> Array | None:
        """A bound may lie just outside the space once it is a float32, so the exact ones clip again."""
        fitted, space = self._fit_box(actions), self._space
        if fitted is None:
            return None
        values = (np.rint(fitted) if self._rounds else fitted).astype(np.float64)
        exact: Array = np.minimum(np.maximum(values, space.low), space.high).astype(space.dtype)
        return exact


class Actor:
    """Plays a learner's policy in a fixed number of environments, outside training.

    Without `rng` it is deterministic. With one it explores as its family of networks does: it samples, takes
    a random action at `exploration_rate`, or stays deterministic.
    """

    def __init__(
        self,
        learner: Learner,
        architecture: Architecture,
        n_envs: int,
        rng: np.random.Generator | None = None,
        exploration_rate: float = 0.0,
        memory: Memory | None = None,
    ) -> None:
        """Networks with a state need a `memory`, which its owner clears when an episode ends."""
        assert bool(memory) == bool(architecture.state_size)
        act: Any = learner.act
        self._act: Callable[..., Array] = partial(act, state=memory.state) if memory else act
        self._encode = make_encoder(architecture)
        self._decode = ActionDecoder(architecture, n_envs).decode
        self._n_actions = architecture.n_outputs
        self._exploration_rate = exploration_rate
        self._noise: Draws | None = None
        self._exploration: Draws | None = None
        if rng is not None and architecture.kind.exploration == "epsilon":
            self._exploration = Draws(rng, "uniform", (n_envs, 2))
        elif rng is not None and architecture.kind.exploration == "sampling":
            self._noise = sampling_draws(learner, architecture, n_envs, rng)

    def __call__(self, obs: Obs, masks: Masks | None = None) -> Array | None:
        """Actions for the environments, valid until the next call; None if the policy gives NaN."""
        actions = self._act(self._encode(obs), self._noise.next() if self._noise else None, masks)
        if self._exploration:
            draws, valid = self._exploration.next(), NO_MASKS if masks is None else masks
            epsilon_greedy(actions, draws, self._exploration_rate, self._n_actions, valid, actions)
        return self._decode(actions)
