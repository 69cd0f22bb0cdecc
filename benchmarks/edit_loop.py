"""The time from saving a plugin to the first point of an experiment on the new code, on a warm server.

python -m benchmarks.edit_loop [--rounds 10]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.training.product import Json, finished
from tests.support.server import Server

_TAG = "rollout/ep_rew_mean"
_PLUGIN = """
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv

class Paid(CartPoleEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, {price}, *rest

gym.register("Paid-v0", entry_point=Paid, max_episode_steps=1)
"""


def submit_and_watch(server: Server, env_id: str, began: float) -> tuple[float, float, float]:
    """The seconds until it is accepted, and until the API serves its first point, and that point's value."""
    experiment: Json = server.post("/experiments", {"algo": "ppo", "env_id": env_id, "video": False})
    accepted = time.perf_counter() - began
    path = f"/runs/{experiment['runs'][0]['id']}/series"
    while not (answer := server.api.get(path, params={"tag": _TAG})).is_success or not answer.json()["value"]:
        if time.perf_counter() > began + 120:
            finished(server, experiment)  # raises the run's error
        time.sleep(0.02)
    seconds = time.perf_counter() - began
    server.post(f"/experiments/{experiment['id']}/cancel")
    server.wait(f"/experiments/{experiment['id']}", "cancelled")
    return accepted, seconds, answer.json()["value"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    seconds: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        plugin = Path(folder, "paid.py")
        plugin.write_text(_PLUGIN.format(price=0))
        with Server(Path(folder, "data"), slots=1, plugins=[plugin]) as server:
            submit_and_watch(server, "Paid-v0", time.perf_counter())  # warms it up
            for price in range(1, rounds + 1):
                began = time.perf_counter()
                plugin.write_text(_PLUGIN.format(price=price))
                accepted, first_point, value = submit_and_watch(server, "Paid-v0", began)
                if value != price:
                    raise SystemExit(f"The first point is {value}, and the saved code pays {price}.")
                seconds["from the save until it is accepted"].append(accepted)
                seconds["from the save to the first point"].append(first_point)
                accepted, first_point, _ = submit_and_watch(server, "CartPole-v1", time.perf_counter())
                seconds["CartPole beside it, until it is accepted"].append(accepted)
                seconds["CartPole beside it, to the first point"].append(first_point)
    for what, each in seconds.items():
        print(f"{what}: median {median(each):.3f} s ({min(each):.3f} to {max(each):.3f} s in {len(each)})")


if __name__ == "__main__":
    main()
