"""What a worker's promises cost: how soon short jobs start beside trainings, and recovery checkpoints' time.

python -m benchmarks.worker
"""

import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.training.product import seconds_between
from tests.support.server import Server
from tests.support.waiting import wait_until

NO_EXTRAS = {"eval_freq": 0, "save_freq": 0, "n_final_episodes": 0}
TRAININGS: dict[str, dict[str, Any]] = {
    "DQN on CartPole, 1,000,000 steps": {
        "env_id": "CartPole-v1",
        "vec_env_type": "dummy",
        "n_timesteps": 1_000_000,
    },
    # It only collects, so that the buffer grows as fast as it can.
    "DQN filling a buffer with 20,000 steps of Pong": {
        "env_id": "PongNoFrameskip-v4",
        "preset": "tuned",
        "n_timesteps": 20_000,
        "hyperparams": {"learning_starts": 20_000, "buffer_size": 20_000},
    },
}


def short_jobs(server: Server, run_id: str) -> None:
    """From the request to the result, which bounds the time to the start from above."""
    table = "name,tag,value,global_step,n_simu\nscript,reward,1,1,0\n"
    orders: dict[str, Callable[[], Any]] = {
        "rollouts": lambda: server.post(f"/runs/{run_id}/rollouts", {"format": "gif", "steps": 10}),
        "evaluations": lambda: server.post(f"/runs/{run_id}/evaluations", {"episodes": 1}),
        "imports": lambda: server.api.post("/imports", files={"files": ("table.csv", table)}).json(),
    }
    for kind, order in orders.items():
        began = time.perf_counter()
        server.wait(f"/{kind}/{order()['id']}")
        print(f"{kind}: finished {time.perf_counter() - began:.2f} s after the request")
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
            run = server.wait(path, timeout=1800)
            took = seconds_between(run["started_at"], run["finished_at"])
            log = server.get(f"{path}/log")["text"]
            costs = [float(cost) for cost in re.findall(r"recovery checkpoint at .* took (\S+) s", log)]
            print(f"{name}: {len(costs)} recovery checkpoints took {sum(costs) / took:.1%} of {took:.0f} s")


if __name__ == "__main__":
    main()
