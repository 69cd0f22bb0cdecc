"""What is kept about runs that are made elsewhere: imported from logs, or logged by a script."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base


class ImportedRun(Base):
    __tablename__ = "imported_runs"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    project: Mapped[str] = mapped_column(index=True)
    group_key: Mapped[str]  # its folder without the seed, by which a later seed finds the experiment
    part: Mapped[str]  # which of a table's runs it is
    files: Mapped[dict[str, Any]]  # path: {"kind", "size", "digest"}, and perhaps "beside" and "former"
    settings: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # by where they were found
    pending_job_id: Mapped[str | None] = mapped_column(index=True)  # the run goes unless this job finishes


class EventFile(Base):
    """An event file's share of an imported run's series, which hold the shown points of each file in turn."""

    __tablename__ = "event_files"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    paths: Mapped[list[str]]  # several where 0.1.0 joined them
    counts: Mapped[dict[str, Any]]  # tag: [its shown points, those of them before its first replaced one]
    replaced: Mapped[int]  # how many points of earlier files it took the place of
    first_step: Mapped[int | None]
    restart_step: Mapped[int | None]
    first_wall_time: Mapped[float]
    hyperparams: Mapped[dict[str, Any]]


class ReplacedPoints(Base):
    """An event file's points of one tag, from the first that a later file took the place of."""

    __tablename__ = "replaced_points"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    points: Mapped[bytes]


class ImportLock(Base):
    """Imports of a project store one at a time, so that each sees what the last one added."""

    __tablename__ = "import_locks"

    project: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str]  # holds the lock for as long as it is running


class LiveRun(Base):
    """A run that counts as running for as long as something keeps reporting on it."""

    __tablename__ = "live_runs"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    timeout_seconds: Mapped[float]
    alive_until: Mapped[float | None] = mapped_column(index=True)  # by the database's clock; null once silent


class LoggedExperiment(Base):
    """Scripts that give one name make an experiment for each of their settings."""

    __tablename__ = "logged_experiments"

    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True
    )
    given_name: Mapped[str]  # by the scripts
    made_name: Mapped[str]  # an experiment that is called otherwise was renamed by a user, and is left alone
