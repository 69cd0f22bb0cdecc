"""An experiment's curve: its seeds' series of one tag, aggregated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.curves.grid import distinct, shared_grid, values_on
from rldeck.features.curves.lines import Axis, Line, as_function, placed, window
from rldeck.features.curves.options import CurveOptions
from rldeck.features.curves.run_clocks import clock_of
from rldeck.features.curves.smoothing import smooth
from rldeck.features.curves.statistics import Floats, band_label, summarise
from rldeck.features.curves.thinning import thin, thin_together
from rldeck.points import Points
from rldeck.schemas.runs import Number, View
from rldeck.store import series
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import Experiment, Run, Series

# Seeds times grid points. A chart needs far fewer than an answer that is asked for in full.
_MAX_CELLS = 10_000_000
_MAX_CHART_CELLS = 200_000
# A finer grid would cost time, and be thinned away.
_GRID_PER_POINT_DRAWN = 32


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


def experiment_curve(session: Session, experiment: Experiment, tag: str, options: CurveOptions) -> Curve:
    """Values come from whole series. The range and `max_points` only choose at which x they are given."""
    logged = set(
        session.scalars(
            select(Series.run_id).join(Run).where(Run.experiment_id == experiment.id, Series.tag == tag)
        )
    )
    runs = [run for run in experiment.runs if run.id in logged and options.run_id in (None, run.id)]
    samples = set(one_per_seed(runs))
    raw, smoothed, run_lines = [], [], []
    for run in runs:
        points = series.read(session, run.id, tag)
        x, values = _x_of(session, run, points, options.x), np.ascontiguousarray(points["value"])
        line = placed(x, values)
        if len(line.x) and run in samples:
            raw.append(as_function(line))
            if options.smoothing:
                smoothed.append(as_function(placed(x, smooth(values, options.smoothing))))
        if options.runs:
            run_lines.append(_run_line(run, line, len(points), run in samples, options))

    layers = [smoothed, raw] if options.smoothing else [raw]
    grid = _grid(layers, options)
    summaries = [summarise(_matrix(grid, functions), options.stat, options.band) for functions in layers]
    kept = thin_together([summary.center for summary in summaries], options.max_points or len(grid))
    return Curve(
        tag=tag,
        band_label=band_label(options.stat, options.band),
        step=grid[kept].tolist(),
        unsmoothed=summaries[-1].center[kept].tolist() if options.smoothing else None,
        runs=run_lines if options.runs else None,
        **{name: column[kept].tolist() for name, column in summaries[0]._asdict().items()},
    )


def _x_of(session: Session, run: Run, points: Points, axis: Axis) -> NDArray[Any]:
    if axis == "time":
        return clock_of(session, run).seconds(points)
    return np.ascontiguousarray(points["step"]) if axis == "step" else np.arange(len(points))


def _grid(layers: list[list[Line]], options: CurveOptions) -> NDArray[Any]:
    """A layer has a function for each seed, and a seed has the same x in every layer."""
    seeds = [
        [window(each, options.x_min, options.x_max) for each in seed] for seed in zip(*layers, strict=True)
    ]
    if not (seeds := [seed for seed in seeds if len(seed[0].x)]):
        return np.empty(0, np.int64)
    shown, rows, max_points = [seed[0] for seed in seeds], len(layers[0]), options.max_points
    if max_points is None:
        grid = shared_grid(shown, _MAX_CELLS // rows)
    else:
        size = max(min(_MAX_CHART_CELLS // rows, _GRID_PER_POINT_DRAWN * max_points), max_points)
        # An even choice of x would step over the spikes.
        share = min(max_points, size // len(seeds))
        extremes = [seed[0].x[thin_together([each.y for each in seed], share)] for seed in seeds]
        grid = extremes[0] if rows == 1 else distinct([shared_grid(shown, size), *extremes])
    return window(Line(grid, grid), options.x_min, options.x_max).x


def _matrix(grid: NDArray[Any], functions: list[Line]) -> Floats:
    return np.stack([values_on(grid, function) for function in functions]) if functions else np.empty((1, 0))


def _run_line(run: Run, line: Line, count: int, counted: bool, options: CurveOptions) -> RunLine:
    line = window(line, options.x_min, options.x_max)
    if options.max_points:
        line = line.at(thin(line.y, options.max_points))
    return RunLine(
        run_id=run.id, seed=run.seed, count=count, counted=counted, x=line.x.tolist(), value=line.y.tolist()
    )
