"""Checks that a model fits what it is about to be used with."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rldeck_engine.envs.spaces import Array, Space
from rldeck_engine.errors import MismatchError
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import Shapes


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


def set_checked_weights(learner: Learner, parameters: Mapping[str, ArrayLike]) -> None:
    """Overwrite the named weights, and leave the others. Nothing changes if any of them does not fit."""
    shapes = {name: values.shape for name, values in sorted(learner.get_weights().items())}
    weights = {name: np.asarray(values, np.float32, order="C") for name, values in parameters.items()}
    for name, values in weights.items():
        if {values.shape, shapes.get(name)} == {(), (1,)}:  # release 0.1.0 saved a scalar as a vector of one
            weights[name] = values.reshape(shapes[name])
    check_shapes(weights, shapes)
    learner.set_weights(weights)
