"""Where a run's images, videos, histograms and texts lie in the artifact store."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.media.items import Kind
from rldeck.store.tables.base import Base


class MediaPack(Base):
    """One file, which holds the content of items that came together, and never changes."""

    __tablename__ = "media_packs"
    __table_args__ = (Index(None, "run_id", "origin"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    origin: Mapped[str]  # an event file's path, a batch's key, or "" for a training's own
    stop: Mapped[int]  # the position after its last item, among those of its origin
    size: Mapped[int]


class MediaItem(Base):
    __tablename__ = "media_items"
    __table_args__ = (Index(None, "run_id", "tag", "step"),)

    pack_id: Mapped[str] = mapped_column(ForeignKey("media_packs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    tag: Mapped[str]
    kind: Mapped[Kind]
    step: Mapped[int]
    wall_time: Mapped[float]
    start: Mapped[int]  # in its pack
    size: Mapped[int]
    replaced: Mapped[bool] = mapped_column(default=False)  # by a later event file; a split brings it back
