"""An experiment's curve: its seeds' series of one tag, aggregated."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sqlalchemy.orm import Session

from rldeck.curves.grid import shared_grid, values_on
from rldeck.curves.lines import Axis, Line, as_function, line_of, window
from rldeck.curves.statistics import Band, Statistic, band_label, summarise
from rldeck.curves.thinning import thin
from rldeck.store import series
from rldeck.store.tables import Experiment, Run
from rldeck.store.views import Number, View

# Seeds times grid points. A chart needs far fewer than an answer that is asked for in full.
_MAX_CELLS = 10_000_000
_MAX_CHART_CELLS = 200_000
# A finer grid would cost time, and be thinned away.
_GRID_PER_POINT_DRAWN = 32


@dataclass(frozen=True)
class CurveOptions:
    stat: Statistic = "mean"
    band: Band = "ci95"
    x: Axis = "step"
    x_min: float | None = None
    x_max: float | None = None
    max_points: int | None = None
    runs: bool = False
    run_id: str | None = None


class RunLine(View):
    run_id: str
    seed: int
    count: int = Field(description="The length of the whole series.")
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
    runs: list[RunLine] | None = None


def experiment_curve(session: Session, experiment: Experiment, tag: str, options: CurveOptions) -> Curve:
    functions, run_lines = [], []
    for run in experiment.runs:
        if options.run_id not in (None, run.id):
            continue
        points = series.read(session, run.id, tag)
        origin = run.started_at.timestamp() if run.started_at and experiment.source == "trained" else None
        line = line_of(points, options.x, origin)
        function = window(as_function(line), options.x_min, options.x_max)
        if len(function.x):
            functions.append(function)
        if options.runs and len(points):
            run_lines.append(_run_line(run, window(line, options.x_min, options.x_max), len(points), options))

    grid, matrix = _on_grid(functions, options.max_points)
    summary = summarise(matrix, options.stat, options.band)
    kept = thin(summary.center, options.max_points or len(grid))
    return Curve(
        tag=tag,
        band_label=band_label(options.stat, options.band),
        step=grid[kept].tolist(),
        runs=run_lines if options.runs else None,
        **{name: column[kept].tolist() for name, column in summary._asdict().items()},
    )


def _on_grid(functions: list[Line], max_points: int | None) -> Line:
    if not functions:
        return Line(np.empty(0, np.int64), np.empty((1, 0)))
    if max_points is None:
        size = _MAX_CELLS // len(functions)
    else:
        size = max(min(_MAX_CHART_CELLS // len(functions), _GRID_PER_POINT_DRAWN * max_points), max_points)
        # The extremes of a lone seed are the extremes of the curve, so they must reach the grid.
        if len(functions) == 1:
            functions = [functions[0].at(thin(functions[0].y, max_points))]
    grid = shared_grid(functions, size)
    return Line(grid, np.stack([values_on(grid, function) for function in functions]))


def _run_line(run: Run, line: Line, count: int, options: CurveOptions) -> RunLine:
    if options.max_points:
        line = line.at(thin(line.y, options.max_points))
    return RunLine(run_id=run.id, seed=run.seed, count=count, x=line.x.tolist(), value=line.y.tolist())
