"""Hyperparameter searches, their trials, and the presets that are saved from them."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rldeck.schemas.vocabulary import Outcome, Phase, Pruner, Sampler, ScriptKind, Status
from rldeck.store.tables.base import Base, new_id, utc_now
from rldeck.store.tables.experiments import Experiment, script_in


class Study(Base):
    __tablename__ = "studies"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    project: Mapped[str]
    status: Mapped[Status] = mapped_column(default="queued", index=True)
    phase: Mapped[Phase] = mapped_column(default="search")
    # A trial's values are laid over the submission, since resolving fills in what depends on them.
    submission: Mapped[dict[str, Any]]
    spec: Mapped[dict[str, Any]]
    code: Mapped[dict[str, Any] | None]  # for all its experiments; with none, the first job pins it
    # What the submission was checked against, so that no trial fails because a worker is away.
    catalogue: Mapped[dict[str, Any]]
    space: Mapped[dict[str, Any]]
    metric: Mapped[str | None]
    tag: Mapped[str | None]
    higher_is_better: Mapped[bool] = mapped_column(server_default=true())
    seeds: Mapped[list[int]] = mapped_column(JSON)
    priority: Mapped[int]
    sampler: Mapped[Sampler]
    pruner: Mapped[Pruner]
    seed: Mapped[int]
    n_trials: Mapped[int]
    max_total_trials: Mapped[int | None]
    n_jobs: Mapped[int | None]
    n_startup_trials: Mapped[int]
    n_evaluations: Mapped[int]
    n_finalists: Mapped[int]
    n_confirmation_seeds: Mapped[int]
    winner: Mapped[int | None]  # a trial's number
    # The `rldeck.features.studies.confirmation.Standing`s by which the winner was named, best first.
    standings: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))
    warnings: Mapped[list[str]] = mapped_column(default=list)
    error: Mapped[str | None]
    created_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    searched_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def script(self) -> ScriptKind | None:
        return script_in(self.spec)


class Trial(Base):
    __tablename__ = "trials"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    experiment_id: Mapped[str | None] = mapped_column(
        ForeignKey("experiments.id", ondelete="SET NULL"), index=True
    )
    params: Mapped[dict[str, Any]]
    # The trial's own runs write these two: each seed's scores so far, and the pruner's verdict on them.
    evaluations: Mapped[dict[str, Any]]
    doomed: Mapped[bool] = mapped_column(default=False)
    outcome: Mapped[Outcome | None]
    value: Mapped[float | None]
    seconds: Mapped[float | None]
    error: Mapped[str | None]

    experiment: Mapped[Experiment | None] = relationship()


class Confirmation(Base):
    """A top trial, or with no number the untuned spec, trained again on new seeds."""

    __tablename__ = "confirmations"

    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True
    )
    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    number: Mapped[int | None]

    experiment: Mapped[Experiment] = relationship()


class SavedPreset(Base):
    __tablename__ = "saved_presets"

    algo: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    description: Mapped[str]
    n_timesteps: Mapped[int]
    hyperparams: Mapped[dict[str, Any]]
