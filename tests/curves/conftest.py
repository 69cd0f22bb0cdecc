import pytest

from rldeck.store import series
from rldeck.store.tables import Experiment, Run
from tests.compare.lab import RETURN, open_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture(scope="package")
def store(lab):
    """Stores an experiment with a run for each of `logs`: its return, or its points by tag."""

    def stored(*logs, source="logged", **run_fields):
        experiment = Experiment(name="curves", source=source, return_tag=RETURN, status="finished")
        experiment.runs = [Run(status="finished", **{"seed": seed} | run_fields) for seed in range(len(logs))]
        with lab.database.write() as session:
            session.add(experiment)
            for run, log in zip(experiment.runs, logs, strict=True):
                series.append(session, run, log if isinstance(log, dict) else {RETURN: log})
        return experiment.id

    return stored


@pytest.fixture(scope="package")
def curve(lab):
    def fetched(experiment_id, **params):
        response = lab.api.get(f"/experiments/{experiment_id}/curve", params={"tag": RETURN} | params)
        assert response.status_code == 200, response.text
        return response.json()

    return fetched
