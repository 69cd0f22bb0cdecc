"""Wrappers and callbacks: a name and its arguments. Built-in ones are checked here; plugins add more."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, GetCoreSchemaHandler, TypeAdapter

from rldeck.spec.arguments import KWARGS, Kwargs
from rldeck.spec.base import Model, written_as
from rldeck.spec.errors import show
from rldeck.spec.values import Count, Flag, Fraction, Line, Real, Steps, whole

MAX_COMPONENTS = 32
MAX_EPISODES = 100_000
_FORMER_PACKAGES = ("gym", "gym_minigrid", "utils")  # `utils` became rl_zoo3
Side = Annotated[int, whole(1, 4096)]
Repeats = Annotated[int, whole(1, 1000)]


class Atari(Model):
    """The usual Atari preprocessing. Frames come out grey and square, as bytes of shape (size, size, 1)."""

    noop_max: Annotated[int, whole(0, 1000)] = 30
    """The most no-op actions taken after a reset."""
    frame_skip: Repeats = 4
    """Frames for which each action is repeated; the last two are max-pooled."""
    screen_size: Side = 84
    """The side of the resized frame."""
    terminal_on_life_loss: Flag = True
    """End a training episode when a life is lost."""
    clip_reward: Flag = True
    """Train on the sign of the reward."""
    action_repeat_probability: Fraction = 0.0
    """The chance that the last action is repeated instead (sticky actions)."""


class FrameSkip(Model):
    """Repeat each action, and sum the rewards. With action masks, only while the action is valid."""

    skip: Repeats = 4
    """Steps for which each action is repeated."""


class Resize(Model):
    """Resize image observations."""

    shape: tuple[Side, Side]
    """The new height and width."""


class Grayscale(Model):
    """Turn RGB observations grey."""

    keep_dim: Flag = True
    """Keep a channel axis of size 1, which CnnPolicy needs."""


class History(Model):
    """Observe the latest observations and actions, as one vector."""

    horizon: Repeats = 2
    """How many steps are kept."""


class TimeLimit(Model):
    """Truncate episodes."""

    max_episode_steps: Count
    """The longest episode, in steps."""


class TimeFeature(Model):
    """Append the share of the episode's time that is left to a vector observation."""

    max_steps: Count = 1000
    """The episode length to assume where the environment has no time limit."""
    test_mode: Flag = False
    """Hold the feature at 1, to check that the agent does not lean on it."""


class FlatObs(Model):
    """Flatten any observation into one vector."""


class SelectKey(Model):
    """Observe one entry of a Dict observation."""

    key: Line
    """The entry to keep."""


class MinigridFlat(Model):
    """MiniGrid's view and mission as one vector (its `FlatObsWrapper`)."""


class StopOnReward(Model):
    """End training once an evaluation's mean reward reaches a threshold."""

    reward_threshold: Real
    """The mean reward to reach."""


class StopOnNoImprovement(Model):
    """End training once evaluations stop setting a new best."""

    max_no_improvement_evals: Count = 5
    """Evaluations in a row without a new best that are tolerated."""
    min_evals: Steps = 0
    """Evaluations before the count starts."""


class BestTrainingReturn(Model):
    """Keep the checkpoint with the best mean return over recent training episodes."""

    check_freq: Count = 1000
    """Environment steps between checks."""


def _read_section(tag: str) -> str:
    if not re.fullmatch(r"[\w-]+", tag) or tag in ("eval", "rollout", "time", "train"):
        raise ValueError("Must be a new section of letters, digits, _ and -, such as eval_windy.")
    return tag


class Evaluate(Model):
    """Run a further periodic evaluation under other environment arguments."""

    tag: Annotated[Line, AfterValidator(_read_section)]
    """The section that it logs to: `eval_windy` gives `eval_windy/mean_reward`."""
    env_kwargs: Kwargs = Field(default_factory=dict)
    """Arguments for its environments."""
    eval_freq: Count = 10_000
    """Environment steps between evaluations."""
    n_eval_episodes: Annotated[int, whole(1, MAX_EPISODES)] = 5
    """Episodes in each evaluation."""


WRAPPERS: Mapping[str, type[Model]] = {
    "atari": Atari,
    "frame_skip": FrameSkip,
    "resize": Resize,
    "grayscale": Grayscale,
    "history": History,
    "time_limit": TimeLimit,
    "time_feature": TimeFeature,
    "flat_obs": FlatObs,
    "select_key": SelectKey,
    "minigrid_flat": MinigridFlat,
}
CALLBACKS: Mapping[str, type[Model]] = {
    "stop_on_reward": StopOnReward,
    "stop_on_no_improvement": StopOnNoImprovement,
    "best_training_return": BestTrainingReturn,
    "evaluate": Evaluate,
}
STOPPING_CALLBACKS = ("stop_on_reward", "stop_on_no_improvement")

_NAME: TypeAdapter[str] = TypeAdapter(Line)


@dataclass(frozen=True)
class Component:
    """`kwargs` is ready for `make(**kwargs)`; for a built-in name it holds every argument."""

    name: str
    kwargs: dict[str, Any] = field(default_factory=dict)

    built_in: ClassVar[Mapping[str, type[Model]]]
    class_names: ClassVar[Mapping[str, str]]
    """Our names for the classes that RL Zoo entries give by import path."""
    packages: ClassVar = (
        "stable_baselines3",
        "sb3_contrib",
        "rl_zoo3",
        "gymnasium",
        "minigrid",
        *_FORMER_PACKAGES,
    )

    @classmethod
    def read(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        name, given = _split(value)
        name = _NAME.validate_python(name)
        kwargs = KWARGS.validate_python(given)
        package, _, path = name.partition(".")
        if not path or package in cls.packages:
            name = cls.class_names.get(name.rpartition(".")[2], name)
        if path and name == "grayscale":
            kwargs = {"keep_dim": False} | kwargs  # Gymnasium's default
        if name in cls.built_in:
            kwargs = cls.built_in[name].model_validate(kwargs).model_dump(mode="json")
        return cls(name, kwargs)

    def written(self) -> Any:
        return {self.name: self.kwargs} if self.kwargs else self.name

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return written_as(str | dict[str, dict[str, Any]], cls.read, cls.written, handler)


def _split(value: object) -> tuple[Any, object]:
    match value:
        case str():
            return value, {}
        case {"name": str(name), **rest}:
            return name, rest["kwargs"] if list(rest) == ["kwargs"] else rest
        case dict() if len(value) == 1:
            [(name, kwargs)] = value.items()
            return name, kwargs
    raise ValueError(f"Must be a name, or a mapping from one name to its arguments, not {show(value)}.")


class Wrapper(Component):
    built_in = WRAPPERS
    class_names: ClassVar[Mapping[str, str]] = {
        "AtariWrapper": "atari",
        "FrameSkip": "frame_skip",
        "ResizeObservation": "resize",
        "YAMLCompatResizeObservation": "resize",
        "GrayscaleObservation": "grayscale",
        "GrayScaleObservation": "grayscale",
        "greyscale": "grayscale",
        "HistoryWrapper": "history",
        "HistoryWrapperObsDict": "history",
        "TimeLimit": "time_limit",
        "TimeFeatureWrapper": "time_feature",
        "FlattenObservation": "flat_obs",
        "FlatObsWrapper": "minigrid_flat",
    }


class Callback(Component):
    built_in = CALLBACKS
    class_names: ClassVar[Mapping[str, str]] = {
        "StopTrainingOnRewardThreshold": "stop_on_reward",
        "StopTrainingOnNoModelImprovement": "stop_on_no_improvement",
    }


def as_list(value: object) -> object:
    """One item stands for a list of it, and null for an empty one."""
    if value is None:
        return []
    return [value] if isinstance(value, str | dict) else value


Wrappers = Annotated[tuple[Wrapper, ...], Field(max_length=MAX_COMPONENTS), BeforeValidator(as_list)]
Callbacks = Annotated[tuple[Callback, ...], Field(max_length=MAX_COMPONENTS), BeforeValidator(as_list)]
