import io
import math

import pandas as pd
import pytest

from rldeck.errors import UserError
from rldeck.logs.paths import EXPORT_SUFFIXES
from tests.logs.files import EVENTS, ramp


@pytest.fixture(scope="module")
def trained(server):
    return server.train(name="=export é", project="exports", seeds=[3, 8])


def all_points(client, runs):
    return {
        (run["seed"], tag): repr(client.series(run["id"], tag).model_dump(include={"step", "value"}))
        for run in runs
        for tag in client.tags(run["id"])
    }


@pytest.mark.parametrize(
    ("format", "layout"), [("csv", "writer"), ("csv", "xy"), ("parquet", "writer"), ("tensorboard", "writer")]
)
def test_export_then_import_gives_the_same_points(project, server, client, trained, format, layout):
    response = server.api.get(
        f"/experiments/{trained['id']}/export", params={"format": format, "layout": layout}
    )
    name = f"export{EXPORT_SUFFIXES[format]}"
    assert response.headers["content-disposition"] == f'attachment; filename="{name}"'
    report = project.upload({name: response.content})
    assert project.seeds() == [("=export é", [3, 8])]
    assert all_points(client, report["runs"]) == all_points(client, trained["runs"]) != {}
    assert {run["change"] for run in project.upload({name: response.content})["runs"]} == {"unchanged"}


def test_elapsed_time_counts_from_the_runs_first_point_and_survives_a_table(project, server):
    (run,) = project.upload({EVENTS: ramp([5, 7]) + ramp([6], "loss")})["runs"]
    table = server.api.get(f"/runs/{run['id']}/export", params={"tag": "loss"}).content
    assert pd.read_csv(io.BytesIO(table)).dw_time_elapsed.tolist() == [1]
    (copy,) = project.upload({"table.csv": table})["runs"]
    assert server.api.get(f"/runs/{copy['id']}/export").content == table


def test_a_selection_keeps_runs_of_one_name_and_seed_apart(project, server, client):
    (imported,) = project.upload({f"a/{EVENTS}": ramp([1])})["runs"]
    logged = []
    for value in (2, "NaN"):
        run = server.post("/runs", {"experiment": "a", "config": {"seed": 0}, "project": project.name})
        server.post(f"/runs/{run['id']}/metrics", {"series": [{"tag": "r", "step": [1], "value": [value]}]})
        logged.append(run)
    both = client.move_runs([run["id"]], to=logged[0]["experiment_id"])
    assert [each.seed for each in both.runs] == [0, 0]
    frames = client.frames_by_tag([both.id], runs=[imported["id"], run["id"]])
    assert repr(frames["r"].values.tolist()) == repr(
        [["a", 0, 1, 2.0], ["a", 1, 1, math.nan], ["a (2)", 0, 1, 1.0]]
    )
    with pytest.raises(UserError, match="experiments are named 'a'"):
        client.frame("a")


def test_the_client_gives_a_frame(client, trained):
    frame = client.frame(trained["id"], tags="rollout/ep_rew_mean")
    assert list(frame) == ["name", "tag", "value", "dw_time_elapsed", "global_step", "n_simu"]
    series = client.series(trained["runs"][1]["id"], "rollout/ep_rew_mean")
    assert frame[frame.n_simu == 8].value.tolist() == series.value
    assert client.frame(trained["id"], tags="absent").empty


def test_mistakes_are_refused_before_the_file_starts(server, trained):
    assert server.api.get("/export").status_code == 422
    assert server.api.get("/export", params={"run": "absent"}).status_code == 404
    assert server.api.get(f"/experiments/{trained['id']}/export?format=xlsx").status_code == 422
