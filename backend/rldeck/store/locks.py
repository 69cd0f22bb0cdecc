"""Locks on what has no row to lock, such as a name that is yet to be taken."""

import hashlib

from sqlalchemy import func, select
from sqlalchemy.orm import Session


def take_turn(session: Session, *name: str) -> None:
    """Waits for every other transaction that has taken this name, and holds it until this one ends.

    Take it before looking for what would otherwise be created, so that two requests cannot both find nothing.
    """
    if session.get_bind().dialect.name == "postgresql":  # SQLite has one writer anyway
        digest = hashlib.blake2b(repr(name).encode(), digest_size=8).digest()
        session.execute(select(func.pg_advisory_xact_lock(int.from_bytes(digest, signed=True))))
