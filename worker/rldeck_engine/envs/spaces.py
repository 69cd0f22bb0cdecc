"""Observation batches, and spaces as JSON."""

from collections.abc import Callable
from types import EllipsisType
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rldeck.spec import SpaceInfo

Array: TypeAlias = NDArray[Any]
Obs: TypeAlias = Array | dict[str, Array]
Space: TypeAlias = gym.Space[Any]
Env: TypeAlias = gym.Env[Any, Any]
State: TypeAlias = dict[str, Any]

_WIDEST_REAL_RANGE = 1e9
"""Across a wider range, a squashed float32 action moves in steps of tens at the least."""


def is_image(space: Space) -> bool:
    """Whether a space holds pictures: three axes of bytes from 0 to 255."""
    return isinstance(space, spaces.Box) and len(space.shape) == 3 and _holds_pixels(space)


def _holds_pixels(space: spaces.Box) -> bool:
    return bool(space.dtype == np.uint8 and np.all(space.low == 0) and np.all(space.high == 255))


def allocate(space: Space, count: int) -> Obs:
    """Zeros for `count` observations of a leaf space, or of a Dict of leaf spaces."""
    if isinstance(space, spaces.Dict):
        return {key: _zeros(part, count) for key, part in space.spaces.items()}
    return _zeros(space, count)


def _zeros(space: Space, count: int) -> Array:
    return np.zeros((count, *(space.shape or ())), space.dtype)


def map_obs(function: Callable[[Array], Array], obs: Obs) -> Obs:
    """Apply a function to an observation's array, or to each of its arrays."""
    if isinstance(obs, dict):
        return {key: function(part) for key, part in obs.items()}
    return function(obs)


def rows_of(batch: Obs, rows: int | slice) -> Obs:
    """A view of some rows of a batch."""
    return map_obs(lambda part: part[rows, ...], batch)


def obs_parts(obs: Obs) -> dict[str, Array]:
    """An observation's arrays by key. One that is no Dict has the single key `obs`."""
    return obs if isinstance(obs, dict) else {"obs": obs}


def copy_obs(target: Obs, source: Obs, rows: slice | Array | EllipsisType = ...) -> None:
    """Copy rows of one batch into the same rows of another."""
    sources = obs_parts(source)
    for key, part in obs_parts(target).items():
        part[rows] = sources[key][rows]


def space_parts(space: Space) -> dict[str, Space]:
    """A space's leaves, under the keys of `obs_parts`."""
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {"obs": space}


def describe_space(space: Space) -> SpaceInfo:
    """What validation needs to know of a space."""
    shape, dtype = space.shape or (), np.dtype(space.dtype or np.float32).name
    if isinstance(space, spaces.Box):
        bounded = space.is_bounded()
        huge = _huge_bounds(space) if bounded else None
        narrow = dtype == "uint8" and not _holds_pixels(space)
        return SpaceInfo(
            kind="box", shape=shape, dtype=dtype, bounded=bounded, huge_bounds=huge, narrow_bytes=narrow
        )
    if isinstance(space, spaces.Discrete):
        return SpaceInfo(kind="discrete", dtype=dtype, n=int(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return SpaceInfo(
            kind="multi_discrete", shape=shape, dtype=dtype, nvec=tuple(space.nvec.ravel().tolist())
        )
    if isinstance(space, spaces.MultiBinary):
        return SpaceInfo(kind="multi_binary", shape=shape, dtype=dtype)
    if isinstance(space, spaces.Dict):
        return SpaceInfo(
            kind="dict", spaces={str(key): describe_space(part) for key, part in space.spaces.items()}
        )
    if isinstance(space, spaces.Tuple):
        return SpaceInfo(
            kind="tuple", spaces={str(i): describe_space(part) for i, part in enumerate(space.spaces)}
        )
    return SpaceInfo(kind="other")


def _huge_bounds(space: spaces.Box) -> tuple[float, float] | None:
    # Halved first, since the width between a type's own limits overflows.
    if np.all(space.high.astype(np.float64) / 2 - space.low.astype(np.float64) / 2 <= _WIDEST_REAL_RANGE / 2):
        return None
    return float(space.low.min()), float(space.high.max())


def space_to_json(space: Space) -> dict[str, Any]:
    """Describe a space in strict JSON, from which `space_from_json` builds an equal one."""
    if isinstance(space, spaces.Box):
        return {
            "type": "Box",
            "shape": list(space.shape),
            "dtype": np.dtype(space.dtype).name,
            "low": _bound_to_json(space.low),
            "high": _bound_to_json(space.high),
        }
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": list(space.shape)}
    if isinstance(space, spaces.Dict):
        # Pairs, because the order of the keys is the order of the network's inputs.
        return {"type": "Dict", "spaces": [[key, space_to_json(part)] for key, part in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "spaces": [space_to_json(part) for part in space.spaces]}
    raise ValueError(f"{type(space).__name__} spaces are not supported")


def space_from_json(data: dict[str, Any]) -> Space:
    match data["type"]:
        case "Box":
            shape, dtype = tuple(data["shape"]), np.dtype(data["dtype"])
            low, high = (_bound_from_json(data[side], shape, dtype) for side in ("low", "high"))
            return spaces.Box(low, high, shape, dtype.type)
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["nvec"], start=data["start"])
        case "MultiBinary":
            return spaces.MultiBinary(data["shape"][0] if len(data["shape"]) == 1 else data["shape"])
        case "Dict":
            return spaces.Dict([(key, space_from_json(part)) for key, part in data["spaces"]])
        case "Tuple":
            return spaces.Tuple([space_from_json(part) for part in data["spaces"]])
    raise ValueError(f"{data['type']} spaces are not supported")


def _bound_to_json(bound: Array) -> list[float | str]:
    """The flat values, or a single one where all are equal. JSON has no infinity, so that is a string."""
    values = bound.ravel()
    if np.all(values == values[:1]):
        values = values[:1]
    return [value if np.isfinite(value) else str(value) for value in values.tolist()]


def _bound_from_json(values: list[float | str], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    flat = np.array([float(value) if isinstance(value, str) else value for value in values], dtype)
    return np.full(shape, flat[0], dtype) if flat.size == 1 else flat.reshape(shape)
