"""Submitting, finding, changing and deleting experiments."""

import json
import secrets

import pytest

from tests.support.api import QUICK_SPEC, TINY


@pytest.fixture
def project():
    return f"project-{secrets.token_hex(4)}"


def names(server, project, **filters):
    return [item["name"] for item in server.get("/experiments", project=project, **filters)["items"]]


@pytest.mark.parametrize(
    ("change", "field", "said"),
    [
        ({"algo": "pppo"}, "algo", "'ppo'"),
        ({"env_id": "Cartpole-v1"}, "env_id", "CartPole-v1"),
        ({"n_timestep": 5}, "n_timestep", "n_timesteps"),
        ({"hyperparams": {"gama": 0.9}}, "hyperparams.gama", "'gamma'"),
        ({"hyperparams": {"gamma": float("nan")}}, "hyperparams.gamma", "NaN"),
        ({"seeds": "many"}, "seeds", "whole number"),
        ({"seeds": 10**6}, "seeds", "1,000"),
        ({"algo": "sac"}, "algo", "CartPole-v1"),
        ({"env_id": "os:Anything-v0"}, "env_id", "import"),
        (
            {"env_id": "HalfCheetah-v5", "env_kwargs": {"xml_file": "model.xml"}},
            "env_kwargs.xml_file",
            "path",
        ),
        ({"algo": "dqn", "hyperparams": {"buffer_size": 10**12}}, "hyperparams.buffer_size", "memory"),
        ({"trained_agent": {"run": "nothing"}}, "trained_agent.run", "no run"),
    ],
)
def test_a_bad_spec_names_its_field_and_queues_nothing(server, project, change, field, said):
    answer = server.api.post("/experiments", content=json.dumps(QUICK_SPEC | {"project": project} | change))
    assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")
    assert said in {error["field"]: error["message"] for error in answer.json()["errors"]}[field]
    assert names(server, project) == []


def test_yaml_and_json_resolve_alike_and_validating_creates_nothing(server, project):
    text = f"\ufeffalgo: PPO\r\nenv_id: CartPole-v1\r\nn_timesteps: 1e4\r\nproject: {project}\r\n"
    from_yaml = server.api.post("/experiments/validate", content=text.encode()).json()
    assert from_yaml == server.post(
        "/experiments/validate", {"algo": "ppo", "env_id": "CartPole-v1", "n_timesteps": 10_000}
    )
    assert from_yaml["spec"]["hyperparams"]["n_envs"] == 8
    assert names(server, project) == []


def test_a_request_sent_twice_with_one_key_creates_once(server, project):
    spec, key = QUICK_SPEC | TINY | {"project": project}, {"Idempotency-Key": project}
    first, second = (server.api.post("/experiments", json=spec, headers=key) for _ in range(2))
    assert (second.status_code, second.json()) == (201, first.json())
    assert server.api.post("/experiments", json=spec | {"seeds": 2}, headers=key).status_code == 422
    assert len(names(server, project)) == 1


def test_the_list_searches_filters_sorts_and_pages(server, project):
    for name, labels, algo in [
        ("Ärger 100%", ["a"], "ppo"),
        ("beta", ["a", 'b"'], "a2c"),
        ("Gamma", ["A", "ab"], "ppo"),
    ]:
        server.submit(**TINY, project=project, name=name, labels=labels, algo=algo)
    assert names(server, project) == ["Gamma", "beta", "Ärger 100%"]
    assert names(server, project, sort="name")[:2] == ["beta", "Gamma"]
    assert names(server, project, q="ärger cartpole") == names(server, project, q="%") == ["Ärger 100%"]
    assert names(server, project, label="a") == ["beta", "Ärger 100%"]
    assert names(server, project, label=["a", 'b"']) == names(server, project, algo="a2c") == ["beta"]

    page = server.get("/experiments", project=project, limit=2)
    assert page["total"] == 3
    assert names(server, project, cursor=page["next"]) == ["Ärger 100%"]
    assert {"name": project, "count": 3} in server.get("/projects")["items"]
    assert 'b"' in server.get("/facets")["labels"]


def test_all_but_the_spec_can_be_changed(server, project):
    path = f"/experiments/{server.submit(**TINY, project=project)['id']}"
    changes = {"name": "<i>new</i>", "labels": ["x"], "notes": "two\nlines", "return_tag": "eval/mean_reward"}
    server.api.patch(path, json=changes).raise_for_status()
    assert changes.items() <= server.get(path).items()
    assert server.api.patch(path, json={"algo": "dqn"}).json()["errors"][0]["field"] == "algo"


def test_runs_from_elsewhere_score_the_last_tenth_of_their_return_tag(server, project):
    for offset in (0, 2):
        run = server.post("/runs", {"experiment": "script", "project": project})
        values = [step + offset for step in range(20)]
        tags = {"episode_reward": values, "other": [7] * 19 + ["NaN"]}
        series = [{"tag": tag, "step": list(range(20)), "value": each} for tag, each in tags.items()]
        server.post(f"/runs/{run['id']}/metrics", {"series": series})
        server.post(f"/runs/{run['id']}/finish")
    path = f"/experiments/{run['experiment_id']}"
    assert {"mean": 19.5, "n": 2, "basis": "last_tenth"}.items() <= server.get(path)["score"].items()
    assert server.api.patch(path, json={"return_tag": "other"}).json()["score"]["mean"] == 7
    assert server.api.patch(path, json={"return_tag": "absent"}).json()["score"] is None


def test_training_on_inherits_how_observations_are_prepared_and_refuses_what_cannot_fit(server):
    prepared = {"n_steps": 64, "normalize": True, "frame_stack": 2}
    agent = {"run": server.train(**TINY | {"hyperparams": prepared})["runs"][0]["id"]}
    assert server.train(**TINY, algo="a2c", trained_agent=agent)["spec"]["hyperparams"]["frame_stack"] == 2
    misfit = {"algo": "dqn", "hyperparams": {"normalize": False, "frame_stack": 1}, "trained_agent": agent}
    errors = server.api.post("/experiments", json=QUICK_SPEC | misfit).json()["errors"]
    assert [error["field"] for error in errors] == [
        "algo",
        "hyperparams.frame_stack",
        "hyperparams.normalize",
    ]


def test_added_seeds_follow_the_highest(server, project):
    path = f"/experiments/{server.train(**TINY, project=project, seeds=[7, 2])['id']}"
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = server.api.post(f"{path}/seeds", content='{"count": 2}', headers=as_curl_sends_it)
    assert (answer.status_code, answer.json()["status"]) == (201, "queued")
    assert [run["seed"] for run in server.wait(path)["runs"]] == [2, 7, 8, 9]


def test_a_grid_makes_every_combination_or_none(server, project):
    base = QUICK_SPEC | TINY | {"project": project}
    refused = server.api.post(
        "/experiments/grid", json={"base": base, "grid": {"hyperparams.gamma": [0.9, 2]}}
    )
    assert "gamma=2" in refused.json()["errors"][0]["message"]
    too_many = {"base": base, "grid": {"n_timesteps": list(range(1, 16)), "eval_freq": list(range(15))}}
    assert "limit" in server.api.post("/experiments/grid", json=too_many).json()["detail"]
    assert names(server, project) == []

    grid = {"algo": ["ppo", "a2c"], "hyperparams.gamma": [0.9, 0.5]}
    made = server.post("/experiments/grid", {"base": base, "grid": grid})["items"]
    assert [(each["name"], each["spec"]["hyperparams"]["gamma"]) for each in made] == [
        (f"{algo}-CartPole-v1 gamma={gamma}", gamma) for algo in grid["algo"] for gamma in (0.9, 0.5)
    ]


def test_deleting_can_be_undone_until_the_trash_is_emptied(server, project):
    experiment = server.train(**TINY, project=project, name="doomed")
    path, run_id = f"/experiments/{experiment['id']}", experiment["runs"][0]["id"]
    files = server.data_dir / "artifacts" / "runs" / run_id

    assert server.api.delete(path).status_code == 204
    assert server.api.get(path).status_code == server.api.get(f"/runs/{run_id}").status_code == 404
    assert (names(server, project), names(server, project, trash=True)) == ([], ["doomed"])
    assert server.get("/storage")["trash_bytes"] > 10_000
    assert server.post(f"{path}/restore") == experiment
    assert server.api.get(f"/runs/{run_id}/model").is_success

    server.api.delete(path)
    assert files.exists()
    assert server.api.delete("/trash").status_code == 204
    assert not files.exists()
    assert server.api.post(f"{path}/restore").status_code == 404


def test_the_catalogues_list_what_the_worker_has(server):
    assert {"CartPole-v1", "FaultyCartPole-v0"} <= {
        each["id"] for each in server.get("/environments")["items"]
    }
    assert {"ppo", "dqn", "sac"} <= {each["name"] for each in server.get("/algorithms")["items"]}
    assert len(server.get("/presets")["items"]) > 50
    assert [(each["state"], each["slots"]) for each in server.get("/workers")["items"]] == [("ready", 2)]
