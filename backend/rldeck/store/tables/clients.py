"""What the API keeps about its clients: their tokens, and what lets them pick up after a cut."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base, Serial, new_id, utc_now


class Event(Base):
    """What the event stream sends. Ids rise in commit order, and are never reused."""

    __tablename__ = "events"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    kind: Mapped[str]
    data: Mapped[dict[str, Any]]


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    read_only: Mapped[bool]
    sha256: Mapped[str] = mapped_column(unique=True)  # tokens are random, so a slow hash would add nothing
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    revoked_at: Mapped[datetime | None]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"

    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    response: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
