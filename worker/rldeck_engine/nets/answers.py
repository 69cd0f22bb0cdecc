"""Checks on what a plugin's code returns, before it reaches kernels that check no bounds."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.arrays import Array
from rldeck_engine.plugins import PluginError


def described(value: object) -> str:
    """For "it returned ...": an array's or tensor's shape, or else the value's type."""
    if value is None:
        return "None"
    kind = "an array" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    return f"{kind} of shape {tuple(value.shape)}" if hasattr(value, "shape") else kind


def checked_actions(actions: object, space: spaces.Space[Any], rows: int, source: str) -> Array:
    """The actions in the form that `Learner.act` describes. `source` is the method that gave them."""
    shape = (rows,) if isinstance(space, spaces.Discrete) else (rows, int(np.prod(space.shape or ())))
    if not isinstance(actions, np.ndarray):
        raise PluginError(f"{source} must give its actions as a numpy array, not {described(actions)}.")
    if actions.shape != shape:
        raise PluginError(
            f"{source} gave actions of shape {actions.shape}. A batch of {rows} in {space} has the "
            f"shape {shape}."
        )
    if isinstance(space, spaces.Box):
        if actions.dtype.kind != "f":
            raise PluginError(f"{source} gave actions of type {actions.dtype}, and {space} needs floats.")
        return np.ascontiguousarray(actions, np.float32)
    if isinstance(space, spaces.MultiBinary):
        # NaN and -1 are the marks of a diverged policy, which the collector reports.
        if ((actions > 0) & (actions != 1)).any():
            raise PluginError(f"{source} gave actions other than 0 and 1, which {space} does not have.")
        return np.ascontiguousarray(actions, np.float32)
    if actions.dtype.kind not in "iu":
        raise PluginError(f"{source} gave actions of type {actions.dtype}, and {space} needs integers.")
    assert isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    if (actions >= (space.n if isinstance(space, spaces.Discrete) else space.nvec.ravel())).any():
        raise PluginError(
            f"{source} gave the action {actions.max()}, which {space} does not have. Count from zero."
        )
    return np.ascontiguousarray(actions, np.int64)
