"""What an environment says of itself to someone who looks at its episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rldeck.text import storable
from rldeck_engine.envs.info_metrics import as_number

_LONGEST_NAME = 80
_CART_POLE = "cart position, cart velocity, pole angle, pole angular velocity"
_LANDER = "x, y, x velocity, y velocity, angle, angular velocity, left leg down, right leg down"
_ACROBOT = "cos θ1, sin θ1, cos θ2, sin θ2, θ1 velocity, θ2 velocity"
# Gymnasium's own give no names, so these follow its manual: observations, choices and continuous actions.
_GYMNASIUM = {
    "CartPoleEnv": (_CART_POLE, "push left, push right", ""),
    "AcrobotEnv": (_ACROBOT, "torque -1, no torque, torque +1", ""),
    "MountainCarEnv": ("position, velocity", "push left, coast, push right", ""),
    "Continuous_MountainCarEnv": ("position, velocity", "", "force"),
    "PendulumEnv": ("cos θ, sin θ, angular velocity", "", "torque"),
    "LunarLander": (_LANDER, "nothing, left engine, main engine, right engine", "main engine, side engines"),
    "FrozenLakeEnv": ("square", "left, down, right, up", ""),
    "CliffWalkingEnv": ("square", "up, right, down, left", ""),
    "TaxiEnv": ("state", "south, north, east, west, pick up, drop off", ""),
}


@dataclass(frozen=True)
class Traits:
    observation_names: dict[str, list[str]] = field(default_factory=dict)
    """By the observation's part, which is "" unless it is a Dict or a Tuple."""
    action_names: list[str] = field(default_factory=list)
    has_own_names: bool = False
    render_fps: float | None = None
    renders: bool = False
    single_instance: bool = False


def traits_of(env: Any) -> Traits:
    """Of a Gymnasium environment, or a vector one. A wrapper's metadata counts before the bare one's."""
    bare = getattr(env, "unwrapped", env)
    metadata = {**(bare.metadata or {}), **(env.metadata or {})}
    observations, actions = metadata.get("observation_names"), metadata.get("action_names")
    has_own_names = observations is not None or actions is not None
    if type(bare).__module__.startswith("gymnasium.envs.") and type(bare).__name__ in _GYMNASIUM:
        seen, choices, continuous = (names.split(", ") for names in _GYMNASIUM[type(bare).__name__])
        if not has_own_names:
            observations, actions = seen, choices if hasattr(bare.action_space, "n") else continuous
    elif actions is None and hasattr(bare, "ale"):
        actions = bare.get_action_meanings()
    parts = observations if isinstance(observations, Mapping) else {"": observations}
    fps = as_number(metadata.get("render_fps"))
    return Traits(
        {str(key): _names(names) for key, names in parts.items() if names is not None},
        _names(actions),
        has_own_names,
        fps if fps and fps > 0 else None,
        "rgb_array" in (metadata.get("render_modes") or ()) and not hasattr(bare, "num_envs"),
        bool(metadata.get("single_instance")),
    )


def _names(given: object) -> list[str]:
    names = np.ravel(np.array([] if given is None else given, object))
    return [storable(str(name))[:_LONGEST_NAME] for name in names]
