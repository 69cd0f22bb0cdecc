from fastapi import APIRouter

from rldeck.features.operations.disk import retention, service
from rldeck.schemas.answers.operations import Freed, Usage
from rldeck.schemas.requests.operations import PruneRequest
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, SettingsDep

router = APIRouter(tags=["storage"])


@router.get("/storage")
def get_storage(database: DatabaseDep, artifacts: ArtifactsDep, settings: SettingsDep) -> Usage:
    """Disk use. It lists every stored file, so ask when someone looks, and not on a timer."""
    return service.measure(database, artifacts, settings)


@router.post("/storage/prune")
def prune_checkpoints(body: PruneRequest, database: DatabaseDep, artifacts: ArtifactsDep) -> Freed:
    """Deletes the periodic checkpoints of runs that finished that long ago, but for those still needed."""
    return retention.prune_checkpoints(database, artifacts, body.older_than_days)
