"""Telling that a model needs a `vecnormalize.pkl`, which its zip does not say."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rldeck.spec.presets import read_options
from rldeck_engine.envs.spaces import Array, space_parts
from rldeck_engine.formats.sb3 import pickles
from rldeck_engine.formats.sb3.saved import SavedModel


def check_needs_no_statistics(
    saved: SavedModel, replays: bool, config: Mapping[str, Any], space: Space[Any], warnings: list[str]
) -> None:
    """Raises ValueError for a model that learned from normalised observations. RL Zoo's `config` decides."""
    stated = read_options(config.get("normalize"))
    if stated is None:
        is_needed = _saw_normalized(saved, replays, space)
    else:
        is_needed = bool(stated.get("norm_obs", True) if isinstance(stated, Mapping) else stated)
    if is_needed:
        raise ValueError(
            "It was trained with VecNormalize, and would play wrongly without those statistics. Upload it "
            "with its vecnormalize.pkl or, if only rewards were normalised, with a config.yml that says "
            "`normalize: {norm_obs: false}`."
        )
    if stated:
        warnings.append("It learned from scaled rewards. With no vecnormalize.pkl, training on scales none.")


def _saw_normalized(saved: SavedModel, replays: bool, space: Space[Any]) -> bool:
    """By the last observation, which SB3 saves, and the raw one that it keeps beside it."""
    seen, raw = _observation(saved, "_last_obs"), _observation(saved, "_last_original_obs")
    for key, part in space_parts(space).items():
        if key not in seen or key not in raw or seen[key].dtype.kind != "f":
            continue
        if not replays:  # on policy, SB3 keeps a raw one only under VecNormalize
            differs = not np.array_equal(seen[key], raw[key])
        else:  # off policy it always does, so only a number that the environment cannot have given tells
            has_left = _is_outside(seen[key], part) and not _is_outside(raw[key], part)
            differs = has_left or seen[key].dtype != raw[key].dtype
        if differs:
            return True
    return False


def _observation(saved: SavedModel, name: str) -> dict[str, Array]:
    try:
        value = saved.get(name)
        if isinstance(value, pickles.Call) and value.items:  # an OrderedDict
            value = value.items
        parts = value if isinstance(value, dict) else {"obs": value}
        return {key: pickles.as_array(part) for key, part in parts.items()}
    except ValueError:
        return {}


def _is_outside(batch: Array, space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or batch.shape[1:] != space.shape:
        return False
    return bool(((batch < space.low) | (batch > space.high)).any())
