"""The values that one hyperparameter may take in a search."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rldeck.spec.base import Model
from rldeck.spec.errors import show
from rldeck.spec.values import MAX_STEPS, Positive, Real, choice

MAX_CHOICES = 100

Kind = Literal["float", "int", "categorical"]
Scale = Literal["linear", "log", "log_complement", "powers_of_two"]


class Dimension(Model):
    """Either `choices`, or a range from `low` to `high`, both included."""

    hints: ClassVar[Mapping[str, str]] = {
        "min": "Did you mean 'low'?",
        "max": "Did you mean 'high'?",
        "values": "Did you mean 'choices'?",
    }

    type: Annotated[Kind, choice("type", Kind, {"integer": "int", "choice": "categorical"})] | None = None
    """By default, `int` for a range of a hyperparameter that takes only whole numbers."""
    choices: Annotated[list[Any], Field(min_length=1, max_length=MAX_CHOICES)] | None = None
    low: Real | None = None
    high: Real | None = None
    scale: Annotated[Scale, choice("scale", Scale)] = "linear"
    """`log_complement` spreads 1 - x on a log scale, which suits a discount."""
    step: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_short_forms(cls, given: Any) -> Any:
        if isinstance(given, list):
            return {"choices": given}
        if not isinstance(given, dict):
            raise ValueError(f"Must be a list of choices, or a mapping with low and high, not {show(given)}.")
        if "log" not in given:
            return given
        if not isinstance(given["log"], bool) or "scale" in given:
            raise ValueError("log must be true or false, and stand in place of scale.")
        rest = {key: value for key, value in given.items() if key != "log"}
        return rest | {"scale": "log" if given["log"] else "linear"}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if fault := self._range_fault() if self.choices is None else self._choices_fault(self.choices):
            raise ValueError(fault)
        if self.choices is not None:
            self._settle(type="categorical")
        elif self.scale == "powers_of_two":
            self._settle(type="int")
        elif not self._is_whole:
            self._settle(type="float")
        return self

    def _choices_fault(self, choices: list[Any]) -> str | None:
        ranged = (self.low, self.high, self.step, self.scale) != (None, None, None, "linear")
        if ranged or self.type in ("float", "int"):
            return "Give either choices or a range, not both."
        return "A choice is given twice." if len(set(map(_identity, choices))) < len(choices) else None

    def _range_fault(self) -> str | None:
        if self.low is None or self.high is None or self.type == "categorical":
            return "Give choices, or both low and high."
        if self.low >= self.high:
            return "low must be less than high. To fix a value, give a list of one."
        if self.scale == "log" and self.low <= 0:
            return "On a log scale, low must be greater than 0."
        if self.scale == "log_complement" and (self.high >= 1 or self.type == "int"):
            return "The log_complement scale is for fractions: high must be less than 1."
        if self.scale == "powers_of_two" and not all(
            bound >= 1 and math.log2(bound).is_integer() for bound in self.bounds
        ):
            return "low and high must be powers of two, such as 32 and 512."
        if (self.type == "int" or self.scale == "powers_of_two") and not self._is_whole:
            return f"low, high and step must be whole numbers, of at most {MAX_STEPS:,}."
        if self.step is not None:
            if self.scale != "linear":
                return "A step goes with the linear scale only."
            steps = (self.high - self.low) / self.step
            if not 0.5 < steps <= 1e6 or abs(steps - round(steps)) > 1e-9:
                return "high must be low plus a whole number of steps, and at most a million."
        return None

    @property
    def _is_whole(self) -> bool:
        numbers = (*self.bounds, self.step or 1.0)
        return self.scale != "log_complement" and all(n.is_integer() and abs(n) <= MAX_STEPS for n in numbers)

    @property
    def bounds(self) -> tuple[float, float]:
        assert self.low is not None
        assert self.high is not None
        return self.low, self.high

    @property
    def size(self) -> int | None:
        """How many values there are; None for a continuous range."""
        if self.choices is not None:
            return len(self.choices)
        low, high = self.bounds
        if self.scale == "powers_of_two":
            return round(math.log2(high / low)) + 1
        return round((high - low) / (self.step or 1)) + 1 if self.step or self.type == "int" else None

    def at(self, index: int) -> Any:
        """One of the `size` values."""
        if self.choices is not None:
            return self.choices[index]
        low = self.bounds[0]
        return self.tidy(low * 2**index if self.scale == "powers_of_two" else low + index * (self.step or 1))

    def index_of(self, value: Any) -> int:
        if self.choices is not None:
            return [_identity(each) for each in self.choices].index(_identity(value))
        low = self.bounds[0]
        return round(
            math.log2(value / low) if self.scale == "powers_of_two" else (value - low) / (self.step or 1)
        )

    def tidy(self, number: float) -> int | float:
        """Without the noise of arithmetic, such as 0.30000000000000004."""
        low, high = self.bounds
        return round(number) if self.type == "int" else min(max(float(f"{number:.12g}"), low), high)

    def examples(self) -> list[Any]:
        """Values that stand for all: if a spec takes these, it takes the rest."""
        if self.choices is not None:
            return self.choices
        low, high = self.bounds
        inner = self.at(1) if self.size else self.tidy(low + (high - low) / math.pi)
        return [self.tidy(low), self.tidy(high), inner]


Space = dict[str, Dimension]


def load_space(stored: Mapping[str, Any]) -> Space:
    return {name: Dimension.model_validate(each) for name, each in stored.items()}


def grid_size(space: Space) -> int:
    return math.prod(each.size or 0 for each in space.values())


def _identity(value: Any) -> str:
    """Tells true from 1, which == does not."""
    return json.dumps(value, sort_keys=True)
