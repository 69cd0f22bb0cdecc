from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import select

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.experiments import grid, search, service, starting_models, submissions, trash
from rldeck.features.experiments.views import ExperimentView, StartingPoint, experiment_view, starting_point
from rldeck.features.presets import service as presets
from rldeck.schemas.base import Body, CountedPage, Page, Text
from rldeck.schemas.runs import RunView, View
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.documents import SUBMISSION, DocumentDep, document_body
from rldeck.server.routing.idempotency import IdempotencyDep
from rldeck.server.routing.problems import InvalidFieldError
from rldeck.spec import PresetInfo, Spec, list_presets
from rldeck.spec.submission import MAX_SEEDS, Labels
from rldeck.spec.values import Line
from rldeck.store import jobs, runs
from rldeck.store.tables import Job

router = APIRouter(tags=["experiments"])


class Validation(View):
    spec: Spec
    warnings: list[str]


class Changes(Body):
    """The fields that are given change. The spec never does."""

    name: Line | None = None
    project: Line | None = None
    labels: Labels | None = None
    notes: Annotated[Text, Field(max_length=100_000)] | None = None
    return_tag: Annotated[Text, Field(min_length=1, max_length=1000)] | None = None
    env_id: Line | None = Field(default=None, description="Only of logs from elsewhere, which have no spec.")
    priority: int | None = Field(default=None, ge=-100, le=100, strict=True)


class MoreSeeds(Body):
    count: int = Field(ge=1, le=MAX_SEEDS, strict=True)


class Log(View):
    text: str = Field(description="The end of what the training process printed, over all attempts.")


@router.post("/experiments", status_code=201, openapi_extra=document_body(SUBMISSION))
def create_experiment(
    document: DocumentDep, database: DatabaseDep, idempotency: IdempotencyDep
) -> ExperimentView:
    """Resolves the spec, and queues a run per seed."""
    catalogue = current_catalogue(database)
    with database.read() as session:
        resolution = submissions.check(session, document, catalogue)
    with database.write() as session:

        def create() -> ExperimentView:
            return experiment_view(submissions.create(session, resolution, catalogue))

        return idempotency.once(session, document, ExperimentView, create)


@router.post("/experiments/validate", openapi_extra=document_body(SUBMISSION))
def validate_experiment(document: DocumentDep, database: DatabaseDep) -> Validation:
    """Resolves the spec, and creates nothing."""
    catalogue = current_catalogue(database)
    with database.read() as session:
        return Validation.of(submissions.check(session, document, catalogue))


@router.post("/experiments/grid", status_code=201)
def create_grid(
    body: grid.GridRequest, database: DatabaseDep, idempotency: IdempotencyDep
) -> Page[ExperimentView]:
    """An experiment for every combination of the grid's values: all of them, or none."""
    catalogue = current_catalogue(database)
    with database.read() as session:
        resolutions = grid.check(session, body, catalogue)
    with database.write() as session:

        def create() -> Page[ExperimentView]:
            return Page(
                items=[experiment_view(submissions.create(session, each, catalogue)) for each in resolutions]
            )

        return idempotency.once(session, body, Page[ExperimentView], create)


@router.get("/experiments")
def list_experiments(
    filters: Annotated[search.Filters, Query()], database: DatabaseDep
) -> CountedPage[ExperimentView]:
    """One page of the experiments that match every filter, with their runs, and the total."""
    with database.read() as session:
        return search.search(session, filters)


@router.get("/presets", name="list_presets", tags=["catalogues"])
def get_presets(database: DatabaseDep) -> Page[PresetInfo]:
    """The built-in presets, then those that were saved from trials."""
    with database.read() as session:
        return Page(items=[*list_presets(), *presets.saved(session)])


@router.get("/projects")
def list_projects(database: DatabaseDep) -> Page[search.Project]:
    """The projects by name, each with its number of experiments."""
    with database.read() as session:
        return Page(items=search.projects(session))


@router.get("/facets")
def get_facets(database: DatabaseDep) -> search.Facets:
    """The labels, algorithms and environments that are in use."""
    with database.read() as session:
        return search.facets(session)


@router.get("/experiments/{experiment_id}")
def get_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
    """The experiment with its resolved spec and its runs. Poll it to wait for the end."""
    with database.read() as session:
        return experiment_view(runs.get_experiment(session, experiment_id))


@router.patch("/experiments/{experiment_id}")
def change_experiment(experiment_id: str, changes: Changes, database: DatabaseDep) -> ExperimentView:
    """Changes the fields that are given, and leaves the rest."""
    known = current_catalogue(database).environments.get(changes.env_id) if changes.env_id else None
    with database.write() as session:
        experiment = runs.get_experiment(session, experiment_id)
        if changes.env_id is not None:
            if experiment.spec is not None:
                raise InvalidFieldError(
                    "env_id", "This experiment's spec names its environment, and never changes."
                )
            experiment.reward_threshold = known.reward_threshold if known else None
        if changes.priority is not None:
            jobs.set_priority(session, experiment, changes.priority)
        for field, value in changes.model_dump(mode="json", exclude_none=True).items():
            setattr(experiment, field, value)
        runs.refresh_experiment(session, experiment_id)
        return experiment_view(experiment)


@router.post("/experiments/{experiment_id}/seeds", status_code=201)
def add_seeds(
    experiment_id: str, body: MoreSeeds, database: DatabaseDep, idempotency: IdempotencyDep
) -> ExperimentView:
    """Trains the same spec on the seeds that follow the experiment's highest."""
    with database.write() as session:
        experiment = runs.get_experiment(session, experiment_id)

        def create() -> ExperimentView:
            submissions.add_seeds(session, experiment, body.count)
            return experiment_view(experiment)

        return idempotency.once(session, body, ExperimentView, create)


@router.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(experiment_id: str, database: DatabaseDep) -> None:
    """Stops its trainings, evaluations and videos, and moves it to the trash."""
    with database.write() as session:
        trash.move_to_trash(session, runs.get_experiment(session, experiment_id, trashed=True))


@router.post("/experiments/{experiment_id}/restore")
def restore_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
    """Takes it out of the trash. What the deletion stopped carries on, and what was paused is paused."""
    with database.write() as session:
        experiment = runs.get_experiment(session, experiment_id, trashed=True)
        trash.restore(session, experiment)
        return experiment_view(experiment)


@router.delete("/trash", status_code=204)
def empty_trash(database: DatabaseDep, artifacts: ArtifactsDep) -> None:
    """Removes the deleted experiments for good. A model that another experiment starts from is kept."""
    trash.empty(database, artifacts)


@router.get("/runs/{run_id}")
def get_run(run_id: str, database: DatabaseDep) -> RunView:
    """One seed of an experiment: its status, progress and score."""
    with database.read() as session:
        return RunView.of(runs.get_run(session, run_id))


@router.get("/runs/{run_id}/starting-points")
def list_starting_points(run_id: str, database: DatabaseDep) -> Page[StartingPoint]:
    """What a `trained_agent` can name. The first is where the run is now, and is the default."""
    with database.read() as session:
        offered = starting_models.offered_by(session, runs.get_run(session, run_id))
        return Page(items=list(map(starting_point, offered)))


@router.get("/runs/{run_id}/log")
def get_run_log(run_id: str, database: DatabaseDep) -> Log:
    """What the run's training printed. It is empty for logs from elsewhere."""
    with database.read() as session:
        runs.get_run(session, run_id)
        return Log(text=session.scalar(select(Job.log).filter_by(run_id=run_id, kind=jobs.TRAIN)) or "")


_ACTIONS: dict[service.Action, str] = {
    "pause": "Stops at the next step that can be resumed exactly, and frees the slot.",
    "resume": "Queues what is paused.",
    "cancel": "Stops for good. Points and checkpoints are kept.",
    "retry": "Queues what has failed or was cancelled, to go on from its last recovery checkpoint.",
}


def _add_steering_routes(action: service.Action, description: str) -> None:
    def steer_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
        with database.write() as session:
            experiment = runs.get_experiment(session, experiment_id)
            service.steer(session, experiment, experiment.runs, action)
            return experiment_view(experiment)

    def steer_run(run_id: str, database: DatabaseDep) -> RunView:
        with database.write() as session:
            run = runs.get_run(session, run_id)
            service.steer(session, run.experiment, [run], action)
            return RunView.of(run)

    for noun, endpoint in (("experiment", steer_experiment), ("run", steer_run)):
        path = f"/{noun}s/{{{noun}_id}}/{action}"
        router.post(path, status_code=202, name=f"{action}_{noun}", description=description)(endpoint)


for _action, _description in _ACTIONS.items():
    _add_steering_routes(_action, _description)
