from fastapi import APIRouter

from rldeck.features.catalogue.service import catalogue_if_any, current_catalogue
from rldeck.schemas.answers.catalogue import Environments
from rldeck.schemas.base import Page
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
