"""The workers' catalogues, merged."""

import time

from sqlalchemy import select

from rldeck.errors import UnavailableError
from rldeck.spec import Catalogue, merge_catalogues
from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import WorkerCatalogue

_WAIT_FOR_ANY_WORKER_SECONDS = 5
_WAIT_FOR_STARTING_WORKER_SECONDS = 120

# The last one only. Digests name content, so it holds for any database.
_merged: dict[frozenset[str], Catalogue] = {}


def current_catalogue(database: Database) -> Catalogue:
    """Waits for a worker that is still finding out what it can make."""
    began = time.monotonic()
    while True:
        with database.read() as session:
            if digests := workers.catalogue_digests(session):
                if (catalogue := _merged.get(digests)) is None:
                    query = select(WorkerCatalogue.document).where(WorkerCatalogue.digest.in_(digests))
                    catalogue = merge_catalogues(map(Catalogue.model_validate_json, session.scalars(query)))
                    _merged.clear()
                    _merged[digests] = catalogue
                return catalogue
            starting = bool(workers.alive(session))
        patience = _WAIT_FOR_STARTING_WORKER_SECONDS if starting else _WAIT_FOR_ANY_WORKER_SECONDS
        if time.monotonic() - began > patience:
            raise UnavailableError("No worker has said yet what it can run. Start one with `rldeck worker`.")
        time.sleep(0.1)
