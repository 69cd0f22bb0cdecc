from fastapi import APIRouter

from rldeck.catalogue.current import current_catalogue
from rldeck.experiments import presets
from rldeck.spec import AlgorithmInfo, EnvInfo, PresetInfo, describe_algorithms, list_presets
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


@router.get("/presets", name="list_presets")
def get_presets(database: DatabaseDep) -> Page[PresetInfo]:
    """The built-in presets, then those that were saved from trials."""
    with database.read() as session:
        return Page(items=[*list_presets(), *presets.saved(session)])
