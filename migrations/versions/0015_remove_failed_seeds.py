"""Let a failed or cancelled seed be removed from its experiment"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("runs", sa.Column("removed", sa.Boolean(), server_default=sa.false(), nullable=False))
