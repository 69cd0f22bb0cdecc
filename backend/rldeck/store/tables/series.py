"""Points, packed as 24-byte records."""

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base, Serial


class Series(Base):
    __tablename__ = "series"
    __table_args__ = (UniqueConstraint("run_id", "tag"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    tag: Mapped[str]
    count: Mapped[int]
    last_step: Mapped[int]
    # Of the finite values only: SQLite cannot hold NaN.
    last: Mapped[float | None]
    minimum: Mapped[float | None]
    maximum: Mapped[float | None]
    # The newest points, until there are enough for a chunk. So no small chunk is ever written.
    tail: Mapped[bytes] = mapped_column(deferred=True)


class Chunk(Base):
    __tablename__ = "chunks"

    series_id: Mapped[int] = mapped_column(ForeignKey("series.id", ondelete="CASCADE"), primary_key=True)
    stop: Mapped[int] = mapped_column(primary_key=True)  # the index after its last point
    points: Mapped[bytes]
