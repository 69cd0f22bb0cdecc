"""Give each kind of job its slots"""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.drop_index(op.f("ix_jobs_status_lane_created_at"), table_name="jobs")
    with op.batch_alter_table("jobs") as batch_op:
        batch_op.drop_column("lane")
    op.create_index(op.f("ix_jobs_status_kind_created_at"), "jobs", ["status", "kind", "created_at"])
