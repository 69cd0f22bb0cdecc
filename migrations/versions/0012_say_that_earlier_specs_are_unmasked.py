"""Say that earlier specs are unmasked"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_COLUMNS = {"experiments": ["spec"], "starting_models": ["spec"], "studies": ["spec", "submission"]}
_NOW_MASKING = ("ppo", "a2c", "dqn")


def upgrade() -> None:
    """A stored spec is also submitted again, where leaving the setting out would mean `auto`."""
    connection = op.get_bind()
    for name, columns in _COLUMNS.items():
        table = sa.table(name, sa.column("id"), *(sa.column(column, sa.JSON) for column in columns))
        for row in connection.execute(sa.select(table)).mappings().all():
            if (row["spec"] or {}).get("algo") in _NOW_MASKING:
                values = {
                    column: row[column]
                    | {"hyperparams": (row[column].get("hyperparams") or {}) | {"action_masking": False}}
                    for column in columns
                }
                connection.execute(table.update().where(table.c.id == row["id"]).values(values))
