"""The engine's speed on a CUDA device, beside its own on one CPU thread and SB3's on the same device.

python -m benchmarks.training.gpu
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from benchmarks.training.peers import baselines
from rldeck.spec import Spec, resolve
from rldeck_engine import Trainer

REPEATS = 3
_PONG = {"env_id": "PongNoFrameskip-v4"}
# Each has the steps of a run on the GPU, and of one on the CPU.
WORK: dict[str, tuple[dict[str, Any], int, int]] = {
    "PPO, Pong, preset": (_PONG | {"algo": "ppo"}, 4_096, 1_024),
    "DQN, Pong, preset": (
        _PONG | {"algo": "dqn", "hyperparams": {"learning_starts": 100, "buffer_size": 10_000}},
        1_500,
        500,
    ),
    "SAC, Pendulum-v1, defaults": ({"algo": "sac", "env_id": "Pendulum-v1", "preset": "defaults"}, 500, 500),
    "PPO, CartPole-v1, defaults": (
        {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults"},
        4_096,
        204_800,
    ),
}


def spec_of(submission: dict[str, Any], device: str, steps: int) -> Spec:
    training_only = {"eval_freq": 0, "n_final_episodes": 0, "video": False}
    return resolve(submission | training_only | {"device": device, "n_timesteps": steps}).spec


def own_speed(spec: Spec) -> float:
    """Timed as SB3 is: with making the environments, and without the steps before the first update."""
    started = time.perf_counter()
    with Trainer(spec) as trainer:
        seconds = time.perf_counter() - started
        if idle := getattr(spec.hyperparams, "learning_starts", 0):
            trainer.learn(steps=idle + 8)
        before, started = trainer.step, time.perf_counter()
        trainer.learn()
        return (trainer.step - before) / (seconds + time.perf_counter() - started)


def sb3_speed(spec: Spec) -> float:
    result = baselines.measure_speed("stable_baselines3", spec.model_dump(mode="json"))
    return float(result["steps"] / result["seconds"])


def main() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; steps a second\n")
    print("| work | rldeck, GPU | SB3, GPU | ratio | rldeck, CPU |\n| --- | --: | --: | --: | --: |")
    for title, (submission, gpu_steps, cpu_steps) in WORK.items():
        on_gpu = spec_of(submission, "cuda", gpu_steps)
        sides: list[Callable[[], float]] = [
            partial(own_speed, on_gpu),
            partial(sb3_speed, on_gpu),
            partial(own_speed, spec_of(submission, "cpu", cpu_steps)),
        ]
        rounds = [[side() for side in sides] for _ in range(REPEATS)]
        ours, sb3, cpu = (median(speeds) for speeds in zip(*rounds, strict=True))
        print(f"| {title} | {ours:,.0f} | {sb3:,.0f} | {ours / sb3:.2f} | {cpu:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
