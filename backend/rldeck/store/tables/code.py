"""Snapshots of plugins' code, and what the API asks workers about their plugins."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base, new_id, utc_now


class Snapshot(Base):
    """One plugin's sources. Only a worker writes one, and only of a plugin that its operator named."""

    __tablename__ = "snapshots"

    digest: Mapped[str] = mapped_column(primary_key=True)
    files: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # text, by the path from the plugin's folder
    listing: Mapped[dict[str, Any]]  # a catalogue of what it registers
    stored_at: Mapped[datetime] = mapped_column(default=utc_now)  # the last time, for a new submission


class Question(Base):
    """Kept only while a request waits for its answer."""

    __tablename__ = "worker_questions"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    worker_id: Mapped[str]
    question: Mapped[dict[str, Any]]
    answer: Mapped[dict[str, Any] | None]
    asked_at: Mapped[datetime] = mapped_column(default=utc_now)
