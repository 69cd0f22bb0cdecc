import json
import pickle
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rldeck import read_folder
from rldeck_engine import load_policy
from tests.support.server import RLDECK
from tests.support.waiting import wait_until

SLOW = ("--env", "FaultyCartPole-v0", "--env-kwargs", "delay:0.01", "-n", "1e6", "--eval-freq", "0")


def test_it_shows_each_seed_then_the_score_and_a_link(rldeck, server, name):
    status, out, err = rldeck("train", *rldeck.quick, "--seed", 7, "--seeds", 2, "--name", name)
    [experiment] = server.get("/experiments", name=name)["items"]
    lines = out.splitlines()
    assert (status, lines[0].partition(" after")[0]) == (0, f"{name}: finished")
    assert [line.split()[:4] for line in lines[2:4]] == [
        [seed, run["id"], "finished", "512"] for seed, run in zip("78", experiment["runs"], strict=True)
    ]
    assert float(lines[4].split()[1]) == pytest.approx(experiment["score"]["mean"], rel=1e-3)
    assert lines[5] == f"{server.url}/experiments/{experiment['id']}"
    assert "seed 7: " in err
    assert "seed 8: " in err
    assert server.token not in out + err


def test_bars_are_drawn_on_request_and_names_stay_text(rldeck, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    status, out, err = rldeck("train", *rldeck.quick, "-P", "--name", "[bold]:smile:[/x]", "--uuid")
    assert (status, "\x1b[" in err, "seed 0  " in err) == (0, True, True)
    assert out.startswith("[bold]:smile:[/x]_")


def test_a_failed_seed_fails_the_command(rldeck):
    faulty = ("--env", "FaultyCartPole-v0", "--env-kwargs", "raise_at:20")
    quiet = ("--verbose", 0, "--json", "-f", "logs", "-tb", "tb")
    Path("a.yaml").write_text("{algo: ppo, seeds: 2}")
    status, out, err = rldeck("train", "a.yaml", *rldeck.quick, *faulty, "--seed", 4, *quiet)
    assert (status, json.loads(out)["status"]) == (1, "failed")
    [line] = err.splitlines()
    assert line.startswith("Seeds 4, 5 failed: ")
    assert "snapped" in line


def test_sb3_plays_the_log_folder_and_training_goes_on_from_it(rldeck, name):
    sb3 = pytest.importorskip("stable_baselines3")
    settings = ("--env", "Pendulum-v1", "--env-kwargs", "g:9", "-params", "normalize:True", "--project", name)
    Path("logs/ppo/Pendulum-v1_4").mkdir(parents=True)
    first = rldeck.json("train", *rldeck.quick, *settings, "-f", "logs", "-tb", "tb", "--save-freq", 256)
    folder = Path("logs/ppo/Pendulum-v1_5")
    assert first["files"] == [str(folder), "tb/Pendulum-v1/PPO_1"]
    assert {"Pendulum-v1.zip", "best_model.zip", "rl_model_256_steps.zip"} <= {
        file.name for file in folder.iterdir()
    }
    assert read_folder("tb")["eval/mean_reward"].x.tolist() == [256, 512]

    model = sb3.PPO.load(folder / "Pendulum-v1.zip", device="cpu")
    normalizer = pickle.loads((folder / "Pendulum-v1" / "vecnormalize.pkl").read_bytes())
    obs = np.array([0.6, 0.8, 2.0], np.float32)
    ours = load_policy(rldeck("download", first["id"]).out.strip()).predict(obs)
    np.testing.assert_allclose(
        model.predict(normalizer.normalize_obs(obs), deterministic=True)[0], ours, atol=1e-6
    )

    again = rldeck.spec("-conf", folder / "Pendulum-v1" / "args.yml")
    assert (again["hyperparams"], again["env_kwargs"]) == (first["spec"]["hyperparams"], {"g": 9})

    frozen = ("-n", 128, "-params", "learning_rate:1e-12", "--no-video", "--final-episodes", 1)
    for file, checkpoint in (("Pendulum-v1.zip", "final"), ("rl_model_256_steps.zip", "256")):
        second = rldeck.json("train", "-i", folder / file, *frozen, "--project", name)
        assert second["spec"]["env_kwargs"] == {"g": 9}
        rldeck("download", first["id"], "--checkpoint", checkpoint, "-o", "before.zip")
        rldeck("download", second["id"], "-o", "after.zip")
        before, after = (load_policy(each).get_parameter_vector() for each in ("before.zip", "after.zip"))
        np.testing.assert_allclose(after, before, atol=1e-6)


def test_training_on_from_a_run_takes_its_settings_and_its_buffer(rldeck, name):
    small = ("--algo", "dqn", "-n", 200, "--no-video", "--final-episodes", 1, "--save-replay-buffer")
    hyperparams = ("-params", "double_q:true", "policy_kwargs.net_arch:[8]", "buffer_size:999")
    status, _, err = rldeck("train", *small, *hyperparams, "--name", name, "-f", "logs")
    assert (status, "written as rldeck bundles" in err) == (0, True)
    assert load_policy("logs/dqn/CartPole-v1_1/CartPole-v1.zip").bundle.step >= 200

    second = rldeck.json("train", "-i", name, "-params", "gamma:0.5", "--no-video", "--final-episodes", 1)
    spec = second["spec"]
    assert (spec["algo"], spec["n_timesteps"], spec["trained_agent"]["replay_buffer"]) == ("dqn", 200, True)
    assert (spec["hyperparams"]["double_q"], spec["hyperparams"]["gamma"]) == (True, 0.5)
    assert rldeck.spec("-i", name, "--algo", "es")["trained_agent"]["replay_buffer"] is False


def test_pause_resume_cancel_and_retry(rldeck, server):
    experiment_id = rldeck("train", *SLOW, "--detach").out.strip()
    try:
        run_id = server.wait(f"/experiments/{experiment_id}", "running")["runs"][0]["id"]
        assert rldeck.json("pause", experiment_id)[0]["status"] == "paused"
        status, _, err = rldeck("watch", experiment_id)
        assert (status, f"rldeck resume {experiment_id}" in err) == (3, True)
        assert "rldeck resume" in rldeck("retry", experiment_id).err
        assert rldeck.json("resume", run_id, "-d")["status"] in ("queued", "running")
        assert rldeck("cancel", run_id).out == f"The run ({run_id}) is cancelled.\n"
        assert rldeck("watch", run_id).status == 3
        status, _, err = rldeck("pause", experiment_id)
        assert (status, "is cancelled, not paused" in err) == (1, True)
        assert rldeck.json("retry", experiment_id, "-d")["status"] in ("queued", "running")
    finally:
        server.post(f"/experiments/{experiment_id}/cancel")


def test_ctrl_c_says_that_the_run_goes_on(server, name):
    command = [*RLDECK, "train", *SLOW, "--name", name]
    with subprocess.Popen(command, env=server.client_env, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("seed 0: "))
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    [experiment] = server.get("/experiments", name=name)["items"]
    path = f"/experiments/{experiment['id']}"
    try:
        assert process.returncode == 130
        assert said.splitlines()[-1].startswith(f"It goes on. `rldeck watch {experiment['id']}`")
        wait_until(lambda: server.get(path)["runs"][0]["step"] > experiment["runs"][0]["step"], "more steps")
    finally:
        server.post(f"{path}/cancel")
