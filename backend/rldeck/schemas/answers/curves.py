"""Tags, series, and curves across seeds."""

from pydantic import Field

from rldeck.schemas.base import Number, View


class Tag(View):
    tag: str
    count: int
    last_step: int
    last: float | None = Field(description="The last finite value.")
    minimum: float | None
    maximum: float | None


class ExperimentTag(View):
    tag: str
    count: int = Field(description="Points, over all runs.")
    runs: int


class SeriesView(View):
    tag: str
    count: int = Field(description="The length of the whole series, also where it was thinned.")
    step: list[int]
    value: list[Number]
    wall_time: list[Number]


class RunLine(View):
    run_id: str
    seed: int
    count: int = Field(description="The length of the whole series.")
    counted: bool = Field(description="False for a repeat of a seed, which is no further sample.")
    x: list[int] | list[float]
    value: list[Number]


class Curve(View):
    tag: str
    band_label: str = Field(description="What `low` and `high` are, in words.")
    step: list[int] | list[float] = Field(description="The grid: steps, or what `x` asked for.")
    center: list[Number]
    low: list[Number]
    high: list[Number]
    n: list[int] = Field(description="How many seeds have a finite value at each point.")
    unsmoothed: list[Number] | None = Field(default=None, description="With smoothing, `center` without it.")
    runs: list[RunLine] | None = None
