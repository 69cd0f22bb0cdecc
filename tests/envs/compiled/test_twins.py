"""The twins against Gymnasium's own environments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from hypothesis import given, settings
from hypothesis import strategies as st

from rldeck_engine.envs import make_vec_env
from rldeck_engine.envs.compiled.choice import compiled_model
from rldeck_engine.envs.compiled.twins import TWINS
from rldeck_engine.envs.recipe import EnvRecipe
from tests.envs.toys import random_actions, record, spec_for

MECHANISMS = [
    ("CartPole-v1", {}),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("Acrobot-v1", {}),
    ("MountainCar-v0", {}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
    ("MountainCarContinuous-v0", {}),
    ("MountainCarContinuous-v0", {"goal_velocity": 0.03}),
    ("Pendulum-v1", {}),
    ("Pendulum-v1", {"g": 3}),
]
TABLES = [
    ("FrozenLake-v1", {}),
    ("FrozenLake8x8-v1", {"is_slippery": False}),
    ("FrozenLake-v1", {"desc": ["SFS", "FHG"], "success_rate": 0.7, "reward_schedule": [5, -3, -0.5]}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.6}),
]
TASKS = MECHANISMS + TABLES
SEEDS = st.integers(0, 2**32 - 1)
QUICK = settings(max_examples=20, derandomize=True, deadline=None, database=None)


def pair(env_id, kwargs):
    """The machine code of one copy, its twin as Python, and Gymnasium's bare environment."""
    spec = spec_for(env_id, vec_env_type="compiled", env_kwargs=kwargs | {"max_episode_steps": -1})
    env = make_vec_env(spec, 0)
    assert env.is_compiled
    return env, compiled_model(EnvRecipe.of(spec, spec.env_kwargs)), gym.make(env_id, **kwargs).unwrapped


def assert_same_step(env, original, action):
    """Returns whether the episode ended."""
    env.generators[0].bit_generator.state = original.np_random.bit_generator.state
    obs, reward, terminated, _, info = original.step(action)
    assert env.step(np.array([action])) == env.terminated[0] == terminated
    # Libraries may differ in the last bit of a sine.
    np.testing.assert_allclose((env.final_obs if terminated else env.obs)[0], obs, rtol=3e-7, atol=1e-9)
    assert env.rewards[0] == pytest.approx(reward, rel=3e-7)
    np.testing.assert_equal(env.infos()[0], info)
    return terminated


def test_every_twin_is_tested():
    assert {gym.spec(env_id).entry_point for env_id, _ in TASKS} == TWINS.keys()


@pytest.mark.parametrize(("env_id", "kwargs"), TASKS)
def test_a_seed_gives_gymnasiums_first_state(env_id, kwargs):
    env, _, original = pair(env_id, kwargs)

    @QUICK
    @given(SEEDS)
    def check(seed):
        np.testing.assert_allclose(env.reset(seed)[0], original.reset(seed=seed)[0], rtol=3e-7)
        np.testing.assert_equal(
            env.states["state"][0], original.s if (env_id, kwargs) in TABLES else original.state
        )
        assert env.generators[0].bit_generator.state == original.np_random.bit_generator.state

    check()


@pytest.mark.parametrize(("env_id", "kwargs"), MECHANISMS)
def test_a_state_and_an_action_give_gymnasiums_step(env_id, kwargs):
    env, twin, original = pair(env_id, kwargs)
    ends = set()

    @QUICK
    @given(SEEDS)
    def check(seed):
        rng = np.random.default_rng(seed)
        original.action_space.seed(seed)
        for _ in range(8):
            env.reset(seed)
            original.reset(seed=seed)
            env.states["state"][0] = twin.scatter(original, rng)["state"]
            ends.add(ended := assert_same_step(env, original, original.action_space.sample()))
            if not ended:
                np.testing.assert_allclose(env.states["state"][0], original.state, rtol=1e-9, atol=1e-12)

    check()
    assert ends == ({False} if env_id == "Pendulum-v1" else {False, True})


@pytest.mark.parametrize(("env_id", "kwargs"), TABLES)
def test_every_state_and_action_of_a_table_gives_gymnasiums_step(env_id, kwargs):
    env, _, original = pair(env_id, kwargs)
    env.reset(0)
    original.reset(seed=0)
    states = range(original.observation_space.n)
    for state in states[:: 7 if kwargs.get("is_rainy") else 1]:
        for action in range(original.action_space.n):
            env.states["state"][0] = original.s = state
            assert_same_step(env, original, action)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCarContinuous-v0", "FrozenLake-v1", "Taxi-v4"])
def test_a_batch_gives_all_that_gymnasiums_does(env_id):
    """With time limits, resets, records and metrics, and under stacking and normalisation."""
    hyperparams = {"n_envs": 3, "normalize": True}
    fields = {
        "env_kwargs": {"max_episode_steps": 17},
        "info_metrics": {"prob": "mean", "action_mask": "last"},
    }
    seen = []
    for kind in ("compiled", "dummy"):
        env = make_vec_env(spec_for(env_id, hyperparams, vec_env_type=kind, **fields), 4)
        assert env.is_compiled == (kind == "compiled")
        env.reset()
        seen.append(repr(record(env, random_actions(env, 120))))
    assert seen[0] == seen[1]


def test_a_gymnasium_that_steps_otherwise_is_used_itself(monkeypatch):
    step = MountainCarEnv.step

    def with_a_bonus(self, action):
        obs, reward, terminated, *rest = step(self, action)
        return obs, reward + terminated, terminated, *rest

    monkeypatch.setattr(MountainCarEnv, "step", with_a_bonus)
    env = make_vec_env(spec_for("MountainCar-v0", vec_env_type="auto"), 0)
    assert not env.is_compiled
    assert f"differs from Gymnasium {gym.__version__}'s in its reward" in env.not_compiled


def test_a_gymnasium_that_starts_elsewhere_is_used_itself(monkeypatch):
    reset = CartPoleEnv.reset
    wider = {"low": -0.1, "high": 0.1}
    monkeypatch.setattr(
        CartPoleEnv, "reset", lambda self, *, seed=None, **_: reset(self, seed=seed, options=wider)
    )
    assert "first observation" in make_vec_env(spec_for("CartPole-v1", vec_env_type="auto"), 0).not_compiled
