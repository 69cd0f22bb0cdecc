import pytest

from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Run


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()


@pytest.fixture
def make_runs(database):
    def make(count=1):
        with database.write() as session:
            experiment = Experiment(name="test", runs=[Run(seed=seed) for seed in range(count)])
            session.add(experiment)
        return experiment.runs

    return make
