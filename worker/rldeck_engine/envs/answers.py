"""Reads the values that a user's `step` and `reset` return. What can mean only one thing is accepted."""

import math
import operator
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.spaces import Array, Space, is_image

Reader = Callable[[Any], Any]

_WHOLE_TYPES = frozenset({int, np.int64, np.int32})
_LISTED = reprlib.Repr()
_LISTED.maxlevel, _LISTED.maxlist, _LISTED.maxtuple, _LISTED.maxother = 3, 4, 5, 60


class AnswerError(Exception):
    """The message completes the sentence "step() returned …"."""


def shown(value: object) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        values = _LISTED.repr(value.ravel()[:5].tolist())
        return f"{values} ({value.dtype} of shape {value.shape})"
    return _LISTED.repr(value.item() if isinstance(value, np.generic | np.ndarray) else value)


def _numbers(value: object) -> Array | None:
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and all(hasattr(item, "__float__") for item in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError):
        return None
    return array if array.dtype.kind in "biuf" else None


def read_reward(reward: Any) -> float:
    array = _numbers(reward.detach().cpu() if hasattr(reward, "detach") else reward)
    if array is None or array.size != 1:
        advice = " Sum its parts, and report them in info." if array is not None and array.size else ""
        raise AnswerError(f"the reward {shown(reward)}. It must be one number.{advice}")
    return float(array.item())


def read_flag(name: str, flag: object) -> bool:
    if flag is None:  # as `self.target and self.arrived` may be
        return False
    array = _numbers(flag)
    if array is None or array.size != 1 or not float(array.item()).is_integer():
        raise AnswerError(
            f"{shown(flag)} for {name}. It must be True or False, and the order is "
            "(observation, reward, terminated, truncated, info)."
        )
    return bool(array.item())


def read_info(info: object) -> dict[str, Any]:
    if info is None or isinstance(info, Mapping):
        return info if isinstance(info, dict) else dict(info or {})
    raise AnswerError(f"the info {shown(info)}. It must be a dict, which may be empty.")


def observation_reader(space: Space, place: str = "") -> Reader:
    """A function that gives an observation in the space's shape. One that has it is returned as it is.

    It runs at every step, so each kind of space first tries the cheapest test that settles the matter.
    """
    if isinstance(space, spaces.Dict):
        return _parts_reader(space, dict(space.spaces), place)
    if isinstance(space, spaces.Tuple):
        return _parts_reader(space, dict(enumerate(space.spaces)), place)
    if isinstance(space, spaces.Discrete):
        return _choice_reader(space, place)
    if isinstance(space, spaces.MultiDiscrete):
        return _choices_reader(space, place)
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return _image_reader(space, place) if is_image(space) else _array_reader(space, place)
    return lambda obs: obs


def _misfit(obs: object, place: str, expected: str) -> AnswerError:
    what = f"{shown(obs)} for observation{place}" if place else f"the observation {shown(obs)}"
    return AnswerError(f"{what}, which does not fit its observation_space. It must {expected}.")


def _parts_reader(space: Space, parts: dict[Any, Space], place: str) -> Reader:
    readers = [(key, observation_reader(part, f"{place}[{key!r}]")) for key, part in parts.items()]
    is_dict = isinstance(space, spaces.Dict)

    def read(obs: Any) -> Any:
        for key, reader in readers:
            try:
                part = obs[key]
            except (LookupError, TypeError, ValueError):
                expected = f"be a dict with the key {key!r}" if is_dict else f"be a tuple of {len(parts)}"
                raise _misfit(obs, place, expected) from None
            if (fitted := reader(part)) is not part:
                obs = {**obs, key: fitted} if is_dict else (*obs[:key], fitted, *obs[key + 1 :])
        return obs

    return read


def _array_reader(space: Space, place: str) -> Reader:
    shape, dtype = space.shape or (), space.dtype

    def read(obs: Any) -> Any:
        is_array = type(obs) is np.ndarray
        if is_array and obs.shape == shape and (obs.dtype is dtype or obs.dtype.kind in "biuf"):
            return obs
        array = _numbers(obs)
        if array is None:
            raise _misfit(obs, place, f"be an array of numbers, of shape {shape}")
        if array.shape == shape:
            return array
        if not _is_same_layout(array.shape, shape):
            raise _misfit(obs, place, f"have the shape {shape}")
        return array.reshape(shape)

    return read


def _is_same_layout(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Axes of length 1 do not matter, and a vector has one order. Swapped axes would scramble the values."""
    ours, theirs = ([size for size in each if size != 1] for each in (given, shape))
    return math.prod(ours) == math.prod(theirs) and (ours == theirs or min(len(ours), len(theirs)) < 2)


def _image_reader(space: Space, place: str) -> Reader:
    read_array = _array_reader(space, place)

    def read(obs: Any) -> Any:
        array = read_array(obs)
        if array.dtype != np.uint8:  # Stored as bytes, fractions would turn black and the rest wrap around.
            low, high = array.min(), array.max()
            if not 0 <= low <= high < 256 or (high <= 1 and np.any(array % 1)):
                raise _misfit(obs, place, f"hold bytes from 0 to 255, not values from {low:g} to {high:g}")
        return array

    return read


def _choice_reader(space: spaces.Discrete[Any], place: str) -> Reader:
    first, last = int(space.start), int(space.start + space.n - 1)

    def read(obs: Any) -> Any:
        if type(obs) in _WHOLE_TYPES and first <= obs <= last:
            return obs
        array = _numbers(obs)
        if array is None or array.size != 1 or not first <= array.item() <= last or array.item() % 1:
            raise _misfit(obs, place, f"be a whole number from {first} to {last}")
        return int(array.item())

    return read


def _choices_reader(space: spaces.MultiDiscrete, place: str) -> Reader:
    read_array = _array_reader(space, place)
    firsts, lasts = space.start.ravel().tolist(), (space.start + space.nvec - 1).ravel().tolist()

    def read(obs: Any) -> Any:
        array = read_array(obs)
        values = array.ravel().tolist()
        within = all(map(operator.le, firsts, values)) and all(map(operator.le, values, lasts))
        if not within or (array.dtype.kind == "f" and np.any(array % 1)):
            raise _misfit(obs, place, f"hold whole numbers from {shown(firsts)} to {shown(lasts)}")
        return array

    return read
