"""What a curve is asked for with."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from rldeck.errors import InvalidFieldError

Statistic = Literal["mean", "median", "iqm"]
Band = Literal["ci95", "std", "minmax"]

Axis = Literal["step", "time", "index"]

MAX_SMOOTHING = 0.999

_POINTS_OF_ALL_SEEDS = 60_000

XAxis = Annotated[Axis, Field(description="`time` is in seconds of training: pauses do not count.")]
Smoothing = Annotated[
    float,
    Field(
        ge=0,
        le=MAX_SMOOTHING,
        description="The weight of a debiased exponential average over each seed's whole series.",
    ),
]


@dataclass(frozen=True)
class Controls:
    """What a chart and its saved figure have in common."""

    stat: Statistic = "mean"
    band: Band = "ci95"
    x: XAxis = "step"
    x_min: FiniteFloat | None = None
    x_max: FiniteFloat | None = None
    smoothing: Smoothing = 0.0


@dataclass(frozen=True)
class CurveOptions(Controls):
    max_points: int | None = None
    runs: bool = False
    run_id: str | None = None


@dataclass(frozen=True)
class Drawing(Controls):
    """The dashboard's chart controls, for a figure that is to look the same."""

    log: Annotated[bool, Field(description="Makes the y axis logarithmic.")] = False
    seeds: Annotated[bool, Field(description="Draws a thin line for each seed.")] = False

    def __post_init__(self) -> None:
        if self.x_min is not None and self.x_max is not None and self.x_min >= self.x_max:
            raise InvalidFieldError("x_max", "`x_max` must be above `x_min`.")

    def curve_options(self, seeds: int) -> CurveOptions:
        """For each curve of a figure that has this many seeds in all."""
        max_points = min(max(_POINTS_OF_ALL_SEEDS // max(seeds, 1), 100), 1200)
        return CurveOptions(
            self.stat, self.band, self.x, self.x_min, self.x_max, self.smoothing, max_points, runs=True
        )
