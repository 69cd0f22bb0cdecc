import pytest
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from rldeck.errors import UserError
from rldeck.store.database import Database
from rldeck.store.migrate import alembic_config, migrate, require_current
from rldeck.store.tables import Base, Experiment


def test_migrations_make_the_tables_of_the_models(database):
    with database.read() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_type": True})
        assert compare_metadata(context, Base.metadata) == []


def test_an_empty_database_is_refused_until_it_is_migrated(database_url):
    database = Database(database_url)
    with pytest.raises(UserError, match="rldeck migrate"):
        require_current(database)
    migrate(database)
    migrate(database)
    require_current(database)
    database.close()


def test_a_database_of_a_newer_version_is_left_alone(database):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer rldeck"):
        migrate(database)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(database, make_runs, monkeypatch):
    def rebuild(config, _revision):
        operations = Operations(MigrationContext.configure(config.attributes["connection"]))
        with operations.batch_alter_table("experiments", recreate="always") as batch:
            batch.alter_column("name", nullable=True)

    make_runs(2)
    monkeypatch.setattr("alembic.command.upgrade", rebuild)
    migrate(database)
    with database.write() as session:
        assert session.scalar(text("SELECT count(*) FROM runs")) == 2
        session.execute(text("DELETE FROM experiments"))
        assert session.scalar(text("SELECT count(*) FROM runs")) == 0


def test_specs_from_before_masks_say_that_they_have_none(database):
    """Else running such an experiment again would mask, where its environment gives masks."""
    specs = [{"algo": algo, "hyperparams": {"gamma": 0.5}} for algo in ("dqn", "sac")]
    with database.write() as session:
        session.add_all(rows := [Experiment(name="old", spec=spec) for spec in (*specs, None)])
        session.flush()
        scripts = ScriptDirectory.from_config(alembic_config(session.connection())).walk_revisions()
        with Operations.context(MigrationContext.configure(session.connection())):
            next(script for script in scripts if "unmasked" in script.doc).module.upgrade()
        session.expire_all()
        specs[0] = {"algo": "dqn", "hyperparams": {"gamma": 0.5, "action_masking": False}}
        assert [row.spec for row in rows] == [*specs, None]
