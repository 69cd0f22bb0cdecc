from fastapi import APIRouter

from rldeck.features.catalogue.service import current_catalogue
from rldeck.schemas.base import Page
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.spec import AlgorithmInfo, EnvInfo, describe_algorithms
from rldeck.spec.environments import MissingFamily, missing_families

router = APIRouter(tags=["catalogues"])


class Environments(Page[EnvInfo]):
    missing: list[MissingFamily]


@router.get("/environments")
def list_environments(database: DatabaseDep) -> Environments:
    """The environments that a worker can really make, and the families that could be installed."""
    catalogue = current_catalogue(database)
    return Environments(items=list(catalogue.environments.values()), missing=missing_families(catalogue))


@router.get("/algorithms")
def list_algorithms() -> Page[AlgorithmInfo]:
    """The algorithms that can be trained, and what each one takes."""
    return Page(items=list(describe_algorithms()))
