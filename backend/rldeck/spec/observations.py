"""The observation space that a policy will meet, worked out without making the environment."""

import math
from collections.abc import Mapping
from typing import Any

from rldeck.spec.catalogue import EnvInfo, SpaceInfo
from rldeck.spec.components import WRAPPERS, Wrapper
from rldeck.spec.errors import FieldError, SpecError, show, suggest
from rldeck.spec.hyperparams import Hyperparams

MINIGRID_MISSION_SIZE = 96 * 28  # one-hot characters

# Arguments of the bundled environments that are neither numbers nor able to change a space.
_NEUTRAL = {
    "enable_wind",
    "frameskip",
    "full_action_space",
    "hardcore",
    "is_slippery",
    "max_episode_steps",
    "natural",
    "sab",
    "sutton_barto_reward",
}


def keeps_spaces(info: EnvInfo, kwargs: Mapping[str, Any]) -> bool:
    """Whether the catalogue's spaces hold under these arguments, as they do not under `continuous`.

    In the bundled environments a number tunes the physics or the reward. Of a plugin's nothing is known.
    """
    if info.made_with is not None:
        return kwargs == info.made_with
    if info.family == "other":
        return kwargs.keys() <= {"max_episode_steps"}
    return all(
        key in _NEUTRAL or (type(value) in (int, float) and key != "continuous")
        for key, value in kwargs.items()
    )


def keeps_action_kind(info: EnvInfo, kwargs: Mapping[str, Any]) -> bool:
    """Whether the actions stay Discrete, or a Box, under these arguments, though their size may change."""
    if info.family == "other":
        return keeps_spaces(info, kwargs)
    return not kwargs.keys() & {"continuous", "config"}


def observed_space(hyperparams: Hyperparams, observation: SpaceInfo, action: SpaceInfo) -> SpaceInfo:
    """The space after the wrappers, which must all be built in, and after frame stacking."""
    for index, wrapper in enumerate(hyperparams.env_wrapper):
        try:
            observation = _wrap(wrapper, observation, action)
        except ValueError as error:
            raise SpecError([FieldError(f"hyperparams.env_wrapper.{index}", str(error))]) from None
    if hyperparams.frame_stack == 1:
        return observation
    if not any(leaf.kind == "box" for leaf in observation.leaves):
        message = f"Only Box observations can be stacked, and these are {observation}."
        raise SpecError([FieldError("hyperparams.frame_stack", message)])
    return _stack(observation, hyperparams.frame_stack)


def only_built_in(hyperparams: Hyperparams) -> bool:
    return all(wrapper.name in WRAPPERS for wrapper in hyperparams.env_wrapper)


def _vector(size: int) -> SpaceInfo:
    return SpaceInfo(kind="box", shape=(size,))


def _bytes(*shape: int) -> SpaceInfo:
    return SpaceInfo(kind="box", shape=shape, dtype="uint8")


def _wrap(wrapper: Wrapper, space: SpaceInfo, action: SpaceInfo) -> SpaceInfo:
    def need(holds: bool, what: str) -> None:
        if not holds:
            raise ValueError(f"The {wrapper.name} wrapper needs {what}, and the observations are {space}.")

    kwargs = wrapper.kwargs
    pixels = space.holds_pixels and len(space.shape) in (2, 3)
    match wrapper.name:
        case "atari":
            need(pixels, "an Atari game's screen")
            return _bytes(kwargs["screen_size"], kwargs["screen_size"], 1)
        case "resize":
            need(pixels, "images")
            return _bytes(*kwargs["shape"], *space.shape[2:])
        case "grayscale":
            need(space.is_image and space.shape[2] == 3, "RGB images")
            return _bytes(*space.shape[:2], *([1] if kwargs["keep_dim"] else []))
        case "history" | "time_feature":
            inner = space.spaces.get("observation", space)
            need(inner.kind == "box" and len(inner.shape) == 1, "a vector")
            if wrapper.name == "time_feature":
                longer = _vector(inner.flat_size + 1)
            elif action.kind == "box":
                longer = _vector(kwargs["horizon"] * (inner.flat_size + action.flat_size))
            else:
                raise ValueError(f"The history wrapper needs Box actions, and these are {action}.")
            if inner is space:
                return longer
            return space.model_copy(update={"spaces": space.spaces | {"observation": longer}})
        case "flat_obs":
            need(all(leaf.kind != "other" for leaf in space.leaves), "numbers")
            return _vector(space.flat_size)
        case "select_key":
            need(space.kind == "dict", "a Dict")
            if (key := kwargs["key"]) not in space.spaces:
                raise ValueError(f"The observations have no key {show(key)}.{suggest(key, space.spaces)}")
            return space.spaces[key]
        case "minigrid_flat":
            need({"image", "mission"} <= space.spaces.keys(), "MiniGrid's image and mission")
            return _vector(math.prod(space.spaces["image"].shape) + MINIGRID_MISSION_SIZE)
    return space


def _stack(space: SpaceInfo, count: int) -> SpaceInfo:
    if space.spaces:
        return space.model_copy(
            update={"spaces": {key: _stack(part, count) for key, part in space.spaces.items()}}
        )
    if space.kind != "box":
        return space
    if space.is_image:
        channels, height, width = space.image_shape
        return _bytes(height, width, channels * count)
    shape = space.shape or (1,)
    return space.model_copy(update={"shape": (*shape[:-1], shape[-1] * count)})
