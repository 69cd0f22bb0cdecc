"""Scores against the settings that were varied."""

from typing import Any, Literal

from pydantic import Field

from rldeck.schemas.base import Interval, Number, Open, View

Scale = Literal["linear", "log", "even"]


class Axis(View):
    setting: str
    values: list[Any]
    labels: list[str]
    places: list[float] = Field(description="Where each value lies along a line, from 0 to 1.")
    scale: Open[Scale] = Field(description="`even` is for text, and for numbers that would crowd.")


class Point(View):
    """One experiment."""

    experiment_id: str
    name: str
    line: int = Field(description="Its index among `lines`.")
    x: int = Field(description="Its index among the values of `x`.")
    y: int | None
    mean: Number | None
    ci: Interval | None = Field(description="95%, of the mean: Student's t. Needs two runs.")
    n: int = Field(description="Seeds that have a score.")
    seeds: int = Field(description="All its seeds, also those that failed or have yet to end.")
    failed: int


class Panel(View):
    environment: str
    points: list[Point]


class Ablation(View):
    settings: list[str] = Field(description="Those that can be `x` or `y`.")
    x: Axis | None = Field(description="Null, with no panels, where no setting was varied.")
    y: Axis | None = Field(description="The second setting, of a heat map.")
    lines: list[str] = Field(description="An algorithm, with any other settings that tell its runs apart.")
    panels: list[Panel]
    measure: str = Field(description="What the scores are of, as the title of an axis.")
    metrics: list[str] = Field(description="The keys that any of the closing evaluations have.")
    scoring: str = Field(description="Where the scores came from, in words.")
    warnings: list[str]
