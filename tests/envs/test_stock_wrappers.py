"""Wrappers named by import path play as the classes of those names do."""

import importlib.util
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from rldeck.features.checkpoints.models.environment_code import environment
from rldeck.spec import Catalogue, PluginInfo, SpecError, resolve
from rldeck.spec.stock_wrappers import GYMNASIUM, RL_ZOO, STOCK_WRAPPERS
from rldeck_engine import plugins
from rldeck_engine.envs import EnvError, make_env, make_vec_env
from tests.envs.toys import Counter, random_actions, record, spec_for

PENDULUM = "Pendulum-v1"
CASES = {
    "ClipAction": (PENDULUM, {}),
    "ClipReward": (PENDULUM, {"min_reward": -1.0}),
    "DelayObservation": (PENDULUM, {"delay": 2}),
    "DiscretizeAction": (PENDULUM, {"bins": 5}),
    "DiscretizeObservation": (PENDULUM, {"bins": (2, 3, 4), "multidiscrete": True}),
    "DtypeObservation": (PENDULUM, {"dtype": "float64"}),
    "FilterObservation": ("EverySpace-v0", {"filter_keys": ["picture"]}),
    "FrameStackObservation": (PENDULUM, {"stack_size": 3}),
    "MaxAndSkipObservation": (PENDULUM, {"skip": 3}),
    "RepeatAction": (PENDULUM, {"num_repeats": 2}),
    "RescaleAction": (PENDULUM, {"min_action": -1.0, "max_action": 1.0}),
    "RescaleObservation": (PENDULUM, {"min_obs": 0.0, "max_obs": 1.0}),
    "ReshapeObservation": (PENDULUM, {"shape": (3, 1)}),
    "StickyAction": (PENDULUM, {"repeat_action_probability": 0.5, "repeat_action_duration": (1, 3)}),
    "TimeAwareObservation": (PENDULUM, {"normalize_time": True}),
    "ActionNoiseWrapper": (PENDULUM, {"noise_std": 0.0}),
    "ActionSmoothingWrapper": (PENDULUM, {"smoothing_coef": 0.3}),
    "DelayedRewardWrapper": (PENDULUM, {"delay": 4}),
    "MaskVelocityWrapper": ("CartPole-v1", {}),
    "TruncatedOnSuccessWrapper": ("Counter-v0", {"reward_offset": 0.5, "n_successes": 2}),
}
EACH = pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module, classes in STOCK_WRAPPERS.items() for name in classes]
)
pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def spec_with(path, env_id=PENDULUM, **kwargs):
    return spec_for(env_id, {"env_wrapper": {path: kwargs}}, env_kwargs={"max_episode_steps": 9})


def episodes(env):
    env.action_space.seed(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(40):
        obs, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append((obs, float(reward), bool(terminated), bool(truncated)))
        if terminated or truncated:
            seen.append(env.reset()[0])
    return seen


@EACH
def test_it_plays_as_its_namesake_and_so_does_its_snippet(module, name, monkeypatch):
    if module.startswith("rl_zoo3"):
        package = importlib.util.find_spec("rl_zoo3") or pytest.skip("needs the package rl-zoo3")
        # Its __init__ is not run, since that needs far more than the wrappers do.
        monkeypatch.setitem(sys.modules, "rl_zoo3", importlib.util.module_from_spec(package))
    env_id, kwargs = CASES[name]
    spec = spec_with(f"{module}.{name}", env_id, **kwargs)
    bare = gym.make(env_id, max_episode_steps=9, disable_env_checker=True)
    expected = episodes(getattr(importlib.import_module(module), name)(bare, **kwargs))
    # Our noise comes from the environment's own generator, so its later episodes begin elsewhere.
    alike = slice(10 if "Noise" in name else None)
    assert data_equivalence(episodes(make_env(spec))[alike], expected[alike])

    exec(str(environment(spec, None, with_sb3=False)), names := {})
    assert data_equivalence(episodes(names["env"]), expected)


@EACH
def test_it_resumes_exactly(module, name):
    env_id, kwargs = CASES[name]
    spec = spec_with(
        f"{module}.{name}", env_id, **(kwargs | {"noise_std": 0.5} if "Noise" in name else kwargs)
    )
    first, second = make_vec_env(spec, 0), make_vec_env(spec, 0)
    actions = random_actions(first, 30)
    first.reset()
    record(first, actions[:14])
    assert second.load_state_dict(first.state_dict()) == []
    assert record(second, actions[14:]) == record(first, actions[14:])


def test_noise_has_its_deviation_and_stays_within_the_bounds():
    noisy = make_env(spec_with(f"{RL_ZOO}.ActionNoiseWrapper", noise_std=0.25))
    noisy.reset(seed=0)
    middle, edge = (np.array([noisy.action(np.float32([at])) for _ in range(500)]) for at in (0, 2))
    assert (middle.std(), edge.max()) == (pytest.approx(0.25, rel=0.1), 2)


def test_hindsight_replay_gets_the_reward_s_offset(monkeypatch):
    monkeypatch.setattr(Counter, "compute_reward", lambda self, got, goal, _: got - goal, raising=False)
    env = make_vec_env(spec_with(f"{RL_ZOO}.TruncatedOnSuccessWrapper", "Counter-v0", reward_offset=0.5), 0)
    assert env.compute_reward(np.array([3.0]), np.array([1.0])).tolist() == [2.5]


@pytest.mark.parametrize(
    ("path", "kwargs", "words"),
    [
        (f"{GYMNASIUM}.RescaleAction", {"min_action": 0}, "env_wrapper.0.max_action"),
        (f"{GYMNASIUM}.RescaleAction", {"min_action": 1, "max_action": 0}, "must be below"),
        (f"{RL_ZOO}.DelayedRewardWrapper", {"dealy": 3}, "Did you mean 'delay'"),
        (f"{GYMNASIUM}.NormalizeObservation", {}, "Set normalize instead"),
        (f"{GYMNASIUM}.RecordVideo", {}, "names code, which is never imported"),
        ("mine.ClipAction", {}, "names code, which is never imported"),
    ],
)
def test_a_refusal_names_the_cause(path, kwargs, words):
    with pytest.raises(SpecError, match=words):
        spec_with(path, **kwargs)


def test_one_that_does_not_fit_its_environment_says_so():
    with pytest.raises(EnvError, match=r"does not fit CartPole-v1: .*needs Box actions"):
        make_env(spec_with("utils.wrappers.ActionSmoothingWrapper", "CartPole-v1"))


def test_a_plugin_that_registers_the_same_path_comes_first(monkeypatch):
    path = f"{GYMNASIUM}.ClipReward"
    flat = {path: lambda env, to: gym.wrappers.TransformReward(env, lambda _: to)}
    monkeypatch.setattr(plugins.WRAPPERS, "factories", flat)
    fields = {"algo": "ppo", "env_id": "CartPole-v1", "hyperparams": {"env_wrapper": {path: {"to": 7}}}}
    env = make_env(resolve(fields, Catalogue(wrappers={path: PluginInfo(kwargs=("to",))})).spec)
    env.reset()
    assert env.step(0)[1] == 7
