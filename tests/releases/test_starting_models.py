"""Training on from what 0.1.0 stored, and what becomes of the experiments that it left unpinned."""

import json
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from rldeck.errors import ConflictError
from rldeck.features.experiments import submissions, training_on
from rldeck.features.operations.disk.backup import back_up
from rldeck.features.operations.disk.restore import restore
from rldeck.settings import Settings
from rldeck.store.database import Database
from rldeck.store.migrate import alembic_config, migrate
from rldeck.store.tables import Experiment
from tests.releases.frozen import unpack
from tests.support.server import Server

RELEASE = Path(__file__).parent / "0.1.0"
EXPERIMENTS = {
    each["name"]: each for each in json.loads((RELEASE / "answers.json").read_text())["/experiments"]["items"]
}
TRAINED, PAUSED = EXPERIMENTS["trained"], EXPERIMENTS["paused"]


@pytest.fixture
def data_dir(tmp_path):
    return unpack(RELEASE / "data.tar.xz", tmp_path / "data")


def test_training_goes_on_from_its_paused_run_and_a_backup_holds_that_start(data_dir, tmp_path):
    (paused,) = PAUSED["runs"]
    agent = {"run": paused["id"], "reset_num_timesteps": False, "replay_buffer": True}
    with Server(data_dir) as server:
        heir = server.train(
            **PAUSED["spec"] | {"n_timesteps": 100, "n_final_episodes": 1, "trained_agent": agent}
        )
        assert heir["runs"][0]["step"] - paused["step"] == pytest.approx(
            100, abs=3
        )  # to the end of a rollout
        server.api.delete(f"/experiments/{PAUSED['id']}").raise_for_status()
        server.api.delete("/trash").raise_for_status()
    back_up(Settings(data_dir=data_dir), tmp_path / "backup.tar")
    restored = Settings(data_dir=tmp_path / "restored")
    restored.data_dir.mkdir()
    with closing(Database(restored.database)) as database:
        migrate(database)
        restore(restored, tmp_path / "backup.tar")
        with database.read() as session:
            (key,) = session.get_one(Experiment, heir["id"]).starting_model.keys
    assert (restored.data_dir / "artifacts" / key).read_bytes() == (data_dir / "artifacts" / key).read_bytes()


class OldDatabase:
    """The release's rows under its own tables, with more that train on from its run `trained`."""

    def __init__(self, url, data_dir):
        self.database, self.source = Database(url), TRAINED["runs"][0]["id"]
        self.tables = sa.MetaData()
        with closing(Database(f"sqlite:///{data_dir}/rldeck.db")) as released, released.read() as reading:
            self.tables.reflect(reading.connection())
            names = ("experiments", "runs", "checkpoints", "studies")
            self.rows = {
                name: [dict(row) for row in reading.execute(sa.select(self.tables.tables[name])).mappings()]
                for name in names
            }
        self.kept = {
            (row["kind"], row["step"]): row
            for row in self.rows["checkpoints"]
            if row["run_id"] == self.source
        }

    def like(self, table, model_id, **changes):
        model = next(row for row in self.rows[table] if row["id"] == model_id)
        self.rows[table].append(model | changes)

    def add_heir(self, name, started, checkpoint=None, run=None, **progress):
        agent = {
            "run": run or self.source,
            "checkpoint": checkpoint,
            "replay_buffer": False,
            "reset_num_timesteps": False,
        }
        self.like("experiments", TRAINED["id"], id=name, spec=TRAINED["spec"] | {"trained_agent": agent})
        for seed, time in enumerate(started):
            self.like(
                "runs",
                self.source,
                id=f"{name}{seed}",
                experiment_id=name,
                seed=seed,
                started_at=time,
                **progress,
            )
        return agent

    def upgrade(self):
        with self.database.write() as session:
            command.upgrade(alembic_config(session.connection()), "0001")
            for name, rows in self.rows.items():
                session.execute(sa.insert(self.tables.tables[name]), rows)
        migrate(self.database)


def test_its_experiments_and_studies_are_pinned_to_what_their_seeds_took(database_url, data_dir):
    old = OldDatabase(database_url, data_dir)
    final = old.kept["final", 4096]
    best = next(row for (kind, _), row in old.kept.items() if kind == "best")
    ended = final["created_at"]

    def days_later(days):
        return ended + timedelta(days=days)

    best["created_at"], final["created_at"] = days_later(-3), days_later(-1)
    meanwhile, afterwards = days_later(-2), days_later(1)
    agent = old.add_heir("queued", [None])
    old.add_heir("paused", [afterwards], status="paused", step=4096 + 1024, progress=5 / 8)
    old.add_heir("early", [meanwhile])
    old.add_heir("periodic", [afterwards], checkpoint=2048)
    old.add_heir("mixed", [meanwhile, afterwards])
    old.add_heir("orphan", [afterwards], run="gone")
    (study,) = old.rows["studies"]
    study["spec"] |= {"trained_agent": agent}
    old.upgrade()

    with closing(old.database) as database, database.write() as session:
        heirs = {name: session.get_one(Experiment, name) for name in ("queued", "paused", "early", "mixed")}
        assert [each.starting_model.model_key for each in heirs.values()] == [
            final["key"],
            final["key"],
            best["key"],
            best["key"],
        ]
        assert heirs["queued"].starting_model.state_key.endswith(".safetensors")
        assert session.get_one(Experiment, "periodic").starting_model.step == 2048
        assert training_on.of_study(session, study["id"]).model_key == final["key"]
        assert heirs["paused"].runs[0].progress == pytest.approx(1 / 4)
        assert [name for name, each in heirs.items() if each.warnings] == ["mixed"]
        assert len(submissions.add_seeds(session, heirs["early"], 1)) == 1
        for name in ("mixed", "orphan"):
            with pytest.raises(ConflictError, match="was not kept"):
                submissions.add_seeds(session, session.get_one(Experiment, name), 1)
