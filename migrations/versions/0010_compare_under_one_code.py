"""Let sequential tests score under one experiment's environment"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("sequential_tests", sa.Column("under", sa.Text(), nullable=True))
    op.add_column(
        "sequential_tests", sa.Column("ignore_code", sa.Boolean(), nullable=False, server_default=sa.false())
    )
