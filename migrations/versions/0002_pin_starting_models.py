"""Pin starting models, and keep a training's clock"""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Row = sa.Row[Any]


def upgrade() -> None:
    op.create_table(
        "spared_files",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_spared_files")),
    )
    op.create_table(
        "starting_models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text(), nullable=True),
        sa.Column("study_id", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("experiment_name", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("spec", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("model_key", sa.Text(), nullable=True),
        sa.Column("state_key", sa.Text(), nullable=True),
        sa.Column("replay_buffer_key", sa.Text(), nullable=True),
        sa.Column("presumed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"],
            ["experiments.id"],
            name=op.f("fk_starting_models_experiment_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_starting_models_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_starting_models")),
        sa.UniqueConstraint("experiment_id", name=op.f("uq_starting_models_experiment_id")),
        sa.UniqueConstraint("study_id", name=op.f("uq_starting_models_study_id")),
    )
    op.create_index(op.f("ix_starting_models_run_id"), "starting_models", ["run_id"])
    op.add_column("jobs", sa.Column("status_before_trash", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("clock", sa.JSON(none_as_null=True), nullable=True))
    _Stored(op.get_bind()).pin_all()


class _Stored:
    """Until now, each seed looked its `trained_agent` up when it started."""

    def __init__(self, connection: sa.Connection) -> None:
        self.execute = connection.execute
        metadata = sa.MetaData()
        metadata.reflect(connection)
        self.tables = metadata.tables

    def rows(self, name: str, **values: Any) -> Sequence[Row]:
        return self.execute(sa.select(self.tables[name]).filter_by(**values)).all()

    def update(self, name: str, row: Row, **values: Any) -> None:
        self.execute(sa.update(self.tables[name]).filter_by(id=row.id).values(values))

    def pin_all(self) -> None:
        study_of = {
            row.experiment_id: row.study_id for row in (*self.rows("trials"), *self.rows("confirmations"))
        }
        of_studies = defaultdict(list)
        for experiment in filter(_agent, self.rows("experiments")):
            self.count_own_budget(experiment)
            if experiment.id in study_of:
                of_studies[study_of[experiment.id]].append(experiment)
            else:
                self.pin(_agent(experiment), [experiment], None)
        for study in filter(_agent, self.rows("studies")):
            self.pin(_agent(study), of_studies[study.id], study)

    def count_own_budget(self, experiment: Row) -> None:
        """A run's progress included the steps of the model that it trains on from."""
        budget = experiment.spec["n_timesteps"]
        for run in self.rows("runs", experiment_id=experiment.id):
            if budget and 0 < run.progress < 1:
                left = run.step / run.progress - run.step
                self.update("runs", run, progress=max(1 - left / budget, 0.0))

    def pin(self, agent: dict[str, Any], experiments: list[Row], study: Row | None) -> None:
        """To the checkpoint that the first seed took, or failing that, the one that the next would take."""
        kept = sorted(self.rows("checkpoints", run_id=agent["run"]), key=lambda row: row.step)
        seeds = (run for each in experiments for run in self.rows("runs", experiment_id=each.id))
        starts = sorted(run.started_at for run in seeds if run.started_at)
        taken = [_taken_at(kept, agent["checkpoint"], time) for time in starts]
        chosen = next(filter(None, taken), None) or _named(kept, agent["checkpoint"])
        if chosen is None:
            return
        presumed = any(each is not chosen for each in taken)
        (source,) = self.rows("runs", id=agent["run"])
        (parent,) = self.rows("experiments", id=source.experiment_id)
        recovery = (source.recovery or {}) if source.status == "finished" else {}
        pin = {
            "run_id": source.id,
            "experiment_name": parent.name,
            "seed": source.seed,
            "spec": parent.spec,
            "kind": chosen.kind,
            "step": chosen.step,
            "model_key": chosen.key,
            "state_key": recovery.get("key") if source.checkpoint_step == chosen.step else None,
            "replay_buffer_key": recovery.get("replay_buffer") if agent["replay_buffer"] else None,
            "presumed": presumed,
        }
        warning = (
            "The run that this trains on from changed after the first seed started, so the seeds may have "
            f"begun from different checkpoints. Any that start from now on begin from step {chosen.step:,}."
        )
        holders = [("experiments", "experiment_id", each) for each in experiments]
        for table, column, holder in holders + ([("studies", "study_id", study)] if study else []):
            row = pin | {"id": secrets.token_hex(8), column: holder.id}
            self.execute(sa.insert(self.tables["starting_models"]).values(row))
            if presumed:
                self.update(table, holder, warnings=[*holder.warnings, warning])


def _agent(holder: Row) -> Any:
    return (holder.spec or {}).get("trained_agent")


def _named(kept: list[Row], name: str | int | None) -> Row | None:
    by_name = {row.step: row for row in kept}
    by_name |= {key: row for row in kept if row.kind != "periodic" for key in (row.kind, row.step)}
    if name is None and kept:
        return by_name.get("final") or by_name.get("best") or kept[-1]
    return by_name.get(name)


def _taken_at(kept: list[Row], name: str | int | None, time: datetime) -> Row | None:
    """None where that checkpoint is gone, or may be: a later best has taken the place of any earlier one."""
    taken = _named([row for row in kept if row.created_at <= time], name)
    if name is None and taken and taken.kind not in ("final", "best") and _named(kept, "best"):
        return None
    return taken
