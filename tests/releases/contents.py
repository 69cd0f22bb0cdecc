"""One of everything that is stored, as small as it can be, for `freeze`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rldeck import Writer
from tests.support.api import TINY
from tests.support.holding import stop_after
from tests.support.server import Server

PLUGIN = Path(__file__).with_name("lanes.py")
SMALL = {"policy_kwargs": {"net_arch": [8]}}
PPO = {"hyperparams": SMALL | {"n_steps": 256, "normalize": True}, "save_freq": 2048}
ENDLESS = {"n_timesteps": 10**8, "eval_freq": 0, "save_freq": 0}
DQN = {"algo": "dqn", "log_interval": 2000, "hyperparams": SMALL | {"buffer_size": 500}}
LSTM = {
    "algo": "ppo_lstm",
    "env_id": "Lanes-v0",
    "hyperparams": {
        "n_steps": 64,
        "batch_size": 64,
        "policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4},
    },
}


@dataclass
class Stored:
    """The routes that show it."""

    answers: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    plain_model: str = ""
    masked_model: str = ""


def fill(server: Server) -> Stored:
    stored = Stored(["/experiments", "/tokens"])
    for add in (_trainings, _pinned_code, _script, _grid, _logs, _media, _study):
        add(server, stored)
    server.post("/tokens", {"name": "reader", "read_only": True})
    server.wait_until_idle()

    for experiment in server.get("/experiments")["items"]:
        for run in (f"/runs/{each['id']}" for each in experiment["runs"]):
            stored.answers += [f"{run}/tags", f"{run}/checkpoints"]
            stored.answers += [f"{run}/series?tag={tag}" for tag in filter(None, [experiment["return_tag"]])]
    return stored


def _first_run(experiment) -> str:
    return f"/runs/{experiment['runs'][0]['id']}"


def _finish(server: Server, stored: Stored, route: str) -> str:
    server.wait(route)
    stored.answers.append(route)
    return route


def _trainings(server: Server, stored: Stored) -> None:
    trained = server.train(**PPO, name="trained", seeds=2, labels=["kept"])
    run = _first_run(trained)
    stored.plain_model = f"{run}/model"
    rollout = server.post(f"{run}/rollouts", {"format": "gif", "steps": 5, "width": 120})
    stored.files.append(_finish(server, stored, f"/rollouts/{rollout['id']}") + "/video")
    _finish(server, stored, f"/evaluations/{server.post(f'{run}/evaluations', {'episodes': 2})['id']}")
    server.train(**PPO, name="heir", n_timesteps=256, trained_agent={"run": trained["runs"][0]["id"]})
    stop_after(server, server.submit(**DQN | ENDLESS, name="paused")["runs"][0]["id"], 4000)

    events = server.api.get(f"/experiments/{trained['id']}/export", params={"format": "tensorboard"}).content
    upload = server.api.post("/imports", files={"files": ("logs.zip", events)}, data={"project": "imported"})
    _finish(server, stored, f"/imports/{upload.json()['id']}")


def _pinned_code(server: Server, stored: Stored) -> None:
    """With masks, a memory, a metric, recorded episodes and a robustness check."""
    masked = server.train(**TINY | LSTM, name="masked")
    stored.masked_model = f"{_first_run(masked)}/model"
    stored.answers += [f"/experiments/{masked['id']}/code", f"{_first_run(masked)}/series?tag=info/lane"]
    recorded = f"/evaluations/{server.get(f'{_first_run(masked)}/score/evaluation')['id']}"
    stored.answers += [recorded, f"{recorded}/episodes/0"]  # the next is left for a later release to prepare
    checks = f"/experiments/{masked['id']}/robustness"
    check = server.post(checks, {"argument": "toll", "values": [0.0, 1.0], "episodes": 2})
    _finish(server, stored, f"{checks}/{check['id']}")
    paused = server.submit(**LSTM | ENDLESS, name="masked and paused", log_interval=50)
    stop_after(server, paused["runs"][0]["id"], 500)


def _script(server: Server, stored: Stored) -> None:
    spec = {"algo": "lean", "env_id": "CartPole-v1", "n_timesteps": 10, "n_final_episodes": 2, "video": False}
    run = _first_run(server.wait(f"/experiments/{server.post('/experiments', spec)['id']}"))
    stored.answers += [f"{run}/files", f"{run}/series?tag=loss"]
    stored.files.append(f"{run}/files/notes.txt")


def _grid(server: Server, stored: Stored) -> None:
    base = {"name": "grid", "algo": "a2c", "env_id": "CartPole-v1", "preset": "defaults", "video": False}
    base |= TINY | {"hyperparams": SMALL, "n_final_episodes": 2, "seeds": 2}
    made = server.post("/experiments/grid", {"base": base, "grid": {"hyperparams.gamma": [0.5, 0.99]}})
    grid = _finish(server, stored, f"/grids/{made['grid']['id']}")
    stored.files.append(f"{grid}/file")
    question = {"experiments": [each["id"] for each in made["items"]], "batch_size": 5, "max_seeds": 5}
    _finish(server, stored, f"/sequential-tests/{server.post('/sequential-tests', question)['id']}")


def _logs(server: Server, stored: Stored) -> None:
    run = f"/runs/{server.post('/runs', {'experiment': 'logged', 'config': {'rate': 0.1}})['id']}"
    points = {"tag": "reward", "step": list(range(300)), "value": ["NaN", *range(299)]}
    server.post(f"{run}/metrics", {"series": [points]})
    server.post(f"{run}/finish")
    stored.answers.append(f"{run}/series?tag=reward")


def _media(server: Server, stored: Stored) -> None:
    frames = np.arange(2 * 4 * 4 * 3, dtype=np.uint8).reshape(2, 4, 4, 3)
    with Writer("media", url=server.url, token=server.token) as writer:
        writer.add_image("image", frames[0], 1, dataformats="HWC")
        writer.add_video("video", frames, 1, dataformats="THWC")
        writer.add_histogram("histogram", frames, 1)
        writer.add_text("text", "Level **1**", 1)
    media = f"/runs/{writer.run_id}/media"
    stored.answers += [media, f"{media}/distribution?tag=histogram"]
    for kind in ("image", "video", "histogram", "text"):
        stored.answers.append(items := f"{media}/items?tag={kind}&kind={kind}")
        stored.files += [f"{media}/items/{each}" for each in server.get(items)["id"]]


def _study(server: Server, stored: Stored) -> None:
    spec = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 1024, **PPO}
    search = {"space": {"gamma": [0.9, 0.99]}, "n_finalists": 1, "n_confirmation_seeds": 2}
    made = server.post("/studies", {"spec": spec, "n_trials": 2, **search})
    study = _finish(server, stored, f"/studies/{made['id']}")
    server.post(f"{study}/trials/best/preset", {"name": "mine"})
