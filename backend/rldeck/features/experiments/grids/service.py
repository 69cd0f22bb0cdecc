"""Running a grid's file, and what is done with a whole grid."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from rldeck.features.experiments import service as experiments
from rldeck.features.experiments import submissions, trash
from rldeck.features.experiments.grids import views
from rldeck.features.experiments.grids.cells import GridFile
from rldeck.features.experiments.grids.matching import (
    Match,
    Matching,
    agent_asked_for,
    match_file,
    origin_of,
    plan_of,
)
from rldeck.features.experiments.overview import experiment_view
from rldeck.schemas.answers.grids import GridSummary, GridView, StartedGrid
from rldeck.schemas.base import CountedPage
from rldeck.schemas.vocabulary import Action
from rldeck.store import events, jobs, runs
from rldeck.store.database import page_of
from rldeck.store.locks import take_turn
from rldeck.store.tables import Experiment, Grid, utc_now
from rldeck.store.tables.experiments import StartingModel
from rldeck.text import file_name


def plan(session: Session, file: GridFile) -> StartedGrid:
    return StartedGrid(items=[], grid=None, plan=plan_of(file, match_file(session, file)))


def start(session: Session, file: GridFile) -> StartedGrid:
    """Queues what is missing."""
    take_turn(session, "grids", file.project)
    matching = match_file(session, file)
    made = plan_of(file, matching)
    grid = matching.grid or Grid(project=file.project)
    grid.name, grid.text, grid.submitted_at = file.name, file.text, utc_now()
    grid.document = file.request.model_dump(mode="json")
    session.add(grid)
    session.flush()
    made.grid_id = grid.id
    # Jobs are locked before experiments' rows, as everywhere.
    with runs.refreshing_once(session):
        for match in sorted((each for each in matching.matches if each.kept), key=_id_of_kept):
            _complete(session, match)
    # Also those in the trash, whose places are now given to others.
    session.execute(update(Experiment).filter_by(grid_id=grid.id).values(grid_position=None))
    members = []
    for position, match in enumerate(matching.matches):
        resolution, origin = match.cell.resolution, origin_of(match.cell)
        experiment = match.kept or submissions.create(
            session, resolution, file.catalogue, _start_of(matching, origin["spec"]["trained_agent"])
        )
        if experiment.name == (experiment.grid_origin or {}).get("name"):  # unless a user has renamed it
            experiment.name = resolution.name
        experiment.labels = list(dict.fromkeys([*experiment.labels, *resolution.labels]))
        experiment.grid_id, experiment.grid_position, experiment.grid_origin = grid.id, position, origin
        members.append(experiment)
    for each in matching.earlier:
        events.announce_experiment(session, each.id)
    summary = views.summaries(session, [grid.id])[0]
    return StartedGrid(items=list(map(experiment_view, members)), grid=summary, plan=made)


def _id_of_kept(match: Match) -> str:
    return match.kept.id if match.kept else ""


def _complete(session: Session, match: Match) -> None:
    experiment, seeds = match.kept, set(match.cell.resolution.seeds)
    if not experiment or seeds <= {run.seed for run in experiment.runs if run.status == "finished"}:
        return
    submissions.add_missing_seeds(session, experiment, match.seeds)
    wanted = [run for run in experiment.kept_runs if run.seed in seeds]
    for action in ("retry", "resume"):  # which also take back a stop that is yet to be carried out
        experiments.steer(session, experiment, wanted, action)
    if experiment.priority != match.cell.resolution.priority:
        jobs.set_priority(session, experiment, match.cell.resolution.priority)


def _start_of(matching: Matching, agent: object) -> StartingModel | None:
    """Experiments that are added start from the same model as the earlier ones, wherever its run is now."""
    alike = (each for each in matching.earlier if agent_asked_for(each) == agent)
    return next((each.starting_model for each in alike), None) if agent else None


def page(
    session: Session, name: str | None, project: str | None, offset: int, limit: int
) -> CountedPage[GridSummary]:
    query = select(Grid.id).where(Grid.id.in_(select(Experiment.grid_id).where(views.IN_A_GRID)))
    for column, value in ((Grid.name, name), (Grid.project, project)):
        query = query if value is None else query.where(column == value)
    rows, total = page_of(session, query.order_by(Grid.created_at.desc()), offset, limit)
    return CountedPage.at(offset, views.summaries(session, [row.id for row in rows]), total)


def get(session: Session, grid_id: str) -> GridView:
    return views.grid_view(session, views.get_grid(session, grid_id))


def file_of(session: Session, grid_id: str) -> tuple[str, str]:
    """A name for it, and its text."""
    grid = views.get_grid(session, grid_id)
    return file_name(grid.name, suffix=".json" if grid.text.lstrip()[:1] == "{" else ".yaml"), grid.text


def steer(session: Session, grid_id: str, action: Action) -> GridView:
    with runs.refreshing_once(session):
        for experiment in _taken(session, grid_id):
            if action == "pause" and experiment.script:
                experiments.hold_back(session, experiment)
            else:
                experiments.steer(session, experiment, experiment.kept_runs, action)
    return get(session, grid_id)


def delete(session: Session, grid_id: str) -> None:
    with runs.refreshing_once(session):
        for experiment in _taken(session, grid_id):
            trash.move_to_trash(session, experiment)


def _taken(session: Session, grid_id: str) -> list[Experiment]:
    take_turn(session, "grids", views.get_grid(session, grid_id).project)
    return sorted(views.members_of(session, grid_id), key=lambda each: each.id)
