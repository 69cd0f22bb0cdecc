"""The main job, through the API of a real server and worker."""

import hashlib
import re

import gymnasium
import numpy as np
import pytest
from scipy import stats

import rldeck_engine
from tests.support import faults
from tests.support.api import TINY
from tests.support.waiting import wait_until

FAULTY = {"env_id": "FaultyCartPole-v0", "eval_freq": 0}


@pytest.fixture(scope="module")
def example(server):
    spec = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 50_000, "seeds": 3}
    return server.wait(f"/experiments/{server.post('/experiments', spec)['id']}")


def test_the_example_learns(server, example):
    curve = server.get(f"/experiments/{example['id']}/curve", tag="rollout/ep_rew_mean")
    assert curve["center"][0] < 50
    assert curve["center"][-1] > 300
    assert example["progress"] == 1
    assert example["score"]["n"] == 3
    for run in example["runs"]:
        assert (run["compute"], run["score"]["episodes"]) == ("fused", 30)
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", run["finished_at"])


def test_the_curve_is_the_seeds_mean_with_students_interval(server, example):
    seeds = [server.get(f"/runs/{run['id']}/series", tag="train/value_loss") for run in example["runs"]]
    curve = server.get(f"/experiments/{example['id']}/curve", tag="train/value_loss", runs=True)
    values = np.array([each["value"] for each in seeds])
    assert curve["step"] == seeds[0]["step"]
    assert set(curve["n"]) == {3}
    np.testing.assert_allclose(
        [curve["low"], curve["high"]], stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert [line["value"] for line in curve["runs"]] == values.tolist()


def test_the_model_plays_as_well_as_it_scored(server, example, tmp_path):
    run = max(example["runs"], key=lambda run: run["score"]["mean"])
    kept = server.get(f"/runs/{run['id']}/checkpoints")["items"]
    assert sorted(each["kind"] for each in kept) == ["best", "final", *["periodic"] * 10]
    model = server.api.get(f"/runs/{run['id']}/model").content
    assert hashlib.sha256(model).hexdigest() == kept[-1]["sha256"]
    (tmp_path / "model.zip").write_bytes(model)

    policy, env = rldeck_engine.load_policy(tmp_path / "model.zip"), gymnasium.make("CartPole-v1")
    observation, steps, done = env.reset(seed=0)[0], 0, False
    while not done:
        observation, _, terminated, truncated, _ = env.step(policy.predict(observation))
        steps, done = steps + 1, terminated or truncated
    assert steps > 300


def test_only_the_files_in_use_are_kept(server, example):
    run = example["runs"][0]
    files = [
        path for path in (server.data_dir / "artifacts" / "runs" / run["id"]).rglob("*") if path.is_file()
    ]
    kept = server.get(f"/runs/{run['id']}/checkpoints")["items"]
    assert len([path for path in files if path.suffix == ".zip"]) == len(kept)
    assert len([path for path in files if path.suffix == ".safetensors"]) == 1


def test_training_on_from_a_run_starts_where_it_ended(server, example):
    agent = {"run": example["runs"][0]["id"], "reset_num_timesteps": False}
    (run,) = server.train(trained_agent=agent)["runs"]
    returns = server.get(f"/runs/{run['id']}/series", tag="rollout/ep_rew_mean")
    assert returns["step"][0] > 50_000
    assert returns["value"][0] > 150


def test_a_run_that_raises_fails_with_its_traceback_and_keeps_its_points(server):
    experiment = server.submit(**FAULTY, env_kwargs={"raise_at": 3000, "say": "hello from the pole"})
    (run,) = server.wait(f"/experiments/{experiment['id']}", "failed")["runs"]
    assert run["attempt"] == 1
    assert "The pole <b>snapped</b>" in run["error"]
    assert "faulty_envs.py" in run["traceback"]
    assert server.get(f"/runs/{run['id']}/series", tag="rollout/ep_rew_mean")["step"][-1] > 2900
    wait_until(lambda: "hello from the pole" in server.get(f"/runs/{run['id']}/log")["text"], "the log")


def test_a_run_that_always_crashes_is_given_up_with_the_cause(server):
    experiment = server.submit(**FAULTY, env_kwargs={"segfault_at": 100})
    (run,) = server.wait(f"/experiments/{experiment['id']}", "failed")["runs"]
    assert "Segmentation fault" in run["error"]
    assert "faulty_envs.py" in server.get(f"/runs/{run['id']}/log")["text"]


def test_a_live_run_shows_its_progress_and_a_cancel_ends_all_that_it_started(server):
    slow = {"delay": 0.002, "start_child": True}
    path = f"/experiments/{server.submit(**FAULTY, env_kwargs=slow, n_timesteps=10**6, seeds=3)['id']}"
    live = wait_until(lambda: (seen := server.get(path))["seconds_left"] and seen, "an estimate")
    assert 0 < live["progress"] < 1
    assert live["seconds_left"] > 2000

    started = [child for job in faults.job_processes(server) for child in job.children()]
    assert started
    assert server.api.post(f"{path}/cancel").status_code == 202
    assert {run["status"] for run in server.wait(path, "cancelled")["runs"]} == {"cancelled"}
    faults.wait_until_gone(started)


def test_an_urgent_experiment_overtakes_the_queue(server):
    blocker = server.submit(**FAULTY, env_kwargs={"delay": 0.01}, seeds=2)
    wait_until(
        lambda: all(run["attempt"] for run in server.get(f"/experiments/{blocker['id']}")["runs"]),
        "both slots",
    )
    patient, urgent = server.submit(**TINY, seeds=2), server.submit(**TINY, priority=10)
    trainings = [job for job in server.get("/jobs")["items"] if job["kind"] == "train"]
    queued = [job["experiment_id"] for job in trainings if job["status"] == "queued"]
    assert queued == [urgent["id"], patient["id"], patient["id"]]
    server.post(f"/experiments/{blocker['id']}/cancel")
    patient, urgent = (server.wait(f"/experiments/{each['id']}") for each in (patient, urgent))
    assert urgent["runs"][0]["started_at"] < patient["runs"][0]["started_at"]
