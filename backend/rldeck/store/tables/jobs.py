"""The queue, and the workers that take from it."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.schemas.vocabulary import Drain, Status
from rldeck.store.tables.base import Base, new_id, utc_now

StopRequest = Literal["paused", "cancelled"]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "kind", "created_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    experiment_id: Mapped[str | None] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), index=True
    )
    payload: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result: Mapped[dict[str, Any] | None]
    status: Mapped[Status] = mapped_column(default="queued")
    priority: Mapped[int] = mapped_column(default=0)
    waiting: Mapped[str | None]  # why it has not started
    requested: Mapped[StopRequest | None]
    # Set where deleting the experiment cancelled the job: what undoing that makes it again.
    status_before_trash: Mapped[Literal["queued", "paused"] | None]
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    lease_until: Mapped[float | None]  # by the database's clock
    error: Mapped[str | None]
    traceback: Mapped[str | None]
    log: Mapped[str] = mapped_column(default="", deferred=True)
    created_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    slots: Mapped[int]
    version: Mapped[str]
    state: Mapped[Literal["starting", "ready", "stopped"]]
    drain: Mapped[Drain | None]
    catalogue_digest: Mapped[str | None]
    started_at: Mapped[datetime] = mapped_column(default=utc_now)
    alive_until: Mapped[float]  # by the database's clock


class WorkerCatalogue(Base):
    """Apart from the worker's row, which is rewritten at each heartbeat."""

    __tablename__ = "worker_catalogues"

    digest: Mapped[str] = mapped_column(primary_key=True)
    document: Mapped[str]
