from typing import Annotated

from fastapi import APIRouter, Query, Response

from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import search, service, submissions, trash
from rldeck.schemas.answers.experiments import (
    ExperimentView,
    Facets,
    Log,
    Project,
    RunView,
    StartingPoint,
    Validation,
)
from rldeck.schemas.answers.grids import ExperimentList
from rldeck.schemas.base import Page
from rldeck.schemas.requests.experiments import Changes, Filters, MoreSeeds, Selection
from rldeck.schemas.vocabulary import Action
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep
from rldeck.server.routing.documents import SUBMISSION, DocumentDep, document_body
from rldeck.server.routing.downloads import attachment, files_of

router = APIRouter(tags=["experiments"])


@router.post("/experiments", status_code=201, openapi_extra=document_body(SUBMISSION))
def create_experiment(
    document: DocumentDep, database: DatabaseDep, idempotency: IdempotencyDep
) -> ExperimentView:
    """Resolves the spec, pins it to its plugins' code as last saved, and queues a run per seed."""
    pinner = Pinner(database)
    resolution = submissions.pin(pinner, document)
    with database.write() as session:
        return idempotency.once(
            session, document, ExperimentView, lambda: service.create(session, resolution, pinner.catalogue)
        )


@router.post("/experiments/validate", openapi_extra=document_body(SUBMISSION))
def validate_experiment(document: DocumentDep, database: DatabaseDep) -> Validation:
    """Resolves the spec, and creates nothing."""
    return service.validate(database, document)


@router.get("/experiments")
def list_experiments(filters: Annotated[Filters, Query()], database: DatabaseDep) -> ExperimentList:
    """One page of the experiments that match every filter, with their runs, and the total."""
    with database.read() as session:
        return search.search(session, filters)


@router.get("/results", **files_of("csv"))
def export_results(selection: Annotated[Selection, Query()], database: DatabaseDep) -> Response:
    """A row for each run of the experiments that match: its score, its metrics and its settings."""
    with database.read() as session:
        return attachment(search.results_csv(session, selection), "results", "csv")


@router.get("/projects")
def list_projects(database: DatabaseDep) -> Page[Project]:
    """The projects by name, each with its number of experiments."""
    with database.read() as session:
        return Page(items=search.projects(session))


@router.get("/facets")
def get_facets(database: DatabaseDep) -> Facets:
    """The labels, algorithms and environments that are in use."""
    with database.read() as session:
        return search.facets(session)


@router.get("/experiments/{experiment_id}")
def get_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
    """The experiment with its resolved spec and its runs. Poll it to wait for the end."""
    with database.read() as session:
        return service.get(session, experiment_id)


@router.patch("/experiments/{experiment_id}")
def change_experiment(experiment_id: str, changes: Changes, database: DatabaseDep) -> ExperimentView:
    """Changes the fields that are given, and leaves the rest."""
    return service.change(database, experiment_id, changes)


@router.post("/experiments/{experiment_id}/seeds", status_code=201)
def add_seeds(
    experiment_id: str, body: MoreSeeds, database: DatabaseDep, idempotency: IdempotencyDep
) -> ExperimentView:
    """Trains the same spec on the seeds that follow the experiment's highest."""
    with database.write() as session:
        return idempotency.once(
            session, body, ExperimentView, lambda: service.add_seeds(session, experiment_id, body.count)
        )


@router.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(experiment_id: str, database: DatabaseDep) -> None:
    """Stops its trainings, evaluations and videos, and moves it to the trash."""
    with database.write() as session:
        service.delete(session, experiment_id)


@router.post("/experiments/{experiment_id}/restore")
def restore_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
    """Takes it out of the trash. What the deletion stopped carries on, and what was paused is paused."""
    with database.write() as session:
        return service.restore(session, experiment_id)


@router.delete("/trash", status_code=204)
def empty_trash(database: DatabaseDep, artifacts: ArtifactsDep) -> None:
    """Removes the deleted experiments for good. A model that another experiment starts from is kept."""
    trash.empty(database, artifacts)


@router.get("/runs/{run_id}")
def get_run(run_id: str, database: DatabaseDep) -> RunView:
    """One seed of an experiment: its status, progress and score."""
    with database.read() as session:
        return service.get_run(session, run_id)


@router.post("/runs/{run_id}/remove")
def remove_run(run_id: str, database: DatabaseDep) -> RunView:
    """Takes a failed or cancelled seed out of its experiment's runs, status and curves.

    Its points and files are kept, and comparisons go on allowing for it, so no verdict changes.
    """
    with database.write() as session:
        return service.set_removed(session, run_id, True)


@router.post("/runs/{run_id}/restore")
def restore_run(run_id: str, database: DatabaseDep) -> RunView:
    """Puts a removed seed back."""
    with database.write() as session:
        return service.set_removed(session, run_id, False)


@router.get("/runs/{run_id}/starting-points")
def list_starting_points(run_id: str, database: DatabaseDep) -> Page[StartingPoint]:
    """What a `trained_agent` can name. The first is where the run is now, and is the default."""
    with database.read() as session:
        return Page(items=service.starting_points(session, run_id))


@router.get("/runs/{run_id}/log")
def get_run_log(run_id: str, database: DatabaseDep) -> Log:
    """What the run's training printed. It is empty for logs from elsewhere."""
    with database.read() as session:
        return service.log_of(session, run_id)


_ACTIONS: dict[Action, str] = {
    "pause": "Stops at the next step that can be resumed exactly, and frees the slot.",
    "resume": "Queues what is paused.",
    "cancel": "Stops until a retry. Points and checkpoints are kept.",
    "retry": "Queues what has failed or was cancelled, to go on from its last recovery checkpoint.",
}


def _add_steering_routes(action: Action, description: str) -> None:
    def steer_experiment(experiment_id: str, database: DatabaseDep) -> ExperimentView:
        with database.write() as session:
            return service.steer_experiment(session, experiment_id, action)

    def steer_run(run_id: str, database: DatabaseDep) -> RunView:
        with database.write() as session:
            return service.steer_run(session, run_id, action)

    for noun, endpoint in (("experiment", steer_experiment), ("run", steer_run)):
        path = f"/{noun}s/{{{noun}_id}}/{action}"
        router.post(path, status_code=202, name=f"{action}_{noun}", description=description)(endpoint)


for _action, _description in _ACTIONS.items():
    _add_steering_routes(_action, _description)
