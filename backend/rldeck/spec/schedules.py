"""Values that change over the course of training."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, GetCoreSchemaHandler

from rldeck.spec.base import Model, Named, located, written_as
from rldeck.spec.errors import show
from rldeck.spec.values import Flag, Fraction, NonNegative, chooser, read_float, read_number, real

ScheduleKind = Literal["constant", "linear", "cosine", "piecewise"]
_PREFIXES: dict[str, ScheduleKind] = {"lin_": "linear", "cos_": "cosine"}
_read_kind = chooser("schedule", ("linear", "cosine", "piecewise"))


class Ramp(Model):
    """A schedule from one value to another."""

    schedule: Literal["linear", "cosine"]
    """The shape of the ramp."""
    start: NonNegative
    """The value when training starts."""
    end: NonNegative = 0.0
    """The value when the ramp ends, held from then on."""
    end_fraction: Annotated[float, real(gt=0, le=1)] = 1.0
    """The fraction of the budget at which the ramp ends."""


class Piecewise(Model):
    """A schedule through given points."""

    schedule: Literal["piecewise"]
    """Always `piecewise`."""
    points: Annotated[tuple[tuple[Fraction, NonNegative], ...], Field(min_length=1, max_length=100)]
    """Pairs of a fraction of the budget and the value there, in rising order of the fraction."""
    interpolate: Flag = True
    """Join the points with straight lines. Otherwise each value is held until the next point."""


@dataclass(frozen=True)
class Schedule:
    """A value as a function of progress, through `points` of (progress, value)."""

    kind: ScheduleKind
    points: tuple[tuple[float, float], ...]
    interpolate: bool = True

    @classmethod
    def constant(cls, value: float) -> "Schedule":
        return cls("constant", ((0.0, value),))

    def at(self, progress: float) -> float:
        """The value at `progress`, which runs from 0 at the start of training to 1 at its end."""
        if self.kind == "constant":
            return self.points[0][1]
        after = bisect_right(self.points, (progress, math.inf))
        if after == 0 or after == len(self.points) or not self.interpolate:
            return self.points[max(after - 1, 0)][1]
        (left, start), (right, end) = self.points[after - 1 : after + 1]
        share = (progress - left) / (right - left)
        if self.kind == "cosine":
            share = (1 - math.cos(math.pi * share)) / 2
        return start + (end - start) * share

    def written(self) -> Any:
        """The shortest form that reads back as this schedule."""
        (_, start), (end_fraction, end) = self.points[0], self.points[-1]
        if self.kind == "constant":
            return start
        if self.kind == "piecewise":
            points = [list(point) for point in self.points]
            return {"schedule": self.kind, "points": points, "interpolate": self.interpolate}
        if (end_fraction, end) == (1, 0):
            return f"{self.kind[:3]}_{start!r}"
        return {"schedule": self.kind, "start": start, "end": end, "end_fraction": end_fraction}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        short = Annotated[str, Field(pattern="^(lin|cos)_", examples=["lin_3e-4"])]
        forms = Annotated[float, Field(ge=0)] | short | Ramp | Piecewise
        return written_as(forms, _read, cls.written, handler, Named("schedule"))


def _read(value: object) -> Schedule:
    if isinstance(value, Schedule):
        return value
    if isinstance(value, dict):
        return _read_mapping(value)
    if isinstance(value, str) and value[:4].lower() in _PREFIXES:
        schedule = Schedule(_PREFIXES[value[:4].lower()], ((0.0, read_float(value[4:])), (1.0, 0.0)))
    else:
        schedule = Schedule.constant(float(read_number(value, "a number or a schedule such as lin_3e-4")))
    if schedule.at(0) < 0:
        raise ValueError(f"Must be at least 0, not {show(value)}.")
    return schedule


def _read_mapping(value: dict[str, Any]) -> Schedule:
    try:
        value = value | {"schedule": _read_kind(value.get("schedule"))}
    except ValueError as error:
        raise located([(("schedule",), str(error))]) from None
    if value["schedule"] != "piecewise":
        ramp = Ramp.model_validate(value)
        return Schedule(ramp.schedule, ((0.0, ramp.start), (ramp.end_fraction, ramp.end)))
    pieces = Piecewise.model_validate(value)
    if any(left >= right for (left, _), (right, _) in pairwise(pieces.points)):
        raise located([(("points",), "The fractions of the budget must rise from point to point.")])
    return Schedule("piecewise", pieces.points, pieces.interpolate)


def _somewhere_positive(schedule: Schedule) -> Schedule:
    if not any(value > 0 for _, value in schedule.points):
        raise ValueError("Must be greater than 0.")
    return schedule


PositiveSchedule = Annotated[Schedule, AfterValidator(_somewhere_positive), Named("positive_schedule")]
