"""The workers' catalogues, merged."""

import time

from rldeck.errors import UnavailableError
from rldeck.spec import Catalogue, merge_catalogues
from rldeck.store import workers
from rldeck.store.database import Database

_WAIT_FOR_ANY_WORKER_SECONDS = 5
_WAIT_FOR_STARTING_WORKER_SECONDS = 120


def current_catalogue(database: Database) -> Catalogue:
    """Waits for a worker to appear, and for one that is still finding out what it can make."""
    catalogue = _awaited(database, _WAIT_FOR_ANY_WORKER_SECONDS)
    if catalogue is None:
        raise UnavailableError("No worker has said yet what it can run. Start one with `rldeck worker`.")
    return catalogue


def catalogue_if_any(database: Database) -> Catalogue:
    """For what is built in, and so can be listed with no worker."""
    return _awaited(database, 0) or Catalogue()


def _awaited(database: Database, seconds_for_any_worker: float) -> Catalogue | None:
    began = time.monotonic()
    while True:
        with database.read() as session:
            if catalogues := workers.catalogues(session):
                return merge_catalogues(catalogues)
            starting = bool(workers.alive(session))
        patience = _WAIT_FOR_STARTING_WORKER_SECONDS if starting else seconds_for_any_worker
        if time.monotonic() - began >= patience:
            return None
        time.sleep(0.1)
