"""An SB3 model and our learner with the same weights, and batches in the form that each takes."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.plugins import register_extractor
from tests.engine.subjects import Subject

sb3 = pytest.importorskip("stable_baselines3")

VECTOR = spaces.Box(-2, 2, (5,), np.float32)
IMAGE = spaces.Box(0, 255, (2, 36, 40), np.uint8)
MIXED = spaces.Dict(
    {"camera": IMAGE, "gear": spaces.Discrete(3), "levers": spaces.MultiDiscrete([2, 3]), "speed": VECTOR}
)
CHOICE = spaces.Discrete(4)
TORQUES = spaces.Box(-1, 1, (3,), np.float32)


class Blank(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


@register_extractor("normed")
class Normed(nn.Module):
    """A plugin's extractor with running statistics, and with dropout on request."""

    def __init__(self, observation_space, dropout=0.0):
        super().__init__()
        self.features_dim = 6
        linear = nn.Linear(observation_space.shape[0], 6, bias=False)
        self.layers = nn.Sequential(linear, nn.BatchNorm1d(6), nn.Dropout(dropout), nn.Tanh())

    def forward(self, observations):
        return self.layers(observations)


def extractor_options(observation_space, plugin=False):
    """The same small extractor, as our architecture's fields and as SB3's `policy` and `policy_kwargs`."""
    if plugin:
        return {"extractor": "normed"}, "MlpPolicy", {"features_extractor_class": Normed}
    if observation_space is IMAGE:
        name, policy, kwargs = "nature_cnn", "CnnPolicy", {"features_dim": 12}
    elif observation_space is MIXED:
        name, policy, kwargs = "combined", "MultiInputPolicy", {"cnn_output_dim": 7}
    else:
        return {}, "MlpPolicy", {}
    return {"extractor": name, "extractor_kwargs": kwargs}, policy, {"features_extractor_kwargs": kwargs}


def make_pair(
    algorithm, family, settings, observation_space, action_space, *, options, plugin=False, **shared
):
    """`shared` are policy options with one name on both sides; `options` go to SB3's constructor."""
    ours, policy, policy_kwargs = extractor_options(observation_space, plugin)
    ours["options"] = shared.pop("family_options", {})
    on_policy = family == "actor_critic"
    critic = "vf" if on_policy else "qf"
    layers = [16, 8] if family.endswith("_network") else {"pi": [16, 8], critic: [12, 10]}
    policy_kwargs |= {"net_arch": layers, **shared, **options.pop("policy_kwargs", {})}
    if policy_kwargs.pop("use_sde", False):
        options["use_sde"] = True
    model = algorithm(
        policy, Blank(observation_space, action_space), policy_kwargs=policy_kwargs, seed=0, **options
    )
    model.set_logger(sb3.common.logger.Logger(None, []))
    architecture = Architecture(
        family=family,
        observation_space=observation_space,
        action_space=action_space,
        actor_layers=(16, 8),
        critic_layers=(12, 10),
        activation="tanh" if on_policy else "relu",
        **{"share_features_extractor": on_policy, **ours, **shared},
    )
    learner = Subject(architecture, settings, "torch")
    # Targets and their online networks start apart, so that mistaking one for the other shows.
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.02)
    theirs = sb3_weights(model)
    learner.set_weights({name: theirs[name] for name in learner.get_weights()})
    return model, learner


def our_name(name):
    return name.replace("quantile_net", "q_net")


def sb3_weights(model):
    state = model.policy.state_dict()
    weights = {our_name(name): value.numpy().astype(np.float32) for name, value in state.items()}
    if getattr(model, "log_ent_coef", None) is not None:
        weights["log_ent_coef"] = model.log_ent_coef.detach().numpy().copy()
    return weights


def assert_same_weights(model, learner, before):
    """Every weight that SB3 holds is ours too, and moved as ours did, to a thousandth of the movement."""
    ours, theirs = learner.get_weights(), sb3_weights(model)
    assert {our_name(name) for name, _ in model.policy.named_parameters()} <= ours.keys()
    moved = 0
    for name, values in ours.items():
        if name.endswith("num_batches_tracked"):
            continue
        movement = np.linalg.norm(theirs[name] - before[name])
        moved += movement > 0
        rounding = 2e-7 * np.linalg.norm(values)
        assert np.linalg.norm(values - theirs[name]) <= 1e-3 * movement + rounding, name
    assert moved >= 4


def assert_same_stats(model, stats, names):
    logged = model.logger.name_to_value
    for name in names:
        assert getattr(stats, name) == pytest.approx(logged[f"train/{name}"], rel=1e-3, abs=1e-5), name


def sample(space, shape, seed):
    """A batch of `shape` points of `space`, typed as the engine types them."""
    if isinstance(space, spaces.Dict):
        return {key: sample(part, shape, seed) for key, part in space.spaces.items()}
    space.seed(seed)
    points = np.array([space.sample() for _ in range(np.prod(shape))]).reshape(*shape, *space.shape)
    return points.astype(np.float32) if isinstance(space, spaces.MultiBinary) else points


def as_tensors(batch, index=...):
    if isinstance(batch, dict):
        return {key: as_tensors(part, index) for key, part in batch.items()}
    return torch.from_numpy(batch[index])
