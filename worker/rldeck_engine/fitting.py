"""Checks that a model fits what it is about to be used with."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.spaces import Array, Space
from rldeck_engine.errors import MismatchError
from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.weights import Shapes


def check_spaces(
    architecture: Architecture, observation_space: Space, action_space: Space, env_id: str
) -> None:
    """Bounds may differ, as under other `env_kwargs`, and the order of keys; kinds and sizes may not."""
    for what, ours, theirs in (
        ("observations", architecture.observation_space, observation_space),
        ("actions", architecture.action_space, action_space),
    ):
        if _outline(ours) != _outline(theirs):
            raise MismatchError(
                f"The model does not fit {env_id}: its {what} are {_outline(ours)}, and here they are "
                f"{_outline(theirs)}. Use the environment, env_kwargs, wrappers and frame_stack that it was "
                "trained with, or others that give the same spaces."
            )


def _outline(space: Space) -> str:
    if isinstance(space, spaces.Dict):
        return "Dict(" + ", ".join(f"{key}: {_outline(space[key])}" for key in sorted(space.keys())) + ")"
    if isinstance(space, spaces.Box):
        return f"Box of shape {space.shape}" + (" in bytes" if space.dtype == np.uint8 else "")
    return str(space)


def check_shapes(weights: Mapping[str, Array], shapes: Shapes) -> None:
    """Every one of `weights`, which may be only some, must be among `shapes`."""
    for name, values in weights.items():
        if name not in shapes:
            raise MismatchError(f"The network has no weights called {name!r}. It has: {', '.join(shapes)}.")
        if values.shape != shapes[name]:
            raise MismatchError(
                f"The weights {name!r} must have the shape {shapes[name]}, not {values.shape}."
            )
