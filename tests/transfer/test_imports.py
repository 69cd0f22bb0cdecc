import json

import numpy as np
import pytest

from rldeck.logs.paths import local_files
from tests.logs.files import (
    EVENTS,
    LATER_EVENTS,
    assert_series_as_expected,
    expected_of,
    ramp,
    record,
    sample,
    sample_cases,
    saved,
    session_start,
)
from tests.support.waiting import wait_until

RUN, RESUMED = f"run/{EVENTS}", f"run/{LATER_EVENTS}"
MONITOR = '#{"t_start": 100}\nr,l,t\n'


def contents(root):
    return {path: file.read_bytes() for path, file in local_files(root)}


def changes(report):
    return [(run["change"], run["points_added"]) for run in report["runs"]]


@pytest.mark.parametrize("case", sample_cases())
def test_sample_gives_its_expected_result(project, server, case):
    runs = {run["source"]: run for run in project.upload(contents(case))["runs"]}
    for source, tags in expected_of(case).get("runs", {}).items():
        stored = {item["tag"] for item in server.get(f"/runs/{runs[source]['id']}/tags")["items"]}
        assert stored >= tags.keys()
        for tag, facts in tags.items():
            assert_series_as_expected(*zip(*project.points(runs[source], tag), strict=True), facts)
    for path, facts in expected_of(case).get("monitors", {}).items():
        points = project.points(runs[path.rpartition("/")[0] or "."], "episode/return")
        assert [value for _, value in points] == facts["rewards"]


def test_a_zoo_folder_brings_its_model_once(project, server):
    files = contents(sample("real/zoo-ppo-cartpole"))
    (run,) = project.upload(files)["runs"]
    assert changes(project.upload(files)) == [("unchanged", 0)]
    (experiment,) = project.experiments()
    assert (experiment["name"], experiment["spec"]["env_id"]) == ("ppo/CartPole-v1", "CartPole-v1")
    assert [each["kind"] for each in server.get(f"/runs/{run['id']}/checkpoints")["items"]] == ["final"]


def test_a_model_that_names_no_environment_needs_the_field(project):
    model = {"model.zip": sample("real/zoo-ppo-cartpole/ppo/CartPole-v1_1/CartPole-v1.zip").read_bytes()}
    assert "env_id" in project.upload(model, "failed")["error"]
    assert project.experiments() == []
    assert project.upload(model, env_id="CartPole-v1")["runs"][0]["model"]


def test_logs_become_ordinary_experiments(project, server):
    files = {f"ppo/{seed}/{EVENTS}": ramp([1, 2], "charts/episodic_return", seed) for seed in (0, 4)}
    report = project.upload(files | {"ppo/0/params.json": '{"lr": 0.1, "env": "Hop-v0"}', "notes.md": "hi"})
    assert (report["skipped"], report["warnings"], report["names"]) == (
        {"other files": 1},
        [],
        ["ppo", "notes.md"],
    )
    (experiment,) = project.experiments()
    expected = {
        "status": "finished",
        "source": "imported",
        "env_id": "Hop-v0",
        "return_tag": "charts/episodic_return",
    }
    assert experiment.items() >= expected.items()
    first = experiment["runs"][0]
    assert (first["step"], first["source"], first["config"]["lr"]) == (2, "ppo/0", 0.1)
    assert (first["started_at"], first["finished_at"]) == (
        "2023-11-14T22:13:21.000000Z",
        "2023-11-14T22:13:22.000000Z",
    )
    curve = server.get(f"/experiments/{experiment['id']}/curve", tag="charts/episodic_return")
    assert curve["center"] == [3, 4]
    assert report["id"] in [each["id"] for each in server.get("/imports", limit=200)["items"]]


def test_a_file_that_has_grown_adds_only_its_new_points(project):
    whole = ramp(range(1, 1001))
    assert changes(project.upload({RUN: whole[: len(ramp(range(1, 301))) + 20]})) == [("created", 300)]
    assert changes(project.upload({RUN: whole})) == [("updated", 700)]
    assert changes(project.upload({RUN: whole})) == [("unchanged", 0)]
    older = project.upload({RUN: ramp(range(1, 10))})
    assert changes(older) == [("unchanged", 0)]
    assert project.steps(older["runs"][0]) == list(range(1, 1001))
    assert project.seeds() == [("run", [0])]


def test_an_experiment_of_many_seeds_is_scored_by_all_of_them(project):
    project.upload({f"run/seed_{seed}/{EVENTS}": ramp([1], "reward", seed) for seed in range(61)})
    (experiment,) = project.experiments()
    assert (experiment["status"], experiment["score"]["mean"]) == ("finished", 31)
    assert project.seeds() == [("run", list(range(61)))]


def test_another_file_under_the_same_name_is_another_run(project):
    (first,) = project.upload({RUN: ramp([1, 2])})["runs"]
    assert changes(project.upload({RUN: ramp([1, 2, 3], shift=5)})) == [("created", 3)]
    assert project.upload({RUN: ramp([1, 2])})["runs"][0]["id"] == first["id"]
    assert changes(project.upload({RUN: ramp([1, 2])}, project=f"{project.name}-b")) == [("created", 2)]
    assert project.seeds() == [("run", [0]), ("run", [0])]


@pytest.mark.parametrize("with_first_file", [True, False])
def test_a_resumed_training_that_arrives_later_replaces_the_overlap(project, with_first_file):
    first = {RUN: ramp([1, 2, 3, 4]) + ramp([4], "loss")}
    project.upload(first)
    again = first if with_first_file else {}
    report = project.upload(again | {RESUMED: ramp([3], shift=100)})
    assert any("replaced 2 points" in warning for warning in report["warnings"])
    assert changes(project.upload(again | {RESUMED: ramp([3, 4], shift=100)})) == [("updated", 1)]
    assert changes(project.upload(first)) == [("unchanged", 0)]
    assert project.points(report["runs"][0]) == [(1, 1), (2, 2), (3, 103), (4, 104)]
    assert project.steps(report["runs"][0], "loss") == [4]


def test_the_score_follows_points_that_were_replaced_one_for_one(project):
    project.upload({RUN: ramp([1, 2, 3], "reward")})
    project.upload({RESUMED: ramp([3], "reward", shift=100)})
    assert project.experiments()[0]["score"]["mean"] == 103


def test_a_session_start_that_arrives_later_removes_points(project):
    before = ramp([1, 2, 3]) + ramp([3], "loss")
    project.upload({RUN: before})
    (run,) = project.upload({RUN: before + record(session_start(2))})["runs"]
    assert (project.steps(run), project.steps(run, "loss")) == ([1], [])


def test_a_training_that_starts_again_later_is_one_more_run(project):
    project.upload({RUN: ramp([1, 2])})
    report = project.upload({RUN: ramp([1, 2]), RESUMED: ramp([1, 2, 3])})
    assert changes(report) == [("unchanged", 0), ("created", 3)]
    assert project.seeds() == [("run", [0, 1])]


def test_files_that_sb3_rewrites_or_merges_grow_too(project):
    monitors = {"0.monitor.csv": MONITOR + "1,1,1\n3,1,3\n", "1.monitor.csv": MONITOR}
    project.upload(monitors)
    monitors["1.monitor.csv"] += "2,1,2\n"
    (run,) = project.upload(monitors)["runs"]
    assert project.points(run, "episode/return") == [(1, 1), (2, 2), (3, 3)]
    alone = project.upload({"1.monitor.csv": monitors["1.monitor.csv"] + "4,1,4\n"})
    assert (changes(alone), "Upload them all" in alone["warnings"][0]) == ([("unchanged", 0)], True)
    project.upload({"a/progress.csv": "step,r\n1,1\n"})
    assert changes(project.upload({"a/progress.csv": "step,r,loss\n1,1,\n2,2,9\n"})) == [("updated", 2)]


def test_a_new_training_in_the_same_folder_leaves_the_earlier_run_alone(project):
    stale = {"progress.csv": "step,r\n1,1\n"}
    (first,) = project.upload(stale | {"monitor.csv": MONITOR + "1,1,1\n2,1,2\n"})["runs"]
    assert project.upload(stale | {"monitor.csv": MONITOR + "7,1,1\n"})["runs"][0]["change"] == "created"
    assert project.points(first, "episode/return") == [(1, 1), (2, 2)]


def test_a_file_left_by_the_earlier_training_does_not_make_the_new_one_replace_it(project):
    stale = {"evaluations.npz": saved(np.savez, timesteps=[1], results=[[1.0]])}
    (first,) = project.upload(stale | {"progress.csv": "step,r\n1,1\n"})["runs"]
    assert changes(project.upload(stale | {"progress.csv": "step,r,loss\n1,1,\n2,2,9\n"})) == [("updated", 2)]
    assert (
        project.upload(stale | {"progress.csv": "step,r,loss\n1,7,\n2,8,9\n3,9,9\n"})["runs"][0]["change"]
        == "created"
    )
    assert project.points(first) == [(1, 1), (2, 2)]


def test_imports_at_the_same_time_duplicate_nothing(project, server):
    files = {f"ppo/{seed}/{EVENTS}": ramp(range(200)) for seed in range(8)}
    started = [project.send(files).json()["id"] for _ in range(3)]
    reports = [server.wait(f"/imports/{each}") for each in started]
    assert sum(run["points_added"] for report in reports for run in report["runs"]) == 1600
    assert project.seeds() == [("ppo", list(range(8)))]


def test_a_later_seed_joins_its_experiment_under_its_new_name(project, server):
    (run,) = project.upload({f"tb/PPO_1/{EVENTS}": ramp([1])})["runs"]
    server.api.patch(f"/experiments/{run['experiment_id']}", json={"name": "renamed", "return_tag": "r"})
    project.upload({f"PPO_2/{EVENTS}": ramp([1], "reward")}, name="tb")
    assert project.seeds() == [("renamed", [1, 2])]
    assert project.experiments()[0]["return_tag"] == "r"
    server.api.delete(f"/experiments/{run['experiment_id']}")
    assert changes(project.upload({f"tb/PPO_1/{EVENTS}": ramp([1])})) == [("created", 1)]


def test_a_mapping_names_experiments_and_numbers_seeds(project):
    files = {RUN: ramp([1]), RESUMED: ramp([2])}
    report = project.upload(files, mapping=json.dumps({"mine": [RESUMED, RUN]}))
    assert {run["seed"]: project.steps(run) for run in report["runs"]} == {0: [2], 1: [1]}
    assert project.seeds() == [("mine", [0, 1])]


def test_runs_can_be_regrouped(project, server, client):
    files = {f"{name}/{EVENTS}": ramp([1], "reward") for name in "abc"}
    a, b, c = (run["id"] for run in project.upload(files)["runs"])
    both = client.move_runs([a, b], name="both")
    assert project.seeds() == [("both", [0, 1]), ("c", [0])]
    assert (both.return_tag, both.status) == ("reward", "finished")
    assert [run.id for run in client.move_runs([c, a], to=both.id).runs] == [a, b, c]
    assert {run["experiment_id"] for run in project.upload(files)["runs"]} == {both.id}
    trained = server.submit(project=project.name)
    server.post(f"/experiments/{trained['id']}/cancel")
    assert (
        server.api.post("/runs/move", json={"runs": [a], "experiment_id": trained["id"]}).status_code == 409
    )
    assert server.api.post("/runs/move", json={"runs": [a]}).status_code == 422


def test_a_report_leads_to_where_its_runs_are_now(project, server, client):
    report = project.upload({f"{name}/{EVENTS}": ramp([1], "reward") for name in "abc"})
    a, b, c = report["runs"]
    both = client.move_runs([a["id"], b["id"]], name="both")
    server.api.delete(f"/experiments/{c['experiment_id']}").raise_for_status()
    *moved, gone = server.get(f"/imports/{report['id']}")["runs"]
    places = [(run["experiment_id"], run["experiment_name"], run["seed"], run["deleted"]) for run in moved]
    assert places == [(both.id, "both", 0, False), (both.id, "both", 1, False)]
    assert gone == c | {"deleted": True}


def test_an_upload_with_nothing_usable_fails_and_leaves_nothing(project, server):
    report = project.upload({"../../notes.txt": "hello", "empty.csv": ""}, "failed")
    assert all(
        word in report["error"] for word in ("notes.txt", "empty.csv: skipped: it is empty", "Looked for")
    )
    assert project.experiments() == []
    assert not list(server.data_dir.rglob("notes.txt"))


def test_an_import_that_is_stopped_midway_leaves_nothing(project, server):
    records = ramp([1])
    started = project.send({f"ppo/{seed}/{EVENTS}": records for seed in range(900)}).json()
    wait_until(project.experiments, "the first run")
    server.post(f"/imports/{started['id']}/cancel")
    server.wait(f"/imports/{started['id']}", "cancelled")
    wait_until(lambda: not project.experiments(), "the runs' removal")


def test_more_files_than_a_form_usually_takes(project):
    files = {f"frames/{number}.png": "" for number in range(1100)}
    report = project.upload(files | {'é "x"/monitor.csv': "r,l,t\n1,1,1\n"})
    assert ([run["source"] for run in report["runs"]], report["skipped"]) == (
        ['é "x"'],
        {"other files": 1100},
    )


def test_an_upload_sent_twice_with_one_key_is_one_import(project):
    first, second = (project.send({RUN: ramp([1])}, {"Idempotency-Key": project.name}) for _ in range(2))
    assert first.json()["id"] == second.json()["id"]


@pytest.mark.parametrize(
    ("request_options", "field"),
    [
        ({"json": {}}, "files"),
        ({"files": {"project": (None, "a")}}, "files"),
        ({"content": b"--b\r\nContent-Disposition: form-data; name=files; filename=a\r\n\r\ncut"}, "files"),
        ({"content": b"nonsense"}, "files"),
        ({"files": {"files": ("a", "")}, "data": {"mapping": "{"}}, "mapping"),
        ({"files": {"files": ("a", "")}, "data": {"mapping": '{"a": "b"}'}}, "mapping.a"),
        ({"files": {"files": ("a", "")}, "data": {"projct": "a"}}, "projct"),
    ],
)
def test_a_bad_request_names_its_field(server, request_options, field):
    headers = {"Content-Type": "multipart/form-data; boundary=b"} if "content" in request_options else {}
    response = server.api.post("/imports", headers=headers, **request_options)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)


def test_downloads_that_come_one_by_one_make_one_run_if_they_are_of_one_time(project):
    def upload(tag, start):
        content = f"Wall time,Step,Value\n{start},1,5\n{start + 60},2,6\n"
        return project.upload({f"run-PPO_1-tag-{tag}.csv": content})["runs"][0]

    first = upload("train_loss", 1700000000)
    assert upload("rollout_ep_rew_mean", 1700000001)["id"] == first["id"]
    assert project.points(first, "rollout/ep_rew_mean") == [(1, 5), (2, 6)]
    assert project.experiments()[0]["return_tag"] == "rollout/ep_rew_mean"
    assert upload("eval_mean_reward", 1800000000)["experiment_id"] != first["experiment_id"]
