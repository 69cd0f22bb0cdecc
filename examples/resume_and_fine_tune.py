"""Pause a SAC run and resume it exactly, then train on from it under stronger gravity.

python examples/resume_and_fine_tune.py
"""

import numpy as np

from rldeck_engine import Trainer

spec = {
    "algo": "sac",
    "env_id": "Pendulum-v1",
    "n_timesteps": 6000,
    "n_final_episodes": 10,
    "hyperparams": {"batch_size": 64, "learning_rate": 3e-3, "policy_kwargs": {"net_arch": [64, 64]}},
}

with Trainer(spec) as original:
    original.learn(steps=5500)
    original.save_state("paused.safetensors")
    original.learn()

with Trainer(spec) as resumed:  # in another process or on another day, just the same
    resumed.load_state("paused.safetensors")
    resumed.learn()
    resumed.save_model("pendulum.zip")
    resumed.save_replay_buffer("replay.safetensors")
    print(f"Mean return: {resumed.evaluate().mean:.1f}")
print(f"Same weights: {np.array_equal(original.get_parameter_vector(), resumed.get_parameter_vector())}")

with Trainer(spec | {"env_kwargs": {"g": 12.0}, "n_timesteps": 1000}) as heavier:
    heavier.start_from("pendulum.zip", replay_buffer_path="replay.safetensors", reset_num_timesteps=False)
    heavier.learn()
    print(f"Steps in all: {heavier.step}")
    print(f"Mean return under stronger gravity: {heavier.evaluate().mean:.1f}")
