"""Studies on a real server."""

import csv
import io
from statistics import fmean

import pytest

from tests.support.studies import start_study, study_request

PROJECT = "studies"


@pytest.fixture(scope="module")
def study(server):
    spec = {"project": PROJECT, "seeds": 2, "labels": ["tuned-here"], "n_timesteps": 500}
    space = {"gamma": {"low": 0, "high": 1}, "batch_size": {"low": 16, "high": 64}}
    return server.wait(start_study(server, spec, space=space, n_finalists=1, n_confirmation_seeds=2))


def test_a_study_searches_then_confirms_on_new_seeds(server, study):
    assert [trial["state"] for trial in study["trials"]] == ["complete"] * 3
    assert {name: each["type"] for name, each in study["space"].items()} == {
        "gamma": "float",
        "batch_size": "int",
    }
    trial = study["leader"]
    experiment = server.get(f"/experiments/{trial['experiment_id']}")
    assert experiment["spec"]["hyperparams"].items() >= trial["params"].items()
    curves = [server.get(f"/runs/{run['id']}/series", tag="eval/mean_reward") for run in experiment["runs"]]
    assert [curve["step"] for curve in curves] == [[250, 500]] * 2
    assert trial["value"] == trial["curve"][-1] == fmean(curve["value"][-1] for curve in curves)

    assert {each["number"] for each in study["confirmations"]} == {trial["number"], None}
    again = server.get(f"/experiments/{study['best']['experiment_id']}")
    assert [(run["seed"], run["step"]) for run in again["runs"]] == [(1000, 500), (1001, 500)]
    assert study["best"]["value"] == pytest.approx(again["score"]["mean"])


def test_trials_stay_off_the_lists_and_keep_no_files(server, study):
    assert server.get("/experiments", label="tuned-here")["total"] == 0
    assert PROJECT not in [each["name"] for each in server.get("/projects")["items"]]
    assert "tuned-here" not in server.get("/facets")["labels"]
    assert [each["id"] for each in server.get("/studies", project=PROJECT)["items"]] == [study["id"]]
    experiment = server.get(f"/experiments/{study['trials'][0]['experiment_id']}")
    run = experiment["runs"][0]
    assert experiment["priority"] < 0
    assert run["score"] is None
    assert server.get(f"/runs/{run['id']}/checkpoints")["items"] == []
    assert [path for path in server.data_dir.glob(f"**/{run['id']}/**/*") if path.is_file()] == []


def test_a_trial_becomes_an_experiment_and_a_preset(server, study):
    path = f"/studies/{study['id']}/trials/best"
    made = server.post(f"{path}/experiment", {"seeds": [7], "project": "adopted"})
    server.api.delete(f"/experiments/{made['id']}")
    tried = server.get(f"/experiments/{study['leader']['experiment_id']}")["spec"]
    assert (made["spec"]["hyperparams"], made["priority"]) == (tried["hyperparams"], 0)
    assert made["spec"]["n_final_episodes"] > 0

    server.post(f"{path}/preset", {"name": "My-Best"})
    assert "my-best" in [each["name"] for each in server.get("/presets")["items"]]
    submission = {"algo": "PPO", "env_id": "CartPole-v1", "preset": "my-best"}
    spec = server.post("/experiments/validate", submission | {"hyperparams": {"n_epochs": 7}})["spec"]
    assert (spec["hyperparams"], spec["n_timesteps"]) == (tried["hyperparams"] | {"n_epochs": 7}, 500)
    on_taxi = server.post("/experiments/validate", submission | {"env_id": "Taxi-v4"})["spec"]
    assert on_taxi["hyperparams"]["action_masking"] is True  # which CartPole's study had off
    assert "n_steps: 128" in server.post("/specs/to-zoo", submission)["yaml"]
    for name, status in (("my-best", 409), ("tuned", 409), ("a/b", 422)):
        assert server.api.post(f"{path}/preset", json={"name": name}).status_code == status
    assert server.api.delete("/presets/ppo/my-best").status_code == 204
    assert server.api.post("/experiments/validate", json=submission).status_code == 422


def test_a_diverged_trial_fails_alone_and_the_csv_says_so(server):
    space = {"learning_rate": [1e-3, 1e38], "policy_kwargs.net_arch": [[8, 8]], "ent_coef": ["+0.0"]}
    path = start_study(server, {"hyperparams": {"n_steps": 128}}, sampler="grid", space=space)
    study = server.wait(path)
    states = {trial["params"]["learning_rate"]: trial["state"] for trial in study["trials"]}
    assert states == {1e-3: "complete", 1e38: "failed"}
    rows = {
        row["state"]: row for row in csv.DictReader(io.StringIO(server.api.get(f"{path}/trials.csv").text))
    }
    assert "diverged" in rows["failed"]["error"]
    assert float(rows["complete"]["value"]) == study["best"]["value"]
    assert (rows["complete"]["policy_kwargs.net_arch"], rows["complete"]["ent_coef"]) == ("[8, 8]", "'+0.0")
    assert server.api.post(f"{path}/extend", json={"n_trials": 1}).status_code == 409
    assert server.api.delete(path).status_code == 204
    assert server.api.get(f"/experiments/{study['trials'][0]['experiment_id']}").status_code == 404


def test_a_pruned_trial_stops_early(server):
    # With this seed the grid begins with the rate that learns.
    space = {"learning_rate": [1e-12, 3e-3]}
    spec = {"n_timesteps": 4096, "n_eval_episodes": 5, "hyperparams": {"n_steps": 256}}
    path = start_study(server, spec, sampler="grid", seed=1, space=space, pruner="halving", n_jobs=1)
    good, bad = server.wait(path)["trials"]
    assert (good["params"], good["state"], bad["state"]) == ({"learning_rate": 3e-3}, "complete", "pruned")
    (run,) = server.get(f"/experiments/{bad['experiment_id']}")["runs"]
    assert (run["step"], bad["curve"]) == (2048, [bad["value"]])


def test_only_a_spec_and_a_count_are_required(server):
    answer = server.api.post(
        "/studies/validate", content="spec: {algo: ppo, env_id: CartPole-v1}\nn_trials: 1e2"
    )
    assert answer.json()["space"]["n_steps"]["scale"] == "powers_of_two"


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"n_trials": 2001}, "n_trials", "2,000"),
        ({"sampler": "tpa"}, "sampler", "'tpe'"),
        ({"spec": {"env_id": "CartPol-v1"}}, "spec.env_id", "CartPole-v1"),
        ({"spec": {"n_timesteps": None, "n_episodes": 9}}, "spec.n_episodes", "n_timesteps"),
        ({"space": {}}, "space", "built-in"),
        ({"space": {"gama": [0.9]}}, "space.gama", "'gamma'"),
        ({"space": {"gamma": 0.9}}, "space.gamma", "list of choices"),
        ({"space": {"gamma": []}}, "space.gamma.choices", "at least 1"),
        ({"space": {"gamma": {"low": 0.9, "high": 1.5}}}, "space.gamma", "at most 1"),
        ({"space": {"gamma": {"low": 0.9, "high": 0.5}}}, "space.gamma", "less than high"),
        ({"space": {"gamma": {"low": 0, "high": 1, "log": True}}}, "space.gamma", "greater than 0"),
        ({"space": {"gamma": {"low": 0, "high": 1, "step": 0.3}}}, "space.gamma", "number of steps"),
        ({"space": {"n_steps": {"low": 8, "high": 99, "type": "float"}}}, "space.n_steps", "whole number"),
        ({"space": {"n_timesteps": [10, 20]}}, "space.n_timesteps", "budget"),
        ({"space": {"normalize": [True], "normalize.clip_obs": [5]}}, "space.normalize.clip_obs", "overlaps"),
        (
            {"spec": {"algo": "dqn", "hyperparams": {}}, "space": {"subsample_steps": [2]}},
            "space.subsample_steps",
            "train_freq",
        ),
        ({"space": {"top_frac_size": [0.5]}}, "space.top_frac_size", "Unknown"),
        ({"sampler": "grid"}, "space.learning_rate", "a step"),
        ({"sampler": "grid", "space": {"n_steps": {"low": 2, "high": 5000}}}, "space", "the limit is"),
    ],
)
def test_a_bad_request_is_refused_with_its_field(server, fields, field, words):
    answer = server.api.post("/studies", json=study_request(**fields))
    assert answer.status_code == 422
    assert any(each["field"] == field and words in each["message"] for each in answer.json()["errors"])
