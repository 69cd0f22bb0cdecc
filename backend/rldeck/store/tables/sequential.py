"""Comparisons that add seeds until they are decided."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, false
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.schemas.vocabulary import Status
from rldeck.store.tables.base import Base, new_id, utc_now


class SequentialTest(Base):
    __tablename__ = "sequential_tests"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    status: Mapped[Status] = mapped_column(default="running", index=True)
    # No foreign keys: a verdict on two experiments outlives the deletion of a third.
    experiments: Mapped[list[str]]
    names: Mapped[list[str]]
    tag: Mapped[str | None]
    metric: Mapped[str | None]
    under: Mapped[str | None]  # one of `experiments`
    ignore_code: Mapped[bool] = mapped_column(server_default=false())
    higher_is_better: Mapped[bool]
    level: Mapped[float]
    batch_size: Mapped[int]
    max_seeds: Mapped[int]
    # Runs that it must pass over, where it was asked for fresh seeds.
    excluded_runs: Mapped[list[str]] = mapped_column(default=list)
    # Each is a `SeedBatch`. While the test runs, the last has no scores.
    batches: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    error: Mapped[str | None]
    # Set where deleting that experiment cancelled the test, which goes on if that is undone.
    deleted_experiment_id: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    finished_at: Mapped[datetime | None]
