"""A callback that logs a curve of its own and stops the run; then evolution strategies refine the agent.

python examples/custom_callback.py
"""

from typing import Any

import numpy as np

from rldeck_engine import Callback, CheckpointFolder, MemoryWriter, Trainer
from rldeck_engine.envs import Episode


class StopAfterLongEpisodes(Callback):
    every = 1000

    def __init__(self, length: int, count: int) -> None:
        self.length, self.remaining = length, count

    def on_step(self, trainer: Trainer) -> None:
        trainer.log("weights/norm", float(np.linalg.norm(trainer.get_parameter_vector())))

    def on_episode(self, trainer: Trainer, episode: Episode) -> bool:
        self.remaining -= episode.length >= self.length
        return self.remaining > 0

    def state_dict(self) -> dict[str, Any]:
        return {"remaining": self.remaining}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.remaining = state["remaining"]


cartpole = {"env_id": "CartPole-v1", "preset": "defaults", "n_final_episodes": 10}
curves = MemoryWriter()  # or torch.utils.tensorboard.SummaryWriter
callback = StopAfterLongEpisodes(length=100, count=3)

with Trainer(cartpole | {"algo": "a2c"}, writer=curves, callbacks=[callback]) as trainer:
    trainer.learn(CheckpointFolder("a2c"))
    print(f"Stopped at step: {trainer.step}")
    print(f"Points of weights/norm: {len(curves.series['weights/norm'])}")

evolution = {"algo": "es", "n_timesteps": 40_000, "hyperparams": {"population_size": 20, "noise_std": 0.05}}
with Trainer(cartpole | evolution) as trainer:
    trainer.start_from("a2c/final.zip")
    print(f"Mean return before evolution: {trainer.evaluate().mean:.1f}")
    trainer.learn()
    print(f"Mean return after evolution: {trainer.evaluate().mean:.1f}")
