"""Remembered grids. Their experiments name them."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base, new_id, utc_now


class Grid(Base):
    __tablename__ = "grids"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    project: Mapped[str]
    # The file as it was last run: what it holds, and its text with the comments.
    document: Mapped[dict[str, Any]]
    text: Mapped[str] = mapped_column(deferred=True)
    created_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    submitted_at: Mapped[datetime] = mapped_column(default=utc_now)
