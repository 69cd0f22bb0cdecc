"""Models of every algorithm, policy and kind of space, with weights and statistics that all matter."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from torch import nn

from rldeck_engine import Policy, Trainer
from rldeck_engine.plugins import register_extractor

VECTOR = spaces.Box(np.array([-9.0, 0, 5]), np.array([9.0, 1, 50]), dtype=np.float64)
PICTURE = spaces.Box(0, 255, (36, 40, 3), np.uint8)
PLANES = spaces.Box(0, 255, (3, 36, 40), np.uint8)
LOPSIDED = spaces.Box(np.float32([-0.5, 1]), np.float32([0.25, 5]))
SPACES = {
    "Vector": (VECTOR, LOPSIDED),
    "Choice": (VECTOR, spaces.Discrete(4)),
    "Picture": (PICTURE, spaces.Discrete(4)),
    "Cells": (spaces.Discrete(12), spaces.MultiBinary(3)),
    "Mixed": (
        spaces.Dict(
            camera=PLANES, gear=spaces.Discrete(3), levers=spaces.MultiDiscrete([2, 3]), speed=VECTOR
        ),
        LOPSIDED,
    ),
    "Sights": (spaces.Dict(camera=PLANES, gear=spaces.Discrete(3), speed=VECTOR), LOPSIDED),
    "Parts": (spaces.Dict(lamps=spaces.MultiBinary(2), speed=VECTOR), spaces.MultiDiscrete([3, 4])),
    "Unsorted": (spaces.Dict([("speed", VECTOR), ("angle", spaces.Box(-1, 1, (3,)))]), LOPSIDED),
    "Shelves": (VECTOR, spaces.Box(np.array([0, -3]), np.array([4, 3]), dtype=np.int32)),
    "Doubles": (VECTOR, spaces.Box(-0.1, 0.1, (2,), np.float64)),
    "Nested": (
        spaces.Tuple((spaces.Discrete(5, start=-2), spaces.Dict(speed=VECTOR))),
        spaces.Discrete(3, start=-1),
    ),
}


class Noise(gym.Env):
    def __init__(self, kind, ends=True):
        self.ends = ends
        self.observation_space, self.action_space = SPACES[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        return (
            self._observe(),
            self.np_random.normal(),
            self.ends and self.np_random.random() < 0.1,
            False,
            {},
        )

    def _observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()


for kind in SPACES:
    gym.register(f"Noise{kind}-v0", Noise, kwargs={"kind": kind})


@register_extractor("gated")
class Gated(nn.Module):
    def __init__(self, observation_space, width=5):
        super().__init__()
        self.features_dim = width
        self.linear = nn.Linear(observation_space.shape[0], 2 * width)

    def forward(self, observations):
        return nn.functional.glu(self.linear(observations))


def case(algo, kind, policy_kwargs=(), **hyperparams):
    small = {"ppo": {"n_steps": 16, "batch_size": 8, "n_epochs": 1}, "a2c": {}, "es": {"population_size": 2}}
    small["ars"] = {"n_delta": 2, "zero_policy": False}
    small["trpo"] = {"n_steps": 16, "batch_size": 8, "n_critic_updates": 1}
    small["ppo_lstm"] = small["ppo"]
    hyperparams = small.get(algo, {"buffer_size": 100, "learning_starts": 10, "batch_size": 8}) | hyperparams
    hyperparams["policy_kwargs"] = {"net_arch": [16, 8], **dict(policy_kwargs)}
    spec = {"algo": algo, "env_id": f"Noise{kind}-v0", "preset": "defaults", "hyperparams": hyperparams}
    return spec | {"n_timesteps": 32, "eval_freq": 0, "n_final_episodes": 0}


SMALL_CNN = {"features_extractor_kwargs": {"features_dim": 8}}
SHARED_CNN = {"features_extractor_kwargs": {"cnn_output_dim": 8}, "share_features_extractor": True}
PORTABLE = {
    "ppo-normalised": case("ppo", "Vector", normalize={"clip_obs": 1.2}, learning_rate="cos_1e-3"),
    "ppo-stacked-pictures": case("ppo", "Picture", SMALL_CNN, frame_stack=2, normalize=True),
    "ppo-squashed-gsde": case(
        "ppo", "Vector", {"squash_output": True, "activation_fn": "gelu"}, use_sde=True
    ),
    "ppo-dict": case("ppo", "Parts", {"activation_fn": "silu"}, normalize=True),
    "ppo-stacked-unsorted": case("ppo", "Unsorted", frame_stack=3, normalize=True),
    "a2c-normalised-then-stacked": case("a2c", "Vector", frame_stack=3, normalize={"before_stacking": True}),
    "a2c-binary": case("a2c", "Cells", {"optimizer_class": "rmsprop_tf", "activation_fn": "elu"}),
    "trpo": case("trpo", "Vector", target_kl=0.02, normalize=True),
    "ars-squashed": case("ars", "Vector", delta_std=0.2, n_top=1, normalize=True),
    "ars-linear": case("ars", "Choice", {"net_arch": []}, policy="LinearPolicy", normalize=True),
    "dqn-stacked": case(
        "dqn", "Choice", {"activation_fn": "leaky_relu"}, frame_stack=3, normalize=True, n_steps=2
    ),
    "qrdqn": case("qrdqn", "Choice", {"n_quantiles": 3, "activation_fn": "tanh"}, normalize=True),
    "ddpg": case(
        "ddpg", "Vector", noise_type="ornstein-uhlenbeck", normalize=True, train_freq=[1, "episode"]
    ),
    "td3-mixed": case("td3", "Mixed", SHARED_CNN, noise_type="normal", normalize=True),
    "sac-mixed": case("sac", "Mixed", SHARED_CNN, ent_coef=0.1, normalize=True),
    "sac-gsde": case("sac", "Vector", {"clip_mean": 0.5}, use_sde=True, normalize=True),
    "crossq": case("crossq", "Vector", {"batch_norm_eps": 0.1}, policy_delay=2, normalize=True),
    "tqc-mixed": case(
        "tqc", "Mixed", SHARED_CNN | {"n_quantiles": 5}, top_quantiles_to_drop_per_net=1, normalize=True
    ),
}
NOT_FOR_SB3 = {
    "evolution strategies": case("es", "Choice", normalize=True),
    "ARS with a features extractor": case(
        "ars", "Mixed", {"features_extractor_kwargs": {"cnn_output_dim": 8}}, normalize=True
    ),
    "CrossQ with a features extractor": case("crossq", "Mixed", SHARED_CNN, normalize=True),
    "dueling heads": case("dqn", "Choice", dueling=True, normalize=True),
    "Tuple or nested observations": case("a2c", "Nested", frame_stack=2, normalize=True),
    "whole-number Box actions": case("sac", "Shelves", normalize=True),
    "comes from a plugin": case("ppo", "Vector", {"features_extractor_class": "gated"}, normalize=True),
}


def make_bundle(spec):
    with Trainer(spec) as trainer:
        trainer.learn()
        bundle = trainer.bundle()
    rng = np.random.default_rng(0)
    for name, values in bundle.weights.items():
        if name.endswith("weight"):
            values[:] = rng.normal(0, 1.5 / np.sqrt(values[0].size), values.shape)
    return bundle


def play(bundle, steps=40):
    """Raw observations of one long episode, and the engine's actions for them."""
    policy = Policy(bundle)
    env = policy.make_env(ends=False)
    observations = [env.reset(seed=1)[0]] + [env.step(env.action_space.sample())[0] for _ in range(steps - 1)]
    actions = np.array([policy.predict(obs) for obs in observations])
    assert len(np.unique(actions, axis=0)) > 1
    return observations, actions
