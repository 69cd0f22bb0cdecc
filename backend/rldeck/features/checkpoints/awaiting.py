"""Waiting, within a request, for the short job that makes its answer."""

import time
from typing import Any

import anyio
from anyio.to_thread import run_sync

from rldeck.errors import ConflictError, UnavailableError
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Job

_POLL_SECONDS = 0.05


async def result_of(database: Database, job_id: str, deadline: float, *, failed: str, late: str) -> Any:
    """Holds no thread while it waits, so that many such requests cannot starve the other routes."""

    def look() -> Any:
        with database.read() as session:
            job = session.get(Job, job_id)
        if job is None or job.status not in ("finished", *ACTIVE):
            raise ConflictError(f"{failed} {(job and job.error) or 'Its job was cancelled.'}")
        if job.result is None and time.monotonic() >= deadline:
            raise UnavailableError(f"{late} {job.waiting or 'It stays queued: ask again shortly.'}")
        return job.result

    while (result := await run_sync(look)) is None:
        await anyio.sleep(_POLL_SECONDS)
    return result
