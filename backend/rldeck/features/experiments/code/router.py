from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.catalogue.service import catalogue_if_any
from rldeck.features.experiments.code import service
from rldeck.schemas.answers.code import PinnedCode
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.base import Text
from rldeck.schemas.requests.experiments import RunAgain
from rldeck.server.routing.dependencies import DatabaseDep, IdempotencyDep

router = APIRouter(tags=["experiments"])


@router.get("/experiments/{experiment_id}/code")
def get_code(
    experiment_id: str,
    database: DatabaseDep,
    against: Annotated[Text | None, Query(description="The id of another experiment.")] = None,
) -> PinnedCode:
    """The source files that it is pinned to; with `against`, also the difference from that experiment's."""
    catalogue = catalogue_if_any(database)
    with database.read() as session:
        return service.read(session, experiment_id, against, catalogue)


@router.post("/experiments/{experiment_id}/run-again", status_code=201)
def run_again(
    experiment_id: str, database: DatabaseDep, idempotency: IdempotencyDep, body: RunAgain | None = None
) -> ExperimentView:
    """A new experiment with the same spec, seeds and starting model, pinned to the code as last saved."""
    return service.run_again(database, experiment_id, body or RunAgain(), idempotency)
