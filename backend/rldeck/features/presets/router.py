from fastapi import APIRouter

from rldeck.features.catalogue.service import catalogue_if_any
from rldeck.features.presets import service
from rldeck.schemas.base import Page
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.spec import PresetInfo, list_presets

router = APIRouter(tags=["catalogues"])


@router.get("/presets", name="list_presets")
def get_presets(database: DatabaseDep) -> Page[PresetInfo]:
    """The built-in presets, then those that were saved from trials."""
    built_in = list_presets(catalogue_if_any(database))
    with database.read() as session:
        return Page(items=[*built_in, *service.saved(session)])


@router.delete("/presets/{algo}/{name}", status_code=204)
def delete_preset(algo: str, name: str, database: DatabaseDep) -> None:
    """Removes a saved preset. Experiments that used it keep its values."""
    with database.write() as session:
        service.remove(session, algo, name)
