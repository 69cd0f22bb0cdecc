"""Whatever the type of a Box, its environment gets only actions that it contains."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine import Policy, Trainer
from rldeck_engine.plugins import register_env

BOUNDS = {
    "float64": ([-0.1, 0.3, 0.7], [0.1, 0.3, 1.1]),
    "float16": ([-0.1, 0.3], [0.1, 0.7]),
    "int32": ([-(2**24) - 3, 2**31 - 9], [-(2**24) - 1, 2**31 - 1]),
    "int64": ([0, -4], [4, 4]),
}
SMALL = {"policy_kwargs": {"net_arch": [4]}}
HYPERPARAMS = {
    "ppo": SMALL | {"n_steps": 16, "batch_size": 16, "n_epochs": 1},
    "td3": SMALL
    | {"learning_starts": 8, "buffer_size": 64, "batch_size": 4, "noise_type": "normal", "noise_std": 9},
}


class Strict(gym.Env):
    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, dtype):
        self.action_space = spaces.Box(*np.array(BOUNDS[dtype], dtype), dtype=dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert action.dtype == self.action_space.dtype
        assert self.action_space.contains(action), action.tolist()
        return np.zeros(1, np.float32), 0.0, False, False, {}


register_env("Typed-v0", Strict, max_episode_steps=4)


def trainer_for(algo, dtype):
    fields = {"n_timesteps": 16, "n_final_episodes": 2, "hyperparams": HYPERPARAMS[algo]}
    return Trainer({"algo": algo, "env_id": "Typed-v0", "env_kwargs": {"dtype": dtype}, **fields})


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("algo", HYPERPARAMS)
def test_training_evaluation_and_predictions_stay_within_the_bounds(algo, dtype):
    with trainer_for(algo, dtype) as trainer:
        assert trainer.learn().score.lengths == [4, 4]
        policy = trainer.policy()
    space = policy.make_env().action_space
    actions = policy.predict(np.linspace(-1e4, 1e4, 20)[:, None], deterministic=False)
    assert all(map(space.contains, actions))


def test_an_integer_box_gets_the_nearest_action_but_a_model_of_0_1_0_the_one_it_trained_with():
    with trainer_for("ppo", "int64") as trainer:
        bundle = trainer.bundle()
    bundle.weights["action_net.weight"][:] = 0
    bundle.weights["action_net.bias"][:] = 3.8, -0.8
    assert Policy(bundle).predict(np.zeros(1)).tolist() == [4, -1]
    stored = {
        name: value for name, value in bundle.architecture.to_json().items() if name != "rounds_actions"
    }
    older = bundle.architecture.from_json(
        stored, bundle.pipeline.observation_space, bundle.pipeline.actions.space
    )
    assert Policy(replace(bundle, architecture=older)).predict(np.zeros(1)).tolist() == [3, 0]
