"""What a worker's promises cost: how soon short jobs start beside trainings, and recovery checkpoints' time.

python -m benchmarks.worker
"""

import re
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.support.server import Server
from tests.support.waiting import wait_until

NO_EXTRAS = {"eval_freq": 0, "save_freq": 0, "n_final_episodes": 0}
TRAININGS: dict[str, dict[str, Any]] = {
    "DQN on CartPole, 1,500,000 steps": {"env_id": "CartPole-v1", "n_timesteps": 1_500_000},
    # It only collects, so that the buffer grows as fast as it can.
    "DQN filling a buffer with 40,000 steps of Pong": {
        "env_id": "PongNoFrameskip-v4",
        "preset": "tuned",
        "n_timesteps": 40_000,
        "hyperparams": {"learning_starts": 40_000, "buffer_size": 40_000},
    },
}


def seconds(thing: dict[str, Any], since: str, until: str) -> float:
    return (datetime.fromisoformat(thing[until]) - datetime.fromisoformat(thing[since])).total_seconds()


def short_jobs(server: Server, run_id: str) -> None:
    """From the request to the result, which bounds the time to the start from above."""
    table = "name,tag,value,global_step,n_simu\nscript,reward,1,1,0\n"
    orders: dict[str, Callable[[], Any]] = {
        "rollouts": lambda: server.post(f"/runs/{run_id}/rollouts", {"format": "gif", "steps": 10}),
        "evaluations": lambda: server.post(f"/runs/{run_id}/evaluations", {"episodes": 1}),
        "imports": lambda: server.api.post("/imports", files={"files": ("table.csv", table)}).json(),
    }
    for kind, order in orders.items():
        job = server.wait(f"/{kind}/{order()['id']}")
        print(f"{kind}: finished {seconds(job, 'created_at', 'finished_at'):.2f} s after the request")
    export = server.api.get(f"/runs/{run_id}/model", params={"format": "sb3"}).raise_for_status()
    print(f"an SB3 export: downloaded {export.elapsed.total_seconds():.2f} s after the request")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "data"), slots=len(TRAININGS)) as server,
    ):
        trained = server.train()["runs"][0]["id"]
        runs = {
            name: f"/runs/{server.submit(algo='dqn', **NO_EXTRAS, **spec)['runs'][0]['id']}"
            for name, spec in TRAININGS.items()
        }
        wait_until(lambda: all(server.get(path)["step"] for path in runs.values()), "every slot to be busy")
        short_jobs(server, trained)
        for name, path in runs.items():
            took = seconds(server.wait(path, timeout=1800), "started_at", "finished_at")
            log = server.get(f"{path}/log")["text"]
            costs = [float(cost) for cost in re.findall(r"recovery checkpoint at .* took (\S+) s", log)]
            print(f"{name}: {len(costs)} recovery checkpoints took {sum(costs) / took:.1%} of {took:.0f} s")


if __name__ == "__main__":
    main()
