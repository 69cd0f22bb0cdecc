"""What logging the numbers in `info` costs a training: `python -m benchmarks.training.info_cost`."""

from statistics import median
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

from rldeck_engine import Trainer
from rldeck_engine.plugins import register_env

STEPS, SLICE = 200_000, 2048
KEYS = ("position", "speed", "angle", "spin")
SETTINGS: dict[str, Any] = {"none": "none", "auto": "auto", "four sums": dict.fromkeys(KEYS, "sum")}


class TalkativeCartPole(CartPoleEnv):
    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, _ = super().step(action)  # type: ignore[no-untyped-call]
        return obs, reward, terminated, truncated, dict(zip(KEYS, obs.tolist(), strict=True))


def costs(env_id: str) -> dict[str, float]:
    """The trainings take turns on the same slices of work, so that a busy machine slows all alike."""
    spec = {"algo": "ppo", "env_id": env_id, "preset": "defaults", "n_timesteps": 2 * STEPS}
    spec["vec_env_type"] = "dummy"
    trainers = {name: Trainer(spec | {"info_metrics": setting}) for name, setting in SETTINGS.items()}
    seconds: dict[str, list[float]] = {name: [] for name in trainers}
    names = list(trainers)
    for turn in range(STEPS // SLICE):
        for name in np.roll(names, turn):
            began = process_time()
            trainers[name].learn(steps=SLICE)
            seconds[name].append(process_time() - began)
    weights = {trainer.get_parameter_vector().tobytes() for trainer in trainers.values()}
    if len(weights) > 1:
        raise SystemExit("The weights differ between the settings.")
    return {name: median(np.divide(seconds[name], seconds["none"])) - 1 for name in names[1:]}


def main() -> None:
    register_env(
        "TalkativeCartPole-v0", TalkativeCartPole, max_episode_steps=gym.spec("CartPole-v1").max_episode_steps
    )
    for env_id in ("CartPole-v1", "TalkativeCartPole-v0"):
        print(env_id, ", ".join(f"{name}: {cost:+.1%}" for name, cost in costs(env_id).items()))


if __name__ == "__main__":
    main()
