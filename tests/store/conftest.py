import pytest

from rldeck.store.tables import Experiment, Run


@pytest.fixture
def make_runs(database):
    def make(count=1):
        with database.write() as session:
            experiment = Experiment(name="test", runs=[Run(seed=seed) for seed in range(count)])
            session.add(experiment)
        return experiment.runs

    return make
