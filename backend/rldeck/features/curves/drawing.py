"""The dashboard's chart controls, as the query of a figure that is to look the same."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from rldeck.features.curves.options import Controls, CurveOptions
from rldeck.server.routing.problems import InvalidFieldError

_POINTS_OF_ALL_SEEDS = 60_000


@dataclass(frozen=True)
class Drawing(Controls):
    log: Annotated[bool, Query(description="Makes the y axis logarithmic.")] = False
    seeds: Annotated[bool, Query(description="Draws a thin line for each seed.")] = False

    def __post_init__(self) -> None:
        if self.x_min is not None and self.x_max is not None and self.x_min >= self.x_max:
            raise InvalidFieldError("x_max", "`x_max` must be above `x_min`.")

    def curve_options(self, seeds: int) -> CurveOptions:
        """For each curve of a figure that has this many seeds in all."""
        max_points = min(max(_POINTS_OF_ALL_SEEDS // max(seeds, 1), 100), 1200)
        return CurveOptions(
            self.stat, self.band, self.x, self.x_min, self.x_max, self.smoothing, max_points, runs=True
        )


DrawingDep = Annotated[Drawing, Depends()]
