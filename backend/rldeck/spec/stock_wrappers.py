"""Gymnasium's and RL Zoo's wrappers that a spec may name by import path. Only those listed here are known.

A spec keeps such a name and its arguments as written, and a plugin that registers the same name comes first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from rldeck.spec.base import Model
from rldeck.spec.components import Repeats, as_list
from rldeck.spec.values import Count, Flag, Fraction, Line, NonNegative, Real, real, whole

GYMNASIUM, RL_ZOO = "gymnasium.wrappers", "rl_zoo3.wrappers"
_MODULE_OF = {"gymnasium": GYMNASIUM, "gym": GYMNASIUM, "rl_zoo3": RL_ZOO, "utils": RL_ZOO}
Bins = Annotated[int, whole(1, 1024)]


class Nothing(Model):
    pass


class RescaleAction(Model):
    min_action: Real
    max_action: Real

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_action >= self.max_action:
            raise ValueError("min_action must be below max_action.")
        return self


class RescaleObservation(Model):
    min_obs: Real
    max_obs: Real


class Discretize(Model):
    bins: Bins | tuple[Bins, ...]
    multidiscrete: Flag = False


class StickyAction(Model):
    repeat_action_probability: Annotated[float, real(ge=0, lt=1)]
    repeat_action_duration: Repeats | tuple[Repeats, Repeats] = 1


class RepeatAction(Model):
    num_repeats: Repeats


class ClipReward(Model):
    min_reward: Real | None = None
    max_reward: Real | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min_reward is None and self.max_reward is None:
            raise ValueError("Give min_reward, max_reward or both.")
        return self


class FrameStackObservation(Model):
    stack_size: Annotated[int, whole(1, 64)]
    padding_type: Literal["reset", "zero"] = "reset"


class TimeAwareObservation(Model):
    flatten: Flag = True
    normalize_time: Flag = False
    dict_time_key: Line = "time"


class FilterObservation(Model):
    filter_keys: Annotated[tuple[Line | StrictInt, ...], Field(min_length=1), BeforeValidator(as_list)]


class ReshapeObservation(Model):
    shape: Annotated[tuple[Count, ...], Field(min_length=1)]


class DtypeObservation(Model):
    dtype: Literal["float32", "float64", "uint8", "int32", "int64"]


class DelayObservation(Model):
    delay: Annotated[int, whole(0, 1000)]


class MaxAndSkipObservation(Model):
    skip: Annotated[int, whole(2, 1000)] = 4


class ActionNoise(Model):
    noise_std: NonNegative = 0.1


class ActionSmoothing(Model):
    smoothing_coef: Fraction = 0.0


class DelayedReward(Model):
    delay: Count = 10


class TruncatedOnSuccess(Model):
    reward_offset: Real = 0.0
    n_successes: Count = 1


STOCK_WRAPPERS: Mapping[str, Mapping[str, type[Model]]] = {
    GYMNASIUM: {
        "ClipAction": Nothing,
        "ClipReward": ClipReward,
        "DelayObservation": DelayObservation,
        "DiscretizeAction": Discretize,
        "DiscretizeObservation": Discretize,
        "DtypeObservation": DtypeObservation,
        "FilterObservation": FilterObservation,
        "FrameStackObservation": FrameStackObservation,
        "MaxAndSkipObservation": MaxAndSkipObservation,
        "RepeatAction": RepeatAction,
        "RescaleAction": RescaleAction,
        "RescaleObservation": RescaleObservation,
        "ReshapeObservation": ReshapeObservation,
        "StickyAction": StickyAction,
        "TimeAwareObservation": TimeAwareObservation,
    },
    RL_ZOO: {
        "ActionNoiseWrapper": ActionNoise,
        "ActionSmoothingWrapper": ActionSmoothing,
        "DelayedRewardWrapper": DelayedReward,
        "MaskVelocityWrapper": Nothing,
        "TruncatedOnSuccessWrapper": TruncatedOnSuccess,
    },
}
REPEATING_WRAPPERS = ("MaxAndSkipObservation", "RepeatAction", "StickyAction")
"""Those of Gymnasium that take an action again, whether or not it is still valid."""
_INSTEAD = {
    "NormalizeObservation": "Its statistics would not be saved with the model. Set normalize instead.",
    "NormalizeReward": "Its statistics would be lost on a resume. Set normalize instead.",
    "AtariPreprocessing": "Use the atari wrapper, which gives the frames of Stable-Baselines3.",
}


@dataclass(frozen=True)
class StockWrapper:
    module: str
    name: str

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """All that its class takes, in the types that it takes. Raises pydantic's `ValidationError`."""
        return STOCK_WRAPPERS[self.module][self.name].model_validate(given).model_dump()


def class_in(module: str, path: str) -> str | None:
    """The class that an import path names, if that lies in the package of `module`."""
    package, _, rest = path.partition(".")
    return rest.rpartition(".")[2] if _MODULE_OF.get(package) == module else None


def find_stock_wrapper(path: str) -> StockWrapper | None:
    for module, classes in STOCK_WRAPPERS.items():
        if (name := class_in(module, path)) and name in classes:
            return StockWrapper(module, name)
    return None


def advice_instead_of(path: str) -> str | None:
    """For the wrappers of Gymnasium whose work is done here in another way."""
    return _INSTEAD.get(class_in(GYMNASIUM, path) or "")
