"""What has ended or failed, until it has been told."""

from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base, Serial, utc_now

Kind = Literal["experiment", "grid", "study", "test", "server"]
# A server's `listening` says that someone sends messages. A `failure_told` stays until its subject ends.
Happening = Literal["end", "failure", "failure_told", "listening"]


class Notice(Base):
    __tablename__ = "notices"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    happening: Mapped[Happening]
    kind: Mapped[Kind]
    subject_id: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
