"""`python -m tests.releases.freeze`: has the product make this version's fixtures, once, at its release."""

import json
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium

import rldeck
from rldeck_engine import load_policy
from tests.releases import contract
from tests.support.server import Server
from tests.support.waiting import wait_until

SMALL = {"policy_kwargs": {"net_arch": [8]}}
PPO = {"hyperparams": SMALL | {"n_steps": 256, "normalize": True}, "save_freq": 2048}
DQN = {"algo": "dqn", "n_timesteps": 300_000, "eval_freq": 0, "save_freq": 0, "log_interval": 2000}


def fill(server: Server) -> list[str]:
    """One of everything that is stored. Returns the routes that show it."""
    trained = server.train(**PPO, name="trained", seeds=2, labels=["kept"])
    run = f"/runs/{trained['runs'][0]['id']}"
    rollout = server.post(f"{run}/rollouts", {"format": "gif", "steps": 5, "width": 120})
    evaluation = server.post(f"{run}/evaluations", {"episodes": 2})

    paused = server.submit(**DQN, name="paused", hyperparams=SMALL | {"buffer_size": 500})["runs"][0]["id"]
    wait_until(lambda: server.get(f"/runs/{paused}")["step"] > 4000, "the run to start")
    server.post(f"/runs/{paused}/pause")
    server.wait(f"/runs/{paused}", "paused")

    logged = server.post("/runs", {"experiment": "logged", "config": {"rate": 0.1}})["id"]
    points = {"tag": "reward", "step": list(range(300)), "value": ["NaN", *range(299)]}
    server.post(f"/runs/{logged}/metrics", {"series": [points]})
    server.post(f"/runs/{logged}/finish")
    events = server.api.get(f"/experiments/{trained['id']}/export", params={"format": "tensorboard"}).content
    upload = server.api.post(
        "/imports", files={"files": ("logs.zip", events)}, data={"project": "imported"}
    ).json()

    spec = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 1024, **PPO}
    search = {"space": {"gamma": [0.9, 0.99]}, "n_finalists": 1, "n_confirmation_seeds": 2}
    study = f"/studies/{server.post('/studies', {'spec': spec, 'n_trials': 2, **search})['id']}"
    jobs = [
        study,
        f"/rollouts/{rollout['id']}",
        f"/evaluations/{evaluation['id']}",
        f"/imports/{upload['id']}",
    ]
    for job in jobs:
        server.wait(job)
    server.post(f"{study}/trials/best/preset", {"name": "mine"})
    server.post("/tokens", {"name": "reader", "read_only": True})
    wait_until(lambda: server.get("/jobs")["total"] == 0, "the queue to empty")

    routes = ["/experiments", "/tokens", *jobs]
    for experiment in server.get("/experiments")["items"]:
        for path in (f"/runs/{each['id']}" for each in experiment["runs"]):
            routes += [f"{path}/tags", f"{path}/checkpoints", f"{path}/series?tag={experiment['return_tag']}"]
    return [*routes, f"/runs/{logged}/series?tag=reward"]


def pack(data_dir: Path, target: Path) -> None:
    with closing(sqlite3.connect(data_dir / "rldeck.db", isolation_level=None)) as database:
        # What describes the machine that made it.
        database.executescript("DELETE FROM workers; DELETE FROM worker_catalogues; VACUUM")

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(target, "w:xz") as archive:
        for name in ("rldeck.db", "artifacts"):
            archive.add(data_dir / name, name, filter=anonymous)


def main() -> None:
    folder = Path(__file__).parent / rldeck.__version__
    folder.mkdir()

    def write(name: str, content: Any) -> None:
        (folder / name).write_text(json.dumps(content, separators=(",", ":")) + "\n")

    with tempfile.TemporaryDirectory() as scratch:
        with Server(Path(scratch, "data")) as server:
            write("answers.json", {route: server.get(route) for route in fill(server)})
            write("openapi.json", server.get("/openapi.json"))
            (trained,) = server.get("/experiments", name="trained", project="default")["items"]
            (folder / "model.zip").write_bytes(
                server.api.get(f"/runs/{trained['runs'][0]['id']}/model").content
            )
        pack(server.data_dir, folder / "data.tar.xz")

    env, policy = gymnasium.make("CartPole-v1"), load_policy(folder / "model.zip")
    observations = [(env.reset(seed=seed)[0] * 20).tolist() for seed in range(40)]
    write("actions.json", [[each, int(policy.predict(each))] for each in observations])
    write("names.json", {"command": contract.command_facts(), "python": contract.python_facts()})


if __name__ == "__main__":
    main()
