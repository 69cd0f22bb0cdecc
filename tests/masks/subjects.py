"""Small trainings on strict environments."""

import numpy as np
from gymnasium import spaces

import tests.support.plugins.strict  # noqa: F401
from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine import Trainer
from rldeck_engine.envs import CompiledEnv
from rldeck_engine.plugins import register_env

MASKING = [name for name, model in BUILT_IN_ALGORITHMS.items() if "action_masking" in model.model_fields]
_ROLLOUTS = {"n_steps": 16, "batch_size": 16, "n_epochs": 2, "ent_coef": 0.1}
_REPLAY = {"buffer_size": 500, "learning_starts": 40, "batch_size": 8, "exploration_final_eps": 0.3}


class CompiledStrict(CompiledEnv):
    """Has two choices, or one. It keeps its mask in `info` alone."""

    info_keys = ("action_mask",)

    def __init__(self, choices=1, stuck_at=-1):
        self.action_space = spaces.MultiDiscrete([3, 3]) if choices == 2 else spaces.Discrete(6)
        self.observation_space = spaces.Box(0, 1, (6,))
        self.action_mask, self.steps, self.stuck_at = np.zeros(6, np.int8), 0, stuck_at
        self.offsets = np.array([0, 3][:choices])

    def draw(self, rng):
        for index in range(6):
            self.action_mask[index] = rng.random() < 0.3
        self.action_mask[int(rng.random() * 3)] = self.action_mask[3 + int(rng.random() * 3)] = 1
        if self.steps == self.stuck_at:
            self.action_mask[self.offsets[-1] :] = 0
        return self.action_mask

    def reset(self, rng):
        self.steps = 0
        return self.draw(rng)

    def step(self, action, rng):
        for index in self.offsets + action:
            if not self.action_mask[index]:
                raise RuntimeError("The action is invalid")
        self.steps += 1
        return self.draw(rng), rng.random(), self.stuck_at < 0 and rng.random() < 0.1


register_env("CompiledStrict-v0", CompiledStrict, max_episode_steps=9)


def spec_for(algo, env_id="Strict-v0", hyperparams=None, **fields):
    model = BUILT_IN_ALGORITHMS[algo]
    small = _REPLAY if model.replay else _ROLLOUTS
    small = {name: value for name, value in small.items() if name in model.model_fields}
    return {
        "algo": algo,
        "env_id": env_id,
        "preset": "defaults",
        "hyperparams": {"n_envs": 2, "policy_kwargs": {"net_arch": [8]}, **small, **(hyperparams or {})},
        "n_timesteps": 160,
        "eval_freq": 80,
        "n_eval_episodes": 2,
        "n_final_episodes": 2,
        "save_freq": 0,
    } | fields


def trained_bundle(algo, hyperparams=None, **env_kwargs):
    """Its weights are random and large, so that it prefers some action, valid or not."""
    with Trainer(spec_for(algo, hyperparams=hyperparams, env_kwargs=env_kwargs)) as trainer:
        bundle = trainer.bundle()
    rng = np.random.default_rng(0)
    for values in bundle.weights.values():
        values[...] = rng.normal(size=values.shape)
    return bundle
