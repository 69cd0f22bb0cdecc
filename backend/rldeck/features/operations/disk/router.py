from fastapi import APIRouter
from pydantic import Field

from rldeck.features.operations.disk import retention, service
from rldeck.schemas.base import Body
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, SettingsDep

router = APIRouter(tags=["storage"])


class PruneRequest(Body):
    older_than_days: float = Field(ge=0, le=36_500, strict=True)


@router.get("/storage")
def get_storage(database: DatabaseDep, artifacts: ArtifactsDep, settings: SettingsDep) -> service.Usage:
    """Disk use. It lists every stored file, so ask when someone looks, and not on a timer."""
    return service.measure(database, artifacts, settings)


@router.post("/storage/prune")
def prune_checkpoints(body: PruneRequest, database: DatabaseDep, artifacts: ArtifactsDep) -> retention.Freed:
    """Deletes the periodic checkpoints of runs that finished that long ago, but for those still needed."""
    return retention.prune_checkpoints(database, artifacts, body.older_than_days)
