"""Tags and series, and an experiment's curve: its seeds' series of one tag, aggregated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.curves.clocks import clock_of
from rldeck.features.curves.grid import distinct, gaps_between, shared_grid, values_on
from rldeck.features.curves.lines import Line, as_function, placed, window
from rldeck.features.curves.smoothing import smooth
from rldeck.features.curves.statistics import Floats, band_label, summarise
from rldeck.features.curves.thinning import thin, thin_together
from rldeck.points import Points
from rldeck.schemas.answers.curves import Curve, ExperimentTag, RunLine, SeriesView, Tag
from rldeck.schemas.requests.curves import Axis, CurveOptions
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.runs import get_experiment, get_run
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import Run, Series

# Seeds times grid points. A chart needs far fewer than an answer that is asked for in full.
_MAX_CELLS = 10_000_000
_MAX_CHART_CELLS = 200_000
# A finer grid would cost time, and be thinned away.
_GRID_PER_POINT_DRAWN = 32


def tags_of_run(session: Session, run_id: str) -> list[Tag]:
    get_run(session, run_id)
    rows = session.scalars(select(Series).where(Series.run_id == run_id).order_by(Series.tag))
    return [Tag.model_validate(row) for row in rows]


def tags_of_experiment(session: Session, experiment_id: str) -> list[ExperimentTag]:
    get_experiment(session, experiment_id)
    query = (
        select(Series.tag, func.sum(Series.count), func.count())
        .join(Run)
        .where(Run.experiment_id == experiment_id)
        .group_by(Series.tag)
        .order_by(Series.tag)
    )
    return [ExperimentTag(tag=tag, count=count, runs=runs) for tag, count, runs in session.execute(query)]


def run_series(database: Database, run_id: str, tag: str, max_points: int | None) -> SeriesView:
    with database.read() as session:
        get_run(session, run_id)
        points = series.read(session, run_id, tag)
    shown = points[thin(points["value"], max_points)] if max_points else points
    columns = {name: shown[name].tolist() for name in ("step", "value", "wall_time")}
    return SeriesView(tag=tag, count=len(points), **columns)


def experiment_curve(session: Session, experiment_id: str, tag: str, options: CurveOptions) -> Curve:
    """Values come from whole series. The range and `max_points` only choose at which x they are given."""
    experiment = get_experiment(session, experiment_id)
    logged = set(
        session.scalars(
            select(Series.run_id).join(Run).where(Run.experiment_id == experiment.id, Series.tag == tag)
        )
    )
    drawn = experiment.runs if options.run_id else experiment.kept_runs
    runs = [run for run in drawn if run.id in logged and options.run_id in (None, run.id)]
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
    if gaps := gaps_between(shown):
        grid = distinct([grid, np.array(gaps)])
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
