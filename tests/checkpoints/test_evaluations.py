"""Evaluations on a real server and worker."""

import io

import numpy as np
import pytest
from scipy import stats

from rldeck_engine import load_policy


def evaluate(server, run, status="finished", **body):
    response = server.api.post(f"/runs/{run['id']}/evaluations", json=body)
    assert response.status_code == 202, response.text
    return server.wait(f"/evaluations/{response.json()['id']}", status)


def policy_of(server, run, checkpoint):
    response = server.api.get(f"/runs/{run['id']}/model", params={"checkpoint": checkpoint})
    return load_policy(io.BytesIO(response.content))


def test_an_evaluation_reports_each_episode_and_the_interval(server, pendulum):
    step = server.get(f"/runs/{pendulum['id']}/checkpoints")["items"][0]["step"]

    result = evaluate(
        server, pendulum, checkpoint=step, episodes=6, deterministic=False, env_kwargs={"g": 3.0}
    )

    returns = result["returns"]
    assert (result["checkpoint_step"], result["lengths"], result["success_rate"]) == (step, [200] * 6, None)
    assert (result["mean"], result["std"]) == pytest.approx((np.mean(returns), np.std(returns)))
    assert result["ci"] == pytest.approx(stats.t.interval(0.95, 5, np.mean(returns), stats.sem(returns)))
    policy = policy_of(server, pendulum, step)
    assert policy.evaluate(6, result["seed"], False, {"g": 3.0}).returns == returns
    assert policy.evaluate(6, result["seed"], False).returns != returns
    assert policy.evaluate(6, result["seed"], True, {"g": 3.0}).returns != returns
    assert server.get(f"/runs/{pendulum['id']}/evaluations")["items"][0] == result


def test_by_default_the_final_model_meets_its_closing_seeds(server, pendulum):
    assert evaluate(server, pendulum, episodes=3)["mean"] == pendulum["score"]["mean"]
    other = evaluate(server, pendulum, episodes=1, seed=5)
    assert (other["seed"], other["ci"], other["checkpoint"]) == (5, None, "final")


def test_the_best_checkpoint_is_scored_again_on_unseen_seeds(server, pendulum):
    def listed():
        return {row["kind"]: row for row in server.get(f"/runs/{pendulum['id']}/checkpoints")["items"]}

    rescore = server.wait(f"/evaluations/{listed()['best']['rescore']['id']}")

    best = policy_of(server, pendulum, "best")
    assert listed()["best"]["rescore"] == rescore
    assert listed()["final"]["rescore"] is None
    assert listed()["best"]["score"] == best.evaluate().mean != rescore["mean"]
    assert rescore["seed"] != best.score.seed
    assert rescore["returns"] == best.evaluate(3, rescore["seed"]).returns


def test_success_rate_is_reported_where_there_is_one(server):
    pytest.importorskip("highway_env")
    quick = {
        "n_timesteps": 5,
        "eval_freq": 0,
        "n_final_episodes": 0,
        "env_kwargs": {"config": {"duration": 1}},
    }
    [run] = server.train(project="models", algo="a2c", env_id="parking-v0", **quick)["runs"]
    assert evaluate(server, run, episodes=2)["success_rate"] == 0


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"episodes": 0}, "episodes"),
        ({"episodes": 10**9}, "episodes"),
        ({"deterministic": "maybe"}, "deterministic"),
        ({"env_kwargs": {"gravity": 3}}, "env_kwargs.gravity"),
        ({"episode": 3}, "episode"),
    ],
)
def test_a_bad_request_names_its_field(server, pendulum, body, field):
    response = server.api.post(f"/runs/{pendulum['id']}/evaluations", json=body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)


def test_arguments_that_change_the_spaces_fail_with_the_remedy(server):
    [run] = server.train(project="models", algo="a2c", env_id="FrozenLake-v1", n_timesteps=10)["runs"]
    error = evaluate(server, run, "failed", env_kwargs={"map_name": "8x8"})["error"]
    assert error.startswith("The model does not fit FrozenLake-v1: its observations are Discrete(16)")
    assert server.get(f"/runs/{run['id']}")["status"] == "finished"


def test_a_long_evaluation_can_be_cancelled(server):
    [run] = server.train(project="models", algo="a2c", env_id="FaultyCartPole-v0", n_timesteps=10)["runs"]
    path = f"/runs/{run['id']}/evaluations"
    request = {
        "json": {"episodes": 10_000, "env_kwargs": {"delay": 0.1}},
        "headers": {"Idempotency-Key": "slow"},
    }
    first, again = (server.api.post(path, **request).json()["id"] for _ in range(2))
    assert first == again
    server.wait(f"/evaluations/{first}", "running")

    server.post(f"/evaluations/{first}/cancel")

    assert server.wait(f"/evaluations/{first}", "cancelled")["returns"] is None
