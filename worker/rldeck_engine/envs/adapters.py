"""Any supported space, reduced to the few forms that buffers and networks handle.

Those are a Box of float32, an image as channel-first bytes, Discrete, MultiDiscrete and MultiBinary (flat and
counting from zero), and a flat Dict of these.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.spaces import Array, Obs, Space, is_image

_FLOAT32_MAX = np.finfo(np.float32).max


class ObsLeaf:
    """One array of an observation, found by following `path` through its dicts and tuples."""

    def __init__(self, path: tuple[str | int, ...], source: Space) -> None:
        self.path = path
        self.source = source
        # As in Stable-Baselines3, an image's shortest axis is taken for its channels.
        self.channels_last = is_image(source) and int(np.argmin(source.shape or ())) != 0
        self.start = _start(source)
        if is_image(source):
            height, width, channels = shape = source.shape or ()
            shape = (channels, height, width) if self.channels_last else shape
            self.space: Space = spaces.Box(0, 255, shape, np.uint8)
        elif isinstance(source, spaces.Box):
            self.space = spaces.Box(_bound(source.low), _bound(source.high), dtype=np.float32)
        else:
            self.space = _from_zero(source, "observations")
        # Assigning to an array converts the type, so most observations need no call.
        self.assignable = not self.channels_last and self.start is None and source.shape == self.space.shape

    def pick(self, obs: Any) -> Any:
        for key in self.path:
            obs = obs[key]
        return obs

    def __call__(self, obs: Any, batched: bool) -> Array:
        value = np.asarray(self.pick(obs))
        if self.channels_last:
            return np.moveaxis(value, -1, -3)
        if self.start is not None:
            value = value - self.start
        shape = self.space.shape or ()
        return value.reshape((-1, *shape) if batched else shape).astype(self.space.dtype, copy=False)


class ObsAdapter:
    """Converts observations. Nested keys are joined by dots; a Tuple's are 0, 1 and so on."""

    def __init__(self, source: Space) -> None:
        self.leaves = {".".join(map(str, path)): ObsLeaf(path, leaf) for path, leaf in _walk(source, ())}
        self.nested = isinstance(source, spaces.Dict | spaces.Tuple)
        if self.nested:
            self.space: Space = spaces.Dict([(key, leaf.space) for key, leaf in self.leaves.items()])
            self.assignable = False
        else:
            leaf = self.leaves[""]
            self.space, self.assignable = leaf.space, leaf.assignable

    def __call__(self, obs: Any, batched: bool = False) -> Obs:
        if self.nested:
            return {key: leaf(obs, batched) for key, leaf in self.leaves.items()}
        return self.leaves[""](obs, batched)

    def is_batch(self, obs: Any) -> bool:
        """Whether `obs` holds several observations or one. Raises ValueError if it fits neither."""
        answers: set[bool] = set()
        for key, leaf in self.leaves.items():
            where = f"The observation's part {key!r}" if key else "The observation"
            try:
                shape, expected = np.shape(leaf.pick(obs)), leaf.source.shape
            except (KeyError, IndexError, TypeError):
                raise ValueError(f"{where} is missing") from None
            if expected not in (shape, shape[1:]):
                raise ValueError(
                    f"{where} has the shape {shape}, but the policy takes {expected} or a batch of it"
                )
            answers.add(shape != expected)
        if len(answers) > 1:
            raise ValueError("Some parts of the observation are batches and others are not")
        return answers.pop()


class ActionAdapter:
    """Converts a batch of the policy's actions into the environment's."""

    def __init__(self, source: Space) -> None:
        self.source = source
        self.space = source if isinstance(source, spaces.Box) else _from_zero(source, "actions")
        self.start = _start(source)
        self.identity = self.start is None and self.space.shape == source.shape

    def __call__(self, actions: Array) -> Array:
        actions = actions.reshape((-1, *(self.source.shape or ())))
        if self.start is not None:
            actions = actions + self.start
        return actions.astype(self.source.dtype)


def _walk(space: Space, path: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], Space]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _walk(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _walk(part, (*path, index))
    else:
        yield path, space


def _bound(bound: Array) -> Array:
    finite = np.clip(bound.astype(np.float64), -_FLOAT32_MAX, _FLOAT32_MAX)
    return np.atleast_1d(np.where(np.isinf(bound), bound, finite)).astype(np.float32)


def _start(space: Space) -> Any:
    """The offset of a discrete space that does not count from zero, else None."""
    start = getattr(space, "start", 0)
    return start if np.any(start) else None


def _from_zero(space: Space, role: str) -> Space:
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(int(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec.ravel())
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(int(np.prod(space.shape)))
    raise ValueError(f"{type(space).__name__} {role} are not supported. Add a wrapper that converts them.")
