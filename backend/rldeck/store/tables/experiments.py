"""Experiments, their runs, the runs' kept checkpoints, and the models that they start from."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rldeck.schemas.vocabulary import CheckpointKind, ScriptKind, Source, StartKind, Status
from rldeck.store.tables.base import Base, new_id, utc_now


def script_in(spec: Mapping[str, Any] | None) -> ScriptKind | None:
    kind: ScriptKind | None = ((spec or {}).get("plugin") or {}).get("script")
    return kind


class Experiment(Base):
    __tablename__ = "experiments"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(index=True)
    project: Mapped[str] = mapped_column(default="default", index=True)
    labels: Mapped[list[str]] = mapped_column(default=list)
    notes: Mapped[str] = mapped_column(default="")
    source: Mapped[Source] = mapped_column(default="trained")
    spec: Mapped[dict[str, Any] | None]
    code: Mapped[dict[str, Any] | None]  # a `rldeck.spec.code.Code`; with none, its next job pins it
    config: Mapped[dict[str, Any] | None]  # hyperparameters of runs that were trained elsewhere
    algo: Mapped[str | None]
    env_id: Mapped[str | None]
    reward_threshold: Mapped[float | None]
    return_tag: Mapped[str | None]
    warnings: Mapped[list[str]] = mapped_column(default=list)
    priority: Mapped[int] = mapped_column(default=0)
    created_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    deleted_at: Mapped[datetime | None]
    # The grid that made it, and its combination's number there, for as long as the grid's file makes it.
    grid_id: Mapped[str | None] = mapped_column(index=True)
    grid_position: Mapped[int | None]
    grid_origin: Mapped[dict[str, Any] | None]  # its name and spec as the file resolved them
    # Both follow from the runs, and are stored so that the list can filter and sort by them.
    status: Mapped[Status] = mapped_column(default="queued")
    score: Mapped[float | None]

    runs: Mapped[list["Run"]] = relationship(
        back_populates="experiment", order_by="(Run.seed, Run.created_at)", passive_deletes="all"
    )
    starting_model: Mapped["StartingModel | None"] = relationship(passive_deletes="all")

    @property
    def script(self) -> ScriptKind | None:
        """Set where its algorithm is a user's function or command."""
        return script_in(self.spec)

    @property
    def kept_runs(self) -> list["Run"]:
        """For showing and steering. Verdicts go by `runs`, so that no removal can flatter an agent."""
        return [run for run in self.runs if not run.removed]


class Run(Base):
    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    experiment_id: Mapped[str] = mapped_column(ForeignKey("experiments.id", ondelete="CASCADE"), index=True)
    seed: Mapped[int]
    status: Mapped[Status] = mapped_column(default="queued")
    # A user has put it out of sight, after it failed or was cancelled.
    removed: Mapped[bool] = mapped_column(default=False, server_default=false())
    waiting: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    step: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0.0)
    seconds_left: Mapped[float | None]
    training_seconds: Mapped[float | None]
    # [wall time, seconds trained by then], for each time that the training started or went on.
    clock: Mapped[list[list[float]] | None] = mapped_column(JSON(none_as_null=True))
    checkpoint_step: Mapped[int | None]
    # Where a resume starts: {"key": the state's artifact, "counts": points per tag by then, "media": items}.
    recovery: Mapped[dict[str, Any] | None]
    compute: Mapped[str | None]
    compute_reason: Mapped[str | None]
    score: Mapped[dict[str, Any] | None]
    # What stands for the score of a run from elsewhere: {"mean"}, and the "tag" and "count" it was taken at.
    last_tenth: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]
    traceback: Mapped[str | None]
    notes: Mapped[list[str]] = mapped_column(default=list)
    versions: Mapped[dict[str, Any] | None]
    media_count: Mapped[int] = mapped_column(default=0, server_default="0")
    media_bytes: Mapped[int] = mapped_column(default=0, server_default="0")
    source: Mapped[str | None]
    config: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    experiment: Mapped[Experiment] = relationship(back_populates="runs")


class Checkpoint(Base):
    __tablename__ = "checkpoints"
    __table_args__ = (UniqueConstraint("run_id", "kind", "step"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    kind: Mapped[CheckpointKind]
    step: Mapped[int]
    score: Mapped[float | None]
    key: Mapped[str]  # the model bundle, in the artifact store
    size: Mapped[int]
    sha256: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class RunFile(Base):
    """A file that a script has written in its folder."""

    __tablename__ = "run_files"

    key: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    path: Mapped[str]  # from the folder, and never part of a key
    size: Mapped[int]
    sha256: Mapped[str]


class StartingModel(Base):
    """What a `trained_agent` meant when it was submitted. The source run may change, or be deleted."""

    __tablename__ = "starting_models"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    # It is held by one of these two, and goes with it.
    experiment_id: Mapped[str | None] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), unique=True
    )
    study_id: Mapped[str | None] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), unique=True)
    run_id: Mapped[str] = mapped_column(index=True)
    experiment_name: Mapped[str]
    seed: Mapped[int]
    spec: Mapped[dict[str, Any] | None]
    code: Mapped[dict[str, Any] | None]
    kind: Mapped[StartKind]
    step: Mapped[int]
    # The source run's own files. A `latest` has no bundle: its model is in the training state.
    model_key: Mapped[str | None]
    state_key: Mapped[str | None]
    replay_buffer_key: Mapped[str | None]
    # It was pinned only after some seeds had started, and they may have begun from another checkpoint.
    presumed: Mapped[bool] = mapped_column(default=False)

    source: Mapped[Run | None] = relationship(
        primaryjoin="foreign(StartingModel.run_id) == Run.id", viewonly=True
    )

    @property
    def keys(self) -> set[str]:
        return {key for key in (self.model_key, self.state_key, self.replay_buffer_key) if key}


class SparedFile(Base):
    """A file that its run has given up, and that is deleted once nothing else needs it."""

    __tablename__ = "spared_files"

    key: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str]
