"""Let sequential tests and studies judge by a metric"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("sequential_tests", sa.Column("metric", sa.Text(), nullable=True))
    op.add_column("studies", sa.Column("metric", sa.Text(), nullable=True))
    op.add_column(
        "studies", sa.Column("higher_is_better", sa.Boolean(), nullable=False, server_default=sa.true())
    )
