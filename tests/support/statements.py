"""Counts SQL, which shows how work grows without a clock."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import event

from rldeck.store.database import Database


@contextmanager
def statements(database: Database) -> Iterator[list[str]]:
    """Those that are sent within the block. One that is run for many rows at once counts once."""
    sent: list[str] = []

    def note(statement: str, **_: object) -> None:
        sent.append(statement)

    event.listen(database.engine, "before_cursor_execute", note, named=True)
    try:
        yield sent
    finally:
        event.remove(database.engine, "before_cursor_execute", note)
