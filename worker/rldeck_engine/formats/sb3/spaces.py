"""Spaces as SB3 sees them."""

import numpy as np
from gymnasium import spaces

from rldeck.spec.portability import refuse_sb3
from rldeck_engine.envs.spaces import Space, is_image
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.formats.errors import InexpressibleError
from rldeck_engine.formats.sb3.pickles import Call, Name


def observation_space(bundle: Bundle, *, stacked: bool, transposed: bool) -> Call:
    """If `stacked`, after VecFrameStack. If `transposed`, after the VecTransposeImage that a model adds."""
    pipeline = bundle.pipeline

    def convert(leaf: Space) -> Call:
        if not isinstance(leaf, spaces.Box):
            described = describe(leaf)
            if pipeline.n_stack > 1:
                raise InexpressibleError(refuse_sb3("frame stacking for observations with discrete parts"))
            return described
        channels_first = is_image(leaf) and np.argmin(leaf.shape) == 0
        low, high = leaf.low, leaf.high
        if stacked and pipeline.n_stack > 1:
            low, high = (
                np.repeat(side, pipeline.n_stack, 0 if channels_first else -1) for side in (low, high)
            )
        if transposed and is_image(leaf) and not channels_first:
            low, high = np.moveaxis(low, -1, 0), np.moveaxis(high, -1, 0)
        return describe(spaces.Box(low, high, dtype=low.dtype.type))

    space = pipeline.input_space
    if isinstance(space, spaces.Dict):
        parts = {key: convert(part) for key, part in space.items()}
        # SB3 joins the parts in the order of the space that it saved, whatever the environment's.
        pairs = [(key, parts[key]) for key in bundle.architecture.key_order]
        return Call(Name("gymnasium.spaces", "Dict"), (pairs,))
    return convert(space)


def action_space(bundle: Bundle) -> Call:
    space = bundle.pipeline.actions.source
    if is_integer_box(space):
        raise InexpressibleError(refuse_sb3("whole-number Box actions: its model would give fractions"))
    if isinstance(space, spaces.Box) and not space.is_bounded():
        raise InexpressibleError(refuse_sb3("actions with infinite bounds"))
    return describe(space)


def is_integer_box(space: Space) -> bool:
    return isinstance(space, spaces.Box) and np.dtype(space.dtype).kind != "f"


def describe(space: Space) -> Call:
    """A call of the space's constructor, which works in any version of Gymnasium."""
    constructor = Name("gymnasium.spaces", type(space).__name__)
    if isinstance(space, spaces.Box):
        low, high = (0, 255) if is_image(space) else (space.low, space.high)
        return Call(Name("gymnasium.spaces", "Box"), (low, high, space.shape, np.dtype(space.dtype).name))
    if isinstance(space, spaces.Tuple | spaces.Dict):
        raise InexpressibleError(refuse_sb3("Tuple or nested observations"))
    if np.any(getattr(space, "start", 0)) or len(space.shape or ()) > 1:
        raise InexpressibleError(
            refuse_sb3(f"discrete spaces like {space}, only flat ones that count from zero")
        )
    if isinstance(space, spaces.MultiDiscrete):
        return Call(constructor, (space.nvec.tolist(),))
    assert isinstance(space, spaces.Discrete | spaces.MultiBinary)
    return Call(constructor, (int(np.prod(space.n)),))
