"""Brings a database up to this version's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from rldeck.errors import UserError
from rldeck.store.database import Database

_PACKAGE = Path(__file__).resolve().parents[1]


def alembic_config(connection: Connection) -> Config:
    # A wheel holds the migrations inside the package; a checkout has them at its top.
    folder = _PACKAGE / "migrations"
    if not folder.is_dir():
        folder = _PACKAGE.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    with database.for_migrating().write() as session:
        connection = session.connection()
        _refuse_newer(connection)
        command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    with database.read() as session:
        connection = session.connection()
        _refuse_newer(connection)
        if _revision(connection) != _scripts(connection).get_current_head():
            raise UserError("The database is not set up for this version. Run `rldeck migrate` first.")


def _refuse_newer(connection: Connection) -> None:
    known = {script.revision for script in _scripts(connection).walk_revisions()}
    if _revision(connection) not in {None, *known}:
        raise UserError("The database was written by a newer rldeck. Upgrade rldeck to open it.")


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _scripts(connection: Connection) -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config(connection))
