"""Which actions are valid now: where an environment says so, and the reading of what it says."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck.spec.catalogue import MaskSource
from rldeck_engine.arrays import Masks
from rldeck_engine.envs.answers import shown
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.spaces import Array, Env, Space

METHOD, KEY = "action_masks", "action_mask"
SOURCE_NAMES = {"method": f"{METHOD}()", "observation": f'obs["{KEY}"]', "info": f'info["{KEY}"]'}
MISSING = (
    f"is missing. Give it from reset() and from every step(), or give {SOURCE_NAMES['method']} or "
    f"{SOURCE_NAMES['observation']}. To play without masks, set action_masking to false."
)
NO_VALID_ACTION = (
    "allows no action. Only the last observation of an episode may have none: end the episode there, or "
    "keep an action valid, such as waiting."
)


class Masking(NamedTuple):
    """What a batch of environments is asked for."""

    wanted: bool | Literal["auto"] = False
    """`auto` is settled by the first reset."""
    of_final_obs: bool = False
    """Also where an episode was truncated, for a learner that values the best action there."""


UNMASKED = Masking()


class MaskError(ValueError):
    """The message is a sentence without its subject, which is the mask."""


def choice_sizes(space: Space) -> tuple[int, ...]:
    """How many options each choice of an action has. Empty for a space that cannot be masked."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    return tuple(space.nvec.ravel().tolist()) if isinstance(space, spaces.MultiDiscrete) else ()


class MaskFormat:
    """Reads masks as sb3-contrib lays them out, or as Gymnasium's `sample` takes them."""

    def __init__(self, action_space: Space) -> None:
        self._space = action_space
        self.parts = list(pairwise(accumulate(choice_sizes(action_space), initial=0)))
        """Where each choice's options start and stop."""
        self.width = self.parts[-1][1] if self.parts else 0

    def one(self, mask: Any) -> bytes:
        """A 0 or a 1 for each action. Bytes, since numpy's checks would cost more than a small step."""
        if type(mask) is np.ndarray and mask.itemsize == 1:
            packed = mask.tobytes()
            if len(packed) == self.width and not packed.translate(None, b"\0\1"):
                return packed
        return self._truths(_numbers(mask), mask, 1).tobytes()

    def allows_an_action(self, packed: bytes) -> bool:
        if len(self.parts) == 1:
            return 1 in packed
        return all(1 in packed[start:stop] for start, stop in self.parts)

    def allows(self, mask: Any, action: Any) -> bool:
        choices = np.ravel(action - getattr(self._space, "start", 0)).tolist()
        return all(mask[start + choice] for (start, _), choice in zip(self.parts, choices, strict=True))

    def many(self, masks: Any, count: int, rows: Array | None = None) -> Masks:
        """Of a batch of `count`, those in `rows`, and by default all. Only these need to be sound."""
        rows = np.arange(count) if rows is None else rows
        if isinstance(masks, np.ndarray) and masks.dtype.kind in "biuf" and masks.size == count * self.width:
            if masks.ndim == 1 or len(masks) == count:
                return self._truths(masks.reshape(count, -1)[rows], masks, len(rows))
        elif _has_rows(masks) and len(masks) == count:
            packed = b"".join(self.one(masks[row]) for row in rows.tolist())
            return np.frombuffer(packed, np.bool_).reshape(len(rows), self.width).copy()
        raise MaskError(f"is {shown(masks)}. It must have {count} rows, one for each observation.")

    def dead_ends(self, masks: Masks) -> Array:
        """Which rows leave some choice without an option."""
        starts = [start for start, _ in self.parts]
        return ~np.asarray(np.logical_or.reduceat(masks, starts, axis=1).all(axis=1))

    def _truths(self, numbers: Array | None, given: Any, count: int) -> Masks:
        if numbers is None or numbers.size != count * self.width:
            each = "action" if len(self.parts) == 1 else "option of each choice"
            raise MaskError(
                f"is {shown(given)}. It must have {self.width} truth values, one for each {each} of "
                f"{self._space}."
            )
        truths = np.ascontiguousarray(numbers != 0)
        if numbers.dtype != np.bool_ and (numbers != truths).any():
            raise MaskError(
                f"is {shown(given)}. It must hold 1 or True for a valid action, and else 0 or False."
            )
        return truths.reshape(count, self.width)


def _has_rows(masks: Any) -> bool:
    return masks.ndim > 0 if isinstance(masks, np.ndarray) else isinstance(masks, list | tuple)


def _numbers(mask: Any) -> Array | None:
    """The choices of a MultiDiscrete may come apart, and be of different sizes."""
    try:
        if isinstance(mask, list | tuple) and mask and hasattr(mask[0], "__len__"):
            return np.concatenate([_numbers(part) for part in mask], axis=None)
        array = np.asarray(mask)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biuf" else None


def rows_in(entry: Any) -> Any:
    """A batch of observations has a Tuple's parts outermost, and masks have the rows there."""
    return list(zip(*map(rows_in, entry), strict=True)) if isinstance(entry, tuple) else entry


def mask_entry(observation_space: Space) -> Space | None:
    return observation_space.spaces.get(KEY) if isinstance(observation_space, spaces.Dict) else None


def method_of(env: Any) -> Callable[[], Any] | None:
    """The outermost `action_masks`, of a plain or a vector environment. It may also be an attribute."""
    while not (hasattr(type(env), METHOD) or hasattr(env, METHOD)):
        if isinstance(env, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
            return partial(env.call, METHOD) if all(env.call("has_wrapper_attr", METHOD)) else None
        if not isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
            return None
        env = env.env
    return lambda: found() if callable(found := getattr(env, METHOD)) else found


class MaskFinder:
    """Looks for an environment's masks in its method, else in its observations, else in its `info`."""

    def __init__(self, env: Any, observation_space: Space) -> None:
        """Make it after a reset, which is where some environments set an attribute."""
        self._method = method_of(env)
        self.source: MaskSource = "info" if mask_entry(observation_space) is None else "observation"
        if self._method:
            self.source = "method"

    def finds_any(self, info: Any) -> bool:
        return self.source != "info" or KEY in info

    def find(self, obs: Any, info: Any) -> Any:
        if self._method:
            return self._method()
        if self.source == "observation":
            return obs[KEY]
        if KEY not in info:
            raise MaskError(MISSING)
        return info[KEY]

    def by_copy(self, found: Any) -> Any:
        """What was found in a vector environment, with a row for each copy."""
        return rows_in(found) if self.source == "observation" else found

    def blame(self, fault: object, step: int) -> EnvError:
        return mask_fault(SOURCE_NAMES[self.source], fault, step)


def mask_fault(source: str, fault: object, step: int) -> EnvError:
    when = f"At step {step:,} of an episode" if step else "After a reset"
    return EnvError(f"{when}, the environment's {source} {fault}")


class MaskReader(MaskFinder):
    """For one plain environment."""

    def __init__(self, env: Env) -> None:
        super().__init__(env, env.observation_space)
        self.format = MaskFormat(env.action_space)

    def read(self, obs: Any, info: Any, step: int, is_last: bool = False) -> bytes:
        try:
            packed = self.format.one(self.find(obs, info))
        except MaskError as fault:
            raise self.blame(fault, step) from None
        if is_last or self.format.allows_an_action(packed):
            return packed
        raise self.blame(NO_VALID_ACTION, step)


class OffersMasks(gym.Wrapper[Any, Any, Any, Any]):
    """Gives an environment the method `action_masks`, wherever it keeps them itself."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.action_masks: Callable[[], Masks] = self._current
        self._reader: MaskReader | None = None
        self._seen: tuple[Any, Any] = (None, {})
        self._steps = 0

    def withdraw(self) -> None:
        del self.action_masks

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._seen, self._steps = self.env.reset(seed=seed, options=options), 0
        self._reader = self._reader or MaskReader(self.env)
        return self._seen

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._seen, self._steps = (result[0], result[4]), self._steps + 1
        return result

    def _current(self) -> Masks:
        if self._reader is None:
            raise EnvError(f"Call reset() before {METHOD}().")
        packed = self._reader.read(*self._seen, self._steps, is_last=True)
        return np.frombuffer(packed, np.bool_).copy()


def keeping_masks(wrap: Callable[[Env], Env], env: Env) -> Env:
    """Wrap it. Masks in the observation stay at hand, also if the wrapper drops or reshapes that entry."""
    entry = mask_entry(env.observation_space)
    if entry is None or method_of(env) or not choice_sizes(env.action_space):
        return wrap(env)
    wrapped = wrap(beneath := OffersMasks(env))
    if mask_entry(wrapped.observation_space) == entry or wrapped.action_space != env.action_space:
        beneath.withdraw()
    return wrapped


def random_action(space: Any, masks: Masks, rng: np.random.Generator) -> Any:
    """A valid action of a Discrete or MultiDiscrete space."""
    choices = [rng.choice(np.flatnonzero(masks[start:stop])) for start, stop in MaskFormat(space).parts]
    return (np.reshape(choices, space.shape) + space.start).astype(space.dtype)[()]
