"""The table with a row per run, as a frame and as CSV."""

import io

import pandas as pd
import pytest

from rldeck import Client
from rldeck.store.tables import Run
from tests.compare.lab import open_lab


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as opened:
        yield opened


@pytest.fixture
def client(lab):
    client = Client("http://localhost", "unused")
    client._http = lab.api
    return client


def test_the_frame_and_the_csv_have_a_row_for_each_run(lab, client):
    layers = {"policy_kwargs": {"net_arch": [8, 8]}}
    first = lab.trained("=same", [10, 20, "failed"], hyperparams={"gamma": 0.9, **layers})
    second = lab.trained("=same", [30], algo="dqn")
    config = {"lr": 0.1, "seed": 7}
    lab.imported("theirs", [{}], runs=[{"config": config, "last_tenth": {"mean": 5}}], project="other")
    with lab.database.write() as session:
        for run in session.query(Run).filter_by(experiment_id=second):
            run.score = run.score | {"metrics": {"fill_rate": 0.5, "score": 3.0}}

    frame = client.results()
    assert list(frame.columns[:8]) == [
        *("experiment", "seed", "algo", "env_id", "status", "score", "fill_rate", "metrics.score")
    ]
    assert frame.groupby("experiment").score.mean().to_dict() == {
        f"=same ({first[:6]})": 15,
        f"=same ({second[:6]})": 30,
        "theirs": 5,
    }
    assert list(frame.status[:3]) == ["finished", "finished", "failed"]
    assert list(frame["hyperparams.gamma"][:4]) == [0.9, 0.9, 0.9, 0.99]
    assert frame["hyperparams.policy_kwargs.net_arch"][0] == "[8, 8]"
    assert list(frame.loc[3, ["fill_rate", "metrics.score"]]) == [0.5, 3]
    assert list(frame.loc[4, ["seed", "config.seed", "lr", "score_basis"]]) == [0, 7, 0.1, "last_tenth"]

    table = pd.read_csv(io.StringIO(lab.api.get("/results", params={"sort": "created_at"}).text))
    assert list(table.columns) == list(frame.columns)
    assert table.score.equals(frame.score)
    assert table.experiment[0] == f"'=same ({first[:6]})"  # or a spreadsheet would take it for a formula

    assert list(client.results(project="other").experiment) == ["theirs"]
    assert list(client.results([second, second]).experiment) == ["=same"]
    assert client.results([]).empty
    assert len(lab.api.get("/results", params={"algo": "dqn"}).text.splitlines()) == 2
