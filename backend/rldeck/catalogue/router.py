from fastapi import APIRouter

from rldeck.catalogue.current import current_catalogue
from rldeck.spec import AlgorithmInfo, EnvInfo, describe_algorithms
from rldeck.web.dependencies import DatabaseDep
from rldeck.web.models import Page

router = APIRouter(tags=["catalogues"])


@router.get("/environments")
def list_environments(database: DatabaseDep) -> Page[EnvInfo]:
    """The environments that a worker can really make."""
    return Page(items=list(current_catalogue(database).environments.values()))


@router.get("/algorithms")
def list_algorithms() -> Page[AlgorithmInfo]:
    return Page(items=list(describe_algorithms()))
