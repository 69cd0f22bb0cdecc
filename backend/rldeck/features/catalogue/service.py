"""The workers' catalogues, merged."""

import time

from rldeck.errors import UnavailableError
from rldeck.spec import Catalogue, merge_catalogues
from rldeck.store import workers
from rldeck.store.database import Database

_WAIT_FOR_ANY_WORKER_SECONDS = 5
_WAIT_FOR_STARTING_WORKER_SECONDS = 120


def current_catalogue(database: Database) -> Catalogue:
    """Waits for a worker that is still finding out what it can make."""
    began = time.monotonic()
    while True:
        with database.read() as session:
            if digests := workers.catalogue_digests(session):
                return merge_catalogues(workers.catalogue_of(session, digest) for digest in sorted(digests))
            starting = bool(workers.alive(session))
        patience = _WAIT_FOR_STARTING_WORKER_SECONDS if starting else _WAIT_FOR_ANY_WORKER_SECONDS
        if time.monotonic() - began > patience:
            raise UnavailableError("No worker has said yet what it can run. Start one with `rldeck worker`.")
        time.sleep(0.1)
