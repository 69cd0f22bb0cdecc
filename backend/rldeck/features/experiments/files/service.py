"""Listing and finding a run's files. A path from a request is only ever compared with the stored ones."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.schemas.answers.experiments import FileView
from rldeck.schemas.base import CountedPage
from rldeck.store import runs
from rldeck.store.artifacts import StoredFile
from rldeck.store.database import page_of
from rldeck.store.tables import RunFile
from rldeck.text import storable


def page(session: Session, run_id: str, offset: int, limit: int) -> CountedPage[FileView]:
    runs.get_run(session, run_id)
    query = select(RunFile).filter_by(run_id=run_id).order_by(RunFile.path)
    rows, total = page_of(session, query, offset, limit)
    return CountedPage[FileView].at(offset, [FileView.of(row) for (row,) in rows], total)


def find(session: Session, run_id: str, path: str) -> StoredFile:
    runs.get_run(session, run_id)
    row = session.scalar(select(RunFile).filter_by(run_id=run_id, path=storable(path)))
    if row is None:
        raise NotFoundError(f"This run has no file {path[:200]!r}.")
    return StoredFile(row.key, row.size, row.sha256)
