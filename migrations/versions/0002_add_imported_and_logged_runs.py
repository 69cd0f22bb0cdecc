"""Add imported and logged runs"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "import_locks",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project", name=op.f("pk_import_locks")),
    )
    op.create_table(
        "imported_runs",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("group_key", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("files", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("pending_job_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_imported_runs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_imported_runs")),
    )
    with op.batch_alter_table("imported_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_imported_runs_pending_job_id"), ["pending_job_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_imported_runs_project"), ["project"], unique=False)

    op.create_table(
        "live_runs",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("timeout_seconds", sa.Double(), nullable=False),
        sa.Column("alive_until", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_live_runs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_live_runs")),
    )
    with op.batch_alter_table("live_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_live_runs_alive_until"), ["alive_until"], unique=False)
