"""Grids, and the list in which each is one row."""

from typing import Any, Literal

from pydantic import Field

from rldeck.schemas.answers.experiments import ExperimentScore, ExperimentView
from rldeck.schemas.base import CountedPage, Open, Page, Time, View
from rldeck.schemas.vocabulary import Status

Step = Literal["start", "start_again", "complete", "none"]


class GridSummary(View):
    """Of the experiments that its file makes, without those that were deleted."""

    id: str
    name: str
    project: str
    status: Status
    progress: float
    varied: list[str] = Field(description="The paths that have several values.")
    algos: list[str]
    env_ids: list[str]
    experiments: list[str] = Field(description="Their ids, in the order of the combinations.")
    runs: dict[Status, int] = Field(description="How many have each status.")
    created_by: str | None
    created_at: Time
    submitted_at: Time = Field(description="When its file was last run.")


class CellView(View):
    """One combination. All but `values` is null or empty where its experiment was deleted."""

    values: dict[str, Any] = Field(description="Of the varied paths, as the file gives them.")
    experiment_id: str | None
    name: str | None
    status: Status | None
    progress: float | None
    runs: dict[Status, int]
    score: ExperimentScore | None
    errors: list[str] = Field(description="The distinct errors of its failed runs.")


class GridView(GridSummary):
    waiting: str | None = Field(description="Why its queued runs have not started, while none is training.")
    running_scripts: int = Field(description="Runs that a pause lets go on, since they could not resume.")
    cells: list[CellView]
    document: dict[str, Any] = Field(description="What its file holds: `base` and `grid`.")


class PlannedCell(View):
    name: str
    step: Open[Step] = Field(
        description="`start_again` is for one that was trained on other code, and `complete` for one that "
        "lacks seeds."
    )
    experiment_id: str | None = Field(description="The experiment that is kept.")
    seeds: list[int] = Field(description="Those that are to be trained, retried or resumed.")
    spec: dict[str, Any]


class GridPlan(View):
    name: str
    grid_id: str | None = Field(description="Null in a dry run that would make a new grid.")
    summary: str = Field(description="What is trained and what is kept, in a sentence.")
    warnings: list[str]
    cells: list[PlannedCell]


class StartedGrid(Page[ExperimentView]):
    """`items` has an experiment for each combination, old or new. After a dry run it is empty."""

    grid: GridSummary | None
    plan: GridPlan


class ExperimentList(CountedPage[ExperimentView]):
    grids: list[GridSummary] = Field(
        default_factory=list, description="With `fold`: the grids that items with a `grid_id` stand for."
    )
