from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field, FiniteFloat
from sqlalchemy import func, select

from rldeck.features.curves.options import CurveOptions, Smoothing, XAxis
from rldeck.features.curves.service import Curve, experiment_curve
from rldeck.features.curves.statistics import Band, Statistic
from rldeck.features.curves.thinning import thin
from rldeck.schemas.base import Page
from rldeck.schemas.runs import Number, View
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.store import runs as run_store
from rldeck.store import series
from rldeck.store.tables import Run, Series

router = APIRouter(tags=["curves"])

MaxPoints = Annotated[
    int | None, Query(ge=2, le=10_000_000, description="Thins the line, keeping its ends and extremes.")
]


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


@router.get("/runs/{run_id}/tags")
def list_run_tags(run_id: str, database: DatabaseDep) -> Page[Tag]:
    """The tags that the run has logged, by name."""
    with database.read() as session:
        run_store.get_run(session, run_id)
        rows = session.scalars(select(Series).where(Series.run_id == run_id).order_by(Series.tag))
        return Page(items=[Tag.model_validate(row) for row in rows])


@router.get("/experiments/{experiment_id}/tags")
def list_experiment_tags(experiment_id: str, database: DatabaseDep) -> Page[ExperimentTag]:
    """The tags of all its runs, each with how many points and runs it has."""
    query = (
        select(Series.tag, func.sum(Series.count), func.count())
        .join(Run)
        .where(Run.experiment_id == experiment_id)
        .group_by(Series.tag)
        .order_by(Series.tag)
    )
    with database.read() as session:
        run_store.get_experiment(session, experiment_id)
        rows = session.execute(query)
        return Page(items=[ExperimentTag(tag=tag, count=count, runs=runs) for tag, count, runs in rows])


@router.get("/runs/{run_id}/series")
def get_series(run_id: str, tag: str, database: DatabaseDep, max_points: MaxPoints = None) -> SeriesView:
    """The points of one tag, in the order they were logged. A tag that is not logged yet has none."""
    with database.read() as session:
        run_store.get_run(session, run_id)
        points = series.read(session, run_id, tag)
    shown = points[thin(points["value"], max_points)] if max_points else points
    columns = {name: shown[name].tolist() for name in ("step", "value", "wall_time")}
    return SeriesView(tag=tag, count=len(points), **columns)


@router.get("/experiments/{experiment_id}/curve")
def get_curve(
    experiment_id: str,
    tag: str,
    database: DatabaseDep,
    stat: Statistic = "mean",
    band: Band = "ci95",
    x: XAxis = "step",
    x_min: FiniteFloat | None = None,
    x_max: FiniteFloat | None = None,
    max_points: MaxPoints = None,
    runs: Annotated[bool, Query(description="Adds each run's own line.")] = False,
    run_id: Annotated[str | None, Query(description="Takes this run alone.")] = None,
    smoothing: Smoothing = 0.0,
) -> Curve:
    """One tag across the seeds, on a shared grid.

    A seed's value is exact where it logged, linear between, and absent before its first point and after its
    last. Non-finite values are left out. With one seed, `ci95` and `std` are `"NaN"`. A value does not
    depend on the range or on `max_points`.
    """
    options = CurveOptions(stat, band, x, x_min, x_max, smoothing, max_points, runs, run_id)
    with database.read() as session:
        return experiment_curve(session, run_store.get_experiment(session, experiment_id), tag, options)
