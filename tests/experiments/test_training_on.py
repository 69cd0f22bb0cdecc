"""Every seed starts from the model that `trained_agent` meant at submission, whatever becomes of its run."""

import subprocess

import numpy as np
import pytest

from rldeck_engine.formats.bundle import read_bundle
from rldeck_engine.formats.state_file import read_state
from rldeck_worker.evaluations import RECORDING
from tests.support.api import QUICK_SPEC
from tests.support.holding import DQN, ENDLESS, HEIR, SMALL, nothing_starting, stop_after
from tests.support.server import RLDECK
from tests.support.studies import start_study
from tests.support.waiting import wait_until


def stopped_source(server, *how, **fields):
    """Its only kept checkpoints are best ones, and it stands beyond them."""
    run = server.submit(**ENDLESS | {"eval_freq": 499, "n_eval_episodes": 1} | fields)["runs"][0]
    return stop_after(server, run["id"], 600, *how)


def weights_of(server, run, tmp_path, **params):
    (tmp_path / "model.zip").write_bytes(server.api.get(f"/runs/{run['id']}/model", params=params).content)
    return read_bundle(tmp_path / "model.zip").weights


def files_of(server, run, pattern="*.*"):
    return list((server.data_dir / "artifacts" / "runs" / run["id"]).rglob(pattern))


def weights_in_state(server, run):
    (state,) = wait_until(lambda: len(found := files_of(server, run, "state-*")) == 1 and found, "one state")
    return read_state(state, "training state", only=("weights",))["weights"]


def delete_for_good(server, experiment_id):
    server.api.delete(f"/experiments/{experiment_id}").raise_for_status()
    server.api.delete("/trash").raise_for_status()


@pytest.mark.parametrize(("action", "status"), [("pause", "paused"), ("cancel", "cancelled")])
def test_training_goes_on_from_where_a_stopped_run_is(server, tmp_path, action, status):
    source = stopped_source(server, action, status)
    heir = server.train(**HEIR, trained_agent={"run": source["id"], "reset_num_timesteps": False})
    assert heir["spec"]["trained_agent"]["checkpoint"] == source["step"]
    assert heir["runs"][0]["step"] == source["step"] + 100
    np.testing.assert_equal(weights_of(server, heir["runs"][0], tmp_path), weights_in_state(server, source))
    facts = {
        "run_id": source["id"],
        "kind": "latest",
        "step": source["step"],
        "optimizer": True,
        "deleted": False,
    }
    assert facts.items() <= heir["trained_from"].items()
    assert server.get(f"/runs/{source['id']}/starting-points")["items"][0]["step"] == source["step"]


def test_a_failed_run_goes_on_from_its_latest_checkpoint_and_not_its_best(server):
    fields = {
        "env_kwargs": {"raise_at": 950},
        "eval_freq": 500,
        "n_eval_episodes": 1,
        "save_freq": 300,
        "n_timesteps": 2000,
    }
    source = server.wait(f"/experiments/{server.submit(**ENDLESS | fields)['id']}", "failed")["runs"][0]
    heir = server.train(**HEIR, trained_agent={"run": source["id"], "reset_num_timesteps": False})
    assert heir["runs"][0]["step"] == 900 + 100


def test_the_command_goes_on_from_where_a_paused_run_is(server):
    source = stopped_source(server, save_replay_buffer=True)
    command = [*RLDECK, "train", "-i", source["id"], "-n", "100", "--name", "by-command"]
    subprocess.run(command, env=server.client_env, check=True, stdout=subprocess.DEVNULL)
    (heir,) = server.get("/experiments", name="by-command")["items"]
    assert (heir["trained_from"]["step"], heir["trained_from"]["replay_buffer"]) == (source["step"], True)


def test_later_seeds_and_retries_start_alike_when_the_source_has_gone_on_and_is_deleted(server, tmp_path):
    source = stopped_source(server)
    expected, agent = weights_in_state(server, source), {"run": source["id"], "replay_buffer": True}
    with nothing_starting(server):
        grid = {
            "base": QUICK_SPEC | HEIR | {"trained_agent": agent},
            "grid": {"hyperparams.gamma": [0.9, 0.8]},
        }
        heirs = [f"/experiments/{each['id']}" for each in server.post("/experiments/grid", grid)["items"]]
        server.post(f"{heirs[0]}/cancel")
    server.post(f"/runs/{source['id']}/resume")
    stop_after(server, source["id"], source["step"] + 200)
    grid["grid"]["hyperparams.gamma"].append(0.7)  # which also retries the first
    heirs.append(f"/experiments/{server.post('/experiments/grid', grid)['items'][2]['id']}")
    server.wait(heirs[2])
    server.wait(heirs[0])
    delete_for_good(server, source["experiment_id"])
    server.post(f"{heirs[1]}/seeds", {"count": 1})
    clone = server.post("/experiments", server.wait(heirs[1])["spec"])
    heirs.append(f"/experiments/{clone['id']}")
    for heir in map(server.wait, heirs):
        assert (heir["trained_from"]["step"], heir["trained_from"]["deleted"]) == (source["step"], True)
        for run in heir["runs"]:
            np.testing.assert_equal(weights_of(server, run, tmp_path), expected)

    assert len(files_of(server, source)) == 1
    for heir in heirs:
        delete_for_good(server, heir.rpartition("/")[2])
    assert not (server.data_dir / "artifacts" / "runs" / source["id"]).exists()


def test_the_optimiser_and_replay_buffer_outlive_their_run_and_count_as_the_heirs_files(server, tmp_path):
    source = server.train(**DQN, n_timesteps=500, hyperparams=SMALL, save_replay_buffer=True)
    agent = {"run": source["runs"][0]["id"], "replay_buffer": True}
    learning = DQN | {"n_timesteps": 200, "hyperparams": SMALL, "trained_agent": agent}
    at_once = server.train(**learning)
    server.api.delete("/trash")
    with nothing_starting(server):
        later = server.submit(**learning)
        server.api.delete(f"/experiments/{source['id']}")
        files = files_of(server, source["runs"][0])
        kept = sum(path.stat().st_size for path in files if path.name != RECORDING)
        assert server.get("/storage")["trash_bytes"] < kept  # its points and its episodes alone
        server.api.delete("/trash")
        assert sum(path.stat().st_size for path in files_of(server, source["runs"][0])) == kept
    later = server.wait(f"/experiments/{later['id']}")
    np.testing.assert_equal(*(weights_of(server, each["runs"][0], tmp_path) for each in (at_once, later)))


def test_a_studys_trials_confirmations_and_winner_start_from_what_was_submitted(server, tmp_path):
    source = server.train(**DQN, n_timesteps=300, hyperparams=SMALL)
    expected = weights_of(server, source["runs"][0], tmp_path)
    spec = HEIR | {"trained_agent": {"run": source["runs"][0]["id"]}}
    search = {
        "space": {"gamma": [0.9, 0.8]},
        "n_trials": 2,
        "n_jobs": 1,
        "n_finalists": 1,
        "n_confirmation_seeds": 1,
    }
    with nothing_starting(server):
        study = start_study(server, spec, **search)
        delete_for_good(server, source["id"])
    assert [trial["state"] for trial in server.wait(study)["trials"]] == ["complete"] * 2
    winner = server.wait(f"/experiments/{server.post(f'{study}/trials/best/experiment')['id']}")
    np.testing.assert_equal(weights_of(server, winner["runs"][0], tmp_path), expected)


def test_progress_counts_the_runs_own_budget(server):
    source = server.train(**DQN, n_timesteps=3000, hyperparams=SMALL)["runs"][0]
    agent = {"run": source["id"], "reset_num_timesteps": False}
    run = server.submit(**ENDLESS | {"n_timesteps": 100_000}, trained_agent=agent)["runs"][0]
    run = stop_after(server, run["id"], 3000)
    assert run["progress"] == pytest.approx((run["step"] - 3000) / 100_000)


def test_one_option_of_the_normaliser_changes_and_the_models_others_stay(server):
    inputs = {"frame_stack": 2, "normalize": {"before_stacking": True, "clip_obs": 5}}
    source = server.train(hyperparams=inputs | {"n_steps": 64}, n_timesteps=64)["runs"][0]
    heir = QUICK_SPEC | {
        "trained_agent": {"run": source["id"]},
        "hyperparams": {"normalize": {"norm_reward": False}},
    }
    hyperparams = server.post("/experiments/validate", heir)["spec"]["hyperparams"]
    assert hyperparams["frame_stack"] == 2
    assert (inputs["normalize"] | {"norm_reward": False}).items() <= hyperparams["normalize"].items()
