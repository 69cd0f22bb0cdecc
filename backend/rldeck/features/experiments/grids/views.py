"""A grid as it is shown, with what follows from its experiments."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select
from sqlalchemy.orm import Session, selectinload

from rldeck.errors import NotFoundError
from rldeck.features.experiments.overview import progress_of, score_of
from rldeck.schemas.answers.grids import CellView, GridSummary, GridView
from rldeck.schemas.requests.grids import GridRequest
from rldeck.store.runs import most_pressing
from rldeck.store.tables import ACTIVE, Experiment, Grid, Run, Status

IN_A_GRID = and_(Experiment.grid_position.is_not(None), Experiment.deleted_at.is_(None))


def get_grid(session: Session, grid_id: str) -> Grid:
    grid = session.get(Grid, grid_id)
    if grid is None or session.scalar(select(Experiment.id).where(_in(grid_id)).limit(1)) is None:
        raise NotFoundError(f"There is no grid {grid_id!r}, or all its experiments are deleted.")
    return grid


def members_of(session: Session, grid_id: str) -> list[Experiment]:
    query = select(Experiment).where(_in(grid_id)).order_by(Experiment.grid_position)
    return list(session.scalars(query.options(selectinload(Experiment.runs))))


def values_by_position(grid: Grid) -> list[dict[str, Any]]:
    """Of the varied paths."""
    request = GridRequest.model_validate(grid.document)
    return [{path: chosen[path] for path in request.varied} for chosen in request.combinations()]


def summaries(session: Session, grid_ids: Collection[str]) -> list[GridSummary]:
    """Newest first, in three statements that load no run."""
    if not grid_ids:
        return []
    theirs = Experiment.grid_id.in_(grid_ids), IN_A_GRID
    facts = select(Experiment.grid_id, Experiment.id, Experiment.status, Experiment.algo, Experiment.env_id)
    members = defaultdict(list)
    for row in session.execute(facts.where(*theirs).order_by(Experiment.grid_position)):
        members[row.grid_id].append(row)
    tally = select(Experiment.grid_id, Run.status, func.count(), func.sum(Run.progress)).join(Run)
    runs: defaultdict[str | None, dict[Status, int]] = defaultdict(dict)
    done: defaultdict[str | None, float] = defaultdict(float)
    for key, status, count, progress in session.execute(
        tally.where(*theirs, ~Run.removed).group_by(Experiment.grid_id, Run.status)
    ):
        runs[key][status] = count
        done[key] += progress if status in ACTIVE else count
    return [
        GridSummary.of(
            grid,
            status=most_pressing(row.status for row in members[grid.id]),
            progress=done[grid.id] / max(sum(runs[grid.id].values()), 1),
            varied=GridRequest.model_validate(grid.document).varied,
            algos=list(dict.fromkeys(row.algo for row in members[grid.id])),
            env_ids=list(dict.fromkeys(row.env_id for row in members[grid.id])),
            experiments=[row.id for row in members[grid.id]],
            runs=runs[grid.id],
        )
        for grid in session.scalars(
            select(Grid).where(Grid.id.in_(grid_ids)).order_by(Grid.created_at.desc())
        )
    ]


def grid_view(session: Session, grid: Grid) -> GridView:
    members = {each.grid_position: each for each in members_of(session, grid.id)}
    runs = [run for each in members.values() for run in each.runs]
    is_training = any(run.status == "running" for run in runs)
    return GridView(
        **dict(summaries(session, [grid.id])[0]),
        waiting=None if is_training else next((run.waiting for run in runs if run.waiting), None),
        running_scripts=sum(run.status == "running" for run in runs if run.experiment.script),
        cells=[_cell(values, members.get(place)) for place, values in enumerate(values_by_position(grid))],
        document=grid.document,
    )


def _in(grid_id: str) -> ColumnElement[bool]:
    return and_(Experiment.grid_id == grid_id, IN_A_GRID)


def _cell(values: dict[str, Any], experiment: Experiment | None) -> CellView:
    runs = experiment.kept_runs if experiment else []
    return CellView(
        values=values,
        experiment_id=experiment and experiment.id,
        name=experiment and experiment.name,
        status=experiment and experiment.status,
        progress=experiment and progress_of(experiment),
        runs=Counter(run.status for run in runs),
        score=experiment and score_of(experiment),
        errors=list(dict.fromkeys(run.error for run in runs if run.error)),
    )
