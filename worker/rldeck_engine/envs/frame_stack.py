"""The last few observations side by side, oldest first."""

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.spaces import Array, Obs, Space, is_image, obs_parts, space_parts


class FrameStack:
    """Stacks images on their channels and other Box observations on their last axis.

    An episode starts with zeros in place of the frames before it. A Dict's discrete parts are not stacked.
    The stacks live in arrays that the caller owns.
    """

    def __init__(self, space: Space, n_stack: int) -> None:
        self.n_stack = n_stack
        parts = space_parts(space)
        # Axes of a batch, so images have their channels at 1.
        self.axes = {
            key: 1 if is_image(part) else len(part.shape)
            for key, part in parts.items()
            if isinstance(part, spaces.Box)
        }
        if not self.axes:
            raise ValueError(f"frame_stack needs Box observations, but these are {space}")
        stacked = {key: self._stacked(part, self.axes.get(key)) for key, part in parts.items()}
        self.space = spaces.Dict(list(stacked.items())) if isinstance(space, spaces.Dict) else stacked["obs"]

    def _stacked(self, space: Space, axis: int | None) -> Space:
        if axis is None or not isinstance(space, spaces.Box):
            return space
        low, high = (np.concatenate([bound] * self.n_stack, axis - 1) for bound in (space.low, space.high))
        return spaces.Box(low, high, dtype=low.dtype.type)

    def push(self, stacks: Obs, frames: Obs, rows: slice = slice(None)) -> None:
        """Drop the oldest frame of the given rows and append the new one."""
        new = obs_parts(frames)
        for key, stack in obs_parts(stacks).items():
            if key not in self.axes:
                stack[rows] = new[key][rows]
                continue
            axis = self.axes[key]
            width = new[key].shape[axis]
            before = (rows,) + (slice(None),) * (axis - 1)
            stack[(*before, slice(-width))] = stack[(*before, slice(width, None))]
            stack[(*before, slice(-width, None))] = new[key][rows]

    @staticmethod
    def clear(stacks: Obs, rows: Array | slice = slice(None)) -> None:
        for stack in obs_parts(stacks).values():
            stack[rows] = 0
