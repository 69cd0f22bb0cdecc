"""What a user writes, and the ordinary Gymnasium environment that runs it as Python."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.spaces import Array, Space, State

Number = bool | int | float | np.bool_ | np.integer | np.floating
STEP_RETURNS = "(observation, reward, terminated) or (observation, reward, terminated, truncated)"


class CompiledEnv(ABC):
    """An environment whose `reset` and `step` numba compiles, with all that they call.

    `__init__` takes the `env_kwargs` and stays Python. The numbers and numpy arrays that it puts in `self`
    are the state, of which each copy has its own. A read-only array is shared by all.

    A subclass may add `action_masks(self)`, which gives a truth value for each action and is compiled too,
    and `render(self)`, which gives an RGB picture and is not.
    """

    observation_space: Space
    action_space: Space
    info_keys: tuple[str, ...] = ()
    """The attributes that each step's `info` holds."""
    render_fps: ClassVar[int] = 30

    @abstractmethod
    def reset(self, rng: np.random.Generator) -> Any:
        """Begin an episode, and return its observation: a number, a tuple of numbers or an array."""

    @abstractmethod
    def step(self, action: Any, rng: np.random.Generator) -> tuple[Any, ...]:
        """Return the observation, the reward and `terminated`, and `truncated` if you like."""

    @classmethod
    def as_gymnasium(cls) -> type[PlainEnv]:
        """The class of its ordinary form, which takes the same arguments."""
        takes_none = cls.__init__ is object.__init__

        @functools.wraps((lambda self: None) if takes_none else cls.__init__)
        def initialize(self: PlainEnv, *args: Any, render_mode: str | None = None, **kwargs: Any) -> None:
            PlainEnv.__init__(self, cls(*args, **kwargs), render_mode)

        modes = ["rgb_array"] if hasattr(cls, "render") else []
        names = {key: getattr(cls, key) for key in ("observation_names", "action_names") if hasattr(cls, key)}
        members: dict[str, Any] = {
            "__init__": initialize,
            "__module__": cls.__module__,  # so that its answers are checked, as any user's are
            "__doc__": cls.__doc__,
            "metadata": {"render_modes": modes, "render_fps": cls.render_fps, **names},
            "compiled_class": cls,
        }
        if hasattr(cls, "action_masks"):
            members["action_masks"] = lambda self: np.array(self.model.action_masks(), np.bool_)
        return type(cls.__name__, (PlainEnv,), members)


def attributes_of(model: CompiledEnv) -> dict[str, Any]:
    """Its classes' and its own, by name."""
    found: dict[str, Any] = {}
    for owner in (*reversed(type(model).__mro__), model):
        found |= {name: value for name, value in vars(owner).items() if not name.startswith("__")}
    return found


def is_numeric(value: Any) -> bool:
    return isinstance(value, Number) or (type(value) is np.ndarray and value.dtype.kind in "biuf")


def is_shared(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0 and not value.flags.writeable


def action_dtype(space: Space) -> type[np.generic]:
    """Never float32, with which numpy and numba would calculate differently."""
    return np.float64 if space.dtype is not None and space.dtype.kind == "f" else np.int64


def check_declarations(model: CompiledEnv) -> None:
    name = type(model).__name__
    for space in ("observation_space", "action_space"):
        if not isinstance(getattr(model, space, None), gym.Space):
            raise EnvError(f"{name} needs a Gymnasium space in self.{space}.")
    if isinstance(model.info_keys, str):
        raise EnvError(f"{name}.info_keys must be a tuple of names, such as ({model.info_keys!r},).")
    attributes = attributes_of(model)
    if "action_masks" in attributes and not callable(attributes["action_masks"]):
        raise EnvError(f"{name}.action_masks must be a method, and not a property or an array.")
    for key in model.info_keys:
        if not is_numeric(attributes.get(key)):
            raise EnvError(
                f"{name}.info_keys has {key!r}, so __init__ must put a number or an array in self.{key}."
            )


class PlainEnv(gym.Env[Any, Any]):
    """Nothing is compiled here, so a debugger can stop in the `model`'s methods."""

    compiled_class: ClassVar[type[CompiledEnv]]

    def __init__(self, model: CompiledEnv, render_mode: str | None = None) -> None:
        check_declarations(model)
        for name, value in attributes_of(model).items():
            if name not in vars(model) and isinstance(value, np.ndarray) and not is_shared(value):
                setattr(model, name, value.copy())  # as in compiled code, no copy may change its class's
        self.model, self.render_mode = model, render_mode
        self.observation_space, self.action_space = model.observation_space, model.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._observation(self.model.reset(self.np_random)), self._info()

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        space = self.action_space
        action = int(action) if isinstance(space, spaces.Discrete) else np.array(action, action_dtype(space))
        answer = self.model.step(action, self.np_random)
        if not isinstance(answer, tuple) or len(answer) not in (3, 4):
            raise EnvError(f"{type(self.model).__name__}.step must return {STEP_RETURNS}.")
        obs, reward, terminated, truncated = (*answer, False)[:4]
        return self._observation(obs), reward, _flag(terminated), _flag(truncated), self._info()

    def _observation(self, obs: Any) -> Any:
        """A copy in the space's type. What does not fit is left as it is, for the checks to name."""
        dtype, given = self.observation_space.dtype, np.asarray(obs)
        if dtype is None or given.dtype.kind not in "biuf":
            return obs
        fitted = given.astype(dtype)
        if dtype.kind != "f" and not np.array_equal(fitted, given):
            return obs
        shape = self.observation_space.shape or ()
        if fitted.ndim < 2 and fitted.size == np.prod(shape):
            fitted = fitted.reshape(shape)
        return fitted[()] if isinstance(self.observation_space, spaces.Discrete) else fitted

    def _info(self) -> dict[str, Any]:
        return {key: _copy(getattr(self.model, key)) for key in self.model.info_keys}

    def render(self) -> Any:
        draw = getattr(self.model, "render", None)
        return draw() if draw and self.render_mode == "rgb_array" else None

    def state_dict(self) -> State:
        return {
            name: np.array(value)
            for name, value in vars(self.model).items()
            if is_numeric(value) and not is_shared(value)
        }

    def load_state_dict(self, state: State) -> None:
        for name, value in state.items():
            is_array = isinstance(getattr(self.model, name, None), np.ndarray)
            setattr(self.model, name, value.copy() if is_array else value.item())


def _flag(value: Any) -> Any:
    return bool(value) if isinstance(value, np.bool_) else value


def _copy(value: Array | Number) -> Array | Number:
    return value.copy() if isinstance(value, np.ndarray) else value
