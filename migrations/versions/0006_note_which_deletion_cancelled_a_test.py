"""Note which deletion cancelled a sequential test"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("sequential_tests", sa.Column("deleted_experiment_id", sa.Text(), nullable=True))
    op.create_index(
        "ix_sequential_tests_deleted_experiment_id", "sequential_tests", ["deleted_experiment_id"]
    )
