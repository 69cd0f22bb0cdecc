"""Uploaded models become runs that can be evaluated, rendered and trained on."""

import io
import json
import zipfile
from dataclasses import replace

import pytest

from rldeck_engine import Trainer
from rldeck_engine.formats.bundle import read_bundle, write_bundle
from tests.support.skipping import require_samples


def upload(server, files, project, status="finished", **fields):
    parts = [("files", (name, content)) for name, content in files.items()]
    response = server.api.post("/imports", files=parts, data={"project": project, **fields})
    assert response.status_code == 202, response.text
    return server.wait(f"/imports/{response.json()['id']}", status)


def score(server, run, episodes):
    queued = server.post(f"/runs/{run['id']}/evaluations", {"episodes": episodes})
    return server.wait(f"/evaluations/{queued['id']}")["mean"]


@pytest.mark.parametrize(
    ("sample", "floor"),
    [("zoo-ppo-cartpole", 500), ("zoo-ppo-acrobot-vecnorm", -90), ("zoo-sac-pendulum", -220)],
)
def test_rl_zoos_models_score_as_published_and_train_on(server, sample, floor):
    folder = require_samples() / "real" / sample
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    imported = upload(server, files, sample)

    [run] = imported["runs"]
    assert imported["warnings"] == []
    assert score(server, run, 30) >= floor
    spec = server.get(f"/experiments/{run['experiment_id']}")["spec"]
    further = server.train(
        project=sample,
        algo=spec["algo"],
        env_id=spec["env_id"],
        hyperparams=spec["hyperparams"] | {"learning_rate": 1e-5},
        n_timesteps=400,
        n_final_episodes=30,
        trained_agent={"run": run["id"]},
    )
    assert further["runs"][0]["score"]["mean"] >= floor - 30


@pytest.mark.parametrize("format_", ["bundle", "sb3"])
def test_a_download_comes_back_as_the_same_agent(server, pendulum, format_):
    content = server.api.get(f"/runs/{pendulum['id']}/model", params={"format": format_}).content

    [run] = upload(server, {"model.zip": content}, f"returned-{format_}")["runs"]

    queued = server.post(f"/runs/{run['id']}/evaluations", {"episodes": 3})
    assert server.wait(f"/evaluations/{queued['id']}")["mean"] == pytest.approx(pendulum["score"]["mean"])
    video = server.post(f"/runs/{run['id']}/rollouts", {"format": "gif", "steps": 5})
    url = server.wait(f"/rollouts/{video['id']}")["url"]
    assert server.api.get(server.url + url).content.startswith(b"GIF8")


def test_models_that_play_differently_do_not_share_an_experiment(server, pendulum, tmp_path):
    with Trainer({"algo": "a2c", "env_id": "CartPole-v1"}, seed=7) as trainer:
        trainer.save_model(tmp_path / "other.zip")
    content = server.api.get(f"/runs/{pendulum['id']}/model").content
    [first] = upload(server, {"model.zip": content}, "unlike")["runs"]

    report = upload(server, {"model.zip": (tmp_path / "other.zip").read_bytes()}, "unlike")

    [second] = report["runs"]
    assert server.get(f"/experiments/{second['experiment_id']}")["spec"]["env_id"] == "CartPole-v1"
    assert "an experiment of its own" in report["warnings"][0]
    move = {"runs": [second["id"]], "experiment_id": first["experiment_id"]}
    refused = server.api.post("/runs/move", json=move)
    assert (refused.status_code, "algo and env_id" in refused.json()["detail"]) == (409, True)
    assert server.post("/runs/move", {"runs": [second["id"]], "name": "moved"})["spec"]["algo"] == "a2c"


def cartpole_model(path, seed, steps=0, **hyperparams):
    with Trainer({"algo": "a2c", "env_id": "CartPole-v1", "hyperparams": hyperparams}, seed=seed) as trainer:
        trainer.save_model(path)
    write_bundle(path, replace(read_bundle(path), step=steps))
    return path.read_bytes()


@pytest.mark.parametrize(("new_step", "n_runs", "old_kind"), [(100, 2, "final"), (200, 1, "periodic")])
def test_a_changed_model_leaves_the_old_one_with_its_results(server, tmp_path, new_step, n_runs, old_kind):
    logs, project = {"run/monitor.csv": "r,l,t\n1,1,1\n"}, f"changed-{new_step}"
    old, new = (cartpole_model(tmp_path / "m.zip", *each) for each in ((1, 100), (2, new_step)))
    [run] = upload(server, logs | {"run/model.zip": old}, project)["runs"]
    kept = server.api.get(f"/runs/{run['id']}/model").content
    evaluation = server.post(f"/runs/{run['id']}/evaluations", {"episodes": 1})
    video = server.post(f"/runs/{run['id']}/rollouts", {"format": "gif", "steps": 2})

    runs = upload(server, logs | {"run/model.zip": new}, project)["runs"]

    assert server.api.get(f"/runs/{run['id']}/model", params={"checkpoint": 100}).content == kept
    final = server.api.get(f"/runs/{runs[-1]['id']}/model")
    assert (len(runs), final.status_code, final.content == kept) == (n_runs, 200, False)
    for result in (f"/evaluations/{evaluation['id']}", f"/rollouts/{video['id']}"):
        assert server.wait(result).items() >= {"checkpoint": old_kind, "checkpoint_step": 100}.items()
    for model in (old, new):
        again = upload(server, logs | {"run/model.zip": model}, project)
        assert {each["change"] for each in again["runs"]} == {"unchanged"}


def test_a_model_that_comes_again_with_its_statistics_is_read_with_them(server):
    folder = require_samples() / "real/zoo-ppo-acrobot-vecnorm/ppo/Acrobot-v1_1"
    files = {"model.zip": (folder / "Acrobot-v1.zip").read_bytes()}
    assert "vecnormalize.pkl" in upload(server, files, "statistics", "failed", env_id="Acrobot-v1")["error"]
    files["vecnormalize.pkl"] = (folder / "Acrobot-v1/vecnormalize.pkl").read_bytes()
    [run], [again] = (upload(server, files, "statistics", env_id="Acrobot-v1")["runs"] for _ in range(2))
    assert server.get(f"/experiments/{run['experiment_id']}")["spec"]["hyperparams"]["normalize"]
    assert (again["id"], again["change"]) == (run["id"], "unchanged")


def test_the_settings_in_their_models_tell_folders_apart(server, tmp_path):
    files = {}
    for seed, gamma in enumerate((0.9, 0.8, 0.9), 1):
        files[f"A2C_{seed}/monitor.csv"] = f"r,l,t\n{seed},1,1\n"
        files[f"A2C_{seed}/model.zip"] = cartpole_model(tmp_path / "m.zip", seed, gamma=gamma)
    names = [run["experiment_name"] for run in upload(server, files, "gammas")["runs"]]
    assert names == ["A2C gamma=0.9", "A2C gamma=0.8", "A2C gamma=0.9"]

    mapping = json.dumps({"pooled": ["A2C_1", "A2C_2", "A2C_3"]})
    pooled = upload(server, files, "pooled gammas", mapping=mapping)["runs"][0]["experiment_id"]
    parts = server.post(f"/experiments/{pooled}/split")["items"]
    assert [(each["name"], each["spec"]["hyperparams"]["gamma"]) for each in parts] == [
        ("pooled gamma=0.9", 0.9),
        ("pooled gamma=0.8", 0.8),
    ]


def rezipped(content, name, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return file.getvalue()


def newer(manifest):
    return json.dumps(json.loads(manifest) | {"format_version": 99})


@pytest.mark.parametrize(
    ("spoil", "fields", "message"),
    [
        (lambda zipped: zipped[: len(zipped) // 2], {}, "cut short"),
        (
            lambda zipped: rezipped(zipped, "weights.safetensors", lambda data: data[:-1] + b"?"),
            {},
            "altered",
        ),
        (lambda zipped: rezipped(zipped, "manifest.json", newer), {}, "Upgrade rldeck"),
        (
            lambda zipped: zipped,
            {"env_id": "MountainCarContinuous-v0"},
            "does not fit MountainCarContinuous-v0",
        ),
    ],
    ids=["cut", "altered", "newer", "other-spaces"],
)
def test_an_unusable_bundle_fails_its_import_with_the_cause(server, pendulum, spoil, fields, message):
    content = server.api.get(f"/runs/{pendulum['id']}/model").content
    assert message in upload(server, {"model.zip": spoil(content)}, "spoilt", "failed", **fields)["error"]
