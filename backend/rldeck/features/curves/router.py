from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import FiniteFloat

from rldeck.features.curves import service
from rldeck.schemas.answers.curves import Curve, ExperimentTag, SeriesView, Tag
from rldeck.schemas.base import Page
from rldeck.schemas.requests.curves import Band, CurveOptions, Smoothing, Statistic, XAxis
from rldeck.server.routing.dependencies import DatabaseDep

router = APIRouter(tags=["curves"])

MaxPoints = Annotated[
    int | None, Query(ge=2, le=10_000_000, description="Thins the line, keeping its ends and extremes.")
]


@router.get("/runs/{run_id}/tags")
def list_run_tags(run_id: str, database: DatabaseDep) -> Page[Tag]:
    """The tags that the run has logged, by name."""
    with database.read() as session:
        return Page(items=service.tags_of_run(session, run_id))


@router.get("/experiments/{experiment_id}/tags")
def list_experiment_tags(experiment_id: str, database: DatabaseDep) -> Page[ExperimentTag]:
    """The tags of all its runs, each with how many points and runs it has."""
    with database.read() as session:
        return Page(items=service.tags_of_experiment(session, experiment_id))


@router.get("/runs/{run_id}/series")
def get_series(run_id: str, tag: str, database: DatabaseDep, max_points: MaxPoints = None) -> SeriesView:
    """The points of one tag, in the order they were logged. A tag that is not logged yet has none."""
    return service.run_series(database, run_id, tag, max_points)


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
        return service.experiment_curve(session, experiment_id, tag, options)
