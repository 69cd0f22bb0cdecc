"""Whether the server is alive, and whether all that it needs answers."""

import logging
from collections.abc import Callable

from fastapi import APIRouter

import rldeck
from rldeck.errors import UnavailableError
from rldeck.schemas.answers.server import Health, Readiness
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, SettingsDep
from rldeck.store import broker, workers
from rldeck.store.migrate import require_current

router = APIRouter(tags=["server"])
logger = logging.getLogger(__name__)


@router.get("/health")
def get_health(database: DatabaseDep) -> Health:
    """The one route that needs no token. It answers 503 while the database is down."""
    with database.read() as session:
        return Health(version=rldeck.__version__, workers=len(workers.ready(session)))


@router.get("/ready")
def get_readiness(database: DatabaseDep, artifacts: ArtifactsDep, settings: SettingsDep) -> Readiness:
    """Answers 503 unless the database has this version's tables and the artifact store takes a file."""
    needed = {"database": lambda: require_current(database), "artifact store": artifacts.check}
    if failed := [name for name, check in needed.items() if not _passes(name, check)]:
        raise UnavailableError(f"Not ready: the {' and the '.join(failed)}. The server's log has the cause.")
    return Readiness(broker=_passes("broker", lambda: broker.check(settings)))


def _passes(name: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except Exception as error:
        logger.warning("The %s is not ready: %s", name, error)
        return False
    return True
