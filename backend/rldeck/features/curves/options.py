"""What a curve is asked for with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import FiniteFloat

from rldeck.features.curves.lines import Axis
from rldeck.features.curves.smoothing import MAX_SMOOTHING
from rldeck.features.curves.statistics import Band, Statistic

XAxis = Annotated[Axis, Query(description="`time` is in seconds of training: pauses do not count.")]
Smoothing = Annotated[
    float,
    Query(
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
