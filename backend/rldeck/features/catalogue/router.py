from typing import Annotated

from fastapi import APIRouter, Query

from rldeck.features.catalogue import plugins
from rldeck.features.catalogue.service import catalogue_if_any, current_catalogue
from rldeck.schemas.answers.catalogue import EnvironmentCheck, Environments, WorkerPlugin
from rldeck.schemas.base import Page
from rldeck.schemas.requests.catalogue import CheckRequest
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.spec import AlgorithmInfo, describe_algorithms
from rldeck.spec.environments import missing_families

router = APIRouter(tags=["catalogues"])


@router.get("/environments")
def list_environments(database: DatabaseDep) -> Environments:
    """The environments that a worker can really make, and the families that could be installed."""
    catalogue = current_catalogue(database)
    return Environments(items=list(catalogue.environments.values()), missing=missing_families(catalogue))


@router.get("/algorithms")
def list_algorithms(database: DatabaseDep) -> Page[AlgorithmInfo]:
    """The algorithms that are built in or that a worker's plugin registers, and what each one takes."""
    return Page(items=describe_algorithms(catalogue_if_any(database)))


@router.get("/plugins")
def list_plugins(database: DatabaseDep) -> Page[WorkerPlugin]:
    """The plugins of the live workers, as they were last saved."""
    with database.read() as session:
        return Page(items=plugins.list_plugins(session))


@router.get("/environments/check")
def get_environment_check(
    database: DatabaseDep, env_id: Annotated[str, Query(max_length=200)]
) -> EnvironmentCheck:
    """What `rldeck check` reports of a plugin's environment with no arguments.

    A worker makes the check when it is first asked for, and again once the code or its data have changed.
    """
    return plugins.check_environment(database, env_id, {}, again=False)


@router.post("/environments/check")
def check_environment(database: DatabaseDep, body: CheckRequest) -> EnvironmentCheck:
    """Has a worker check a plugin's environment now, with these arguments."""
    return plugins.check_environment(database, body.env_id, body.env_kwargs, again=True)
