"""The dashboard's chart controls, as the query of a figure that is to look the same."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from pydantic import FiniteFloat

from rldeck.curves.curve import CurveOptions
from rldeck.curves.lines import Axis
from rldeck.curves.smoothing import MAX_SMOOTHING
from rldeck.curves.statistics import Band, Statistic
from rldeck.web.problems import InvalidFieldError

XAxis = Annotated[Axis, Query(description="`time` is in seconds of training: pauses do not count.")]
Smoothing = Annotated[
    float,
    Query(
        ge=0,
        le=MAX_SMOOTHING,
        description="The weight of a debiased exponential average over each seed's whole series.",
    ),
]

_POINTS_OF_ALL_SEEDS = 60_000


@dataclass(frozen=True)
class Drawing:
    stat: Statistic = "mean"
    band: Band = "ci95"
    x: XAxis = "step"
    x_min: FiniteFloat | None = None
    x_max: FiniteFloat | None = None
    smoothing: Smoothing = 0.0
    log: Annotated[bool, Query(description="Makes the y axis logarithmic.")] = False
    seeds: Annotated[bool, Query(description="Draws a thin line for each seed.")] = False

    def __post_init__(self) -> None:
        if self.x_min is not None and self.x_max is not None and self.x_min >= self.x_max:
            raise InvalidFieldError("x_max", "`x_max` must be above `x_min`.")

    def curve_options(self, seeds: int) -> CurveOptions:
        """For each curve of a figure that has this many seeds in all."""
        max_points = min(max(_POINTS_OF_ALL_SEEDS // max(seeds, 1), 100), 1200)
        return CurveOptions(
            self.stat,
            self.band,
            self.x,
            self.x_min,
            self.x_max,
            max_points,
            runs=True,
            smoothing=self.smoothing,
        )


DrawingDep = Annotated[Drawing, Depends()]
