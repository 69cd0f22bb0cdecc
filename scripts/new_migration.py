"""Writes the revision that takes the schema to the present tables: `new_migration.py "Add studies"`."""

import sys
import tempfile

from alembic import command
from alembic.script import ScriptDirectory

from rldeck.store.database import Database
from rldeck.store.migrate import alembic_config, migrate


def main(message: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/scratch.db")
        migrate(database)
        with database.write() as session:
            config = alembic_config(session.connection())
            number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
            command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")


if __name__ == "__main__":
    main(sys.argv[1])
