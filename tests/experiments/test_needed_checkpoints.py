"""What waits for a checkpoint gets it, and undoing a deletion lets everything carry on."""

from contextlib import closing

import pytest

from rldeck.features.experiments import trash
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from tests.support.holding import DQN, ENDLESS, HEIR, SMALL, nothing_starting, stop_after
from tests.support.waiting import wait_until

VIDEO = {"format": "gif", "steps": 2, "width": 120}


def steps_kept(server, run):
    return [each["step"] for each in server.get(f"{run}/checkpoints")["items"] if each["kind"] == "periodic"]


def test_pruning_leaves_what_a_training_an_evaluation_a_video_or_a_conversion_waits_for(server):
    source = server.train(**DQN | {"save_freq": 100}, n_timesteps=600, hyperparams=SMALL)["runs"][0]["id"]
    run = f"/runs/{source}"
    with nothing_starting(server):
        heir = f"/experiments/{server.submit(**HEIR, trained_agent={'run': source, 'checkpoint': 100})['id']}"
        evaluation = server.post(f"{run}/evaluations", {"checkpoint": 200, "episodes": 1})
        video = server.post(f"{run}/rollouts", VIDEO | {"checkpoint": 300})
        converted = {"checkpoint": 400, "format": "sb3"}
        assert server.api.get(f"{run}/model", params=converted | {"wait": 0}).status_code == 503
        server.post("/storage/prune", {"older_than_days": 0})
        assert steps_kept(server, run) == [100, 200, 300, 400]
    for path in (heir, f"/evaluations/{evaluation['id']}", f"/rollouts/{video['id']}"):
        server.wait(path)
    assert server.api.get(f"{run}/model", params=converted).is_success
    server.post("/storage/prune", {"older_than_days": 0})
    assert steps_kept(server, run) == [100]  # for seeds that are added later


def test_a_best_checkpoint_that_is_replaced_is_still_evaluated(server):
    # Its first best is of an untrained policy.
    fields = {
        "env_id": "FaultyCartPole-v0",
        "env_kwargs": {"delay": 0.0005},
        "hyperparams": {"n_steps": 1024},
    }
    run_id = server.submit(**fields, n_timesteps=10**7, eval_freq=500, save_freq=0)["runs"][0]["id"]
    run = f"/runs/{run_id}"

    def best():
        return next((each["step"] for each in server.get(f"{run}/checkpoints")["items"]), None)

    wait_until(best, "a best checkpoint")
    with nothing_starting(server):
        evaluation = server.post(f"{run}/evaluations", {"checkpoint": "best", "episodes": 1})
        wait_until(lambda: best() > evaluation["checkpoint_step"], "a better one")
        stop_after(server, run_id, 0)
    assert server.wait(f"/evaluations/{evaluation['id']}")["checkpoint_step"] == evaluation["checkpoint_step"]


@pytest.mark.parametrize("stopped_first", [True, False])
def test_undoing_a_deletion_leaves_each_run_as_it_was(server, stopped_first):
    experiment = server.submit(**ENDLESS, seeds=3)
    path, (running, paused, cancelled) = f"/experiments/{experiment['id']}", experiment["runs"]
    server.post(f"/runs/{cancelled['id']}/cancel")
    stop_after(server, paused["id"], 0)
    wait_until(lambda: server.get(f"/runs/{running['id']}")["step"], "the first seed")

    server.api.delete(path).raise_for_status()
    if stopped_first:
        wait_until(
            lambda: experiment["id"] not in {job["experiment_id"] for job in server.get("/jobs")["items"]},
            "the stop",
        )
    step = server.post(f"{path}/restore")["runs"][0]["step"]
    wait_until(
        lambda: (run := server.get(path)["runs"][0])["step"] > step + 1000 or run["finished_at"], "more steps"
    )
    assert [run["status"] for run in server.get(path)["runs"]] == ["running", "paused", "cancelled"]
    server.post(f"{path}/cancel")
    server.wait(path, "cancelled")


def test_undoing_a_deletion_brings_back_its_evaluations_and_videos(server):
    experiment = server.train(**DQN | {"save_freq": 100}, n_timesteps=200, hyperparams=SMALL)
    path, run = f"/experiments/{experiment['id']}", f"/runs/{experiment['runs'][0]['id']}"
    with nothing_starting(server):
        wanted, unwanted = (
            server.post(f"{run}/evaluations", {"checkpoint": 100, "episodes": 1}) for _ in "ab"
        )
        video = server.post(f"{run}/rollouts", VIDEO)
        server.post(f"/evaluations/{unwanted['id']}/cancel")
        server.api.delete(path).raise_for_status()
        server.post("/storage/prune", {"older_than_days": 0})
        server.post(f"{path}/restore")
    assert len(server.wait(f"/evaluations/{wanted['id']}")["returns"]) == 1
    assert server.wait(f"/rollouts/{video['id']}")["steps"] == 2
    assert server.get(f"/evaluations/{unwanted['id']}")["status"] == "cancelled"


def test_emptying_the_trash_during_a_training_leaves_no_file(server):
    experiment = server.submit(**ENDLESS)
    run_id = experiment["runs"][0]["id"]
    wait_until(lambda: server.get(f"/runs/{run_id}")["step"], "the training")
    (job,) = (each for each in server.get("/jobs")["items"] if each["run_id"] == run_id)
    (scratch,) = server.data_dir.glob(f"scratch/*/{job['id']}-*")
    # With no stay in the trash, during which the worker might stop it.
    with closing(Database(Settings(data_dir=server.data_dir).database)) as database:
        trash.remove(database, Artifacts(str(server.data_dir / "artifacts")), experiment["id"])
    wait_until(lambda: not scratch.exists(), "its process to end")
    assert not (server.data_dir / "artifacts" / "runs" / run_id).exists()


def test_a_scripts_run_takes_points_again_once_its_deletion_is_undone(server):
    run = server.post("/runs", {"experiment": "deleted by mistake"})
    path, metrics = f"/experiments/{run['experiment_id']}", f"/runs/{run['id']}/metrics"
    points = {"series": [{"tag": "reward", "step": [1], "value": [2.0]}]}
    server.api.delete(path).raise_for_status()
    assert server.api.post(metrics, json=points).status_code == 404
    assert server.post(f"{path}/restore")["status"] == "running"
    server.post(metrics, points)
    assert server.post(f"/runs/{run['id']}/finish")["status"] == "finished"
