"""Environments that cannot be made, or have other spaces, without a spec's arguments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck.spec import SpecError, resolve
from rldeck_engine import Trainer
from rldeck_engine.catalogue.probe import _probe, describe_env
from rldeck_engine.plugins import register_env, register_vector_env


class Hall(gym.Env):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, doors, natural=False, render_mode=None):
        self.action_space = spaces.Discrete(doors) if doors and not natural else spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), 0.0, True, False, {}


class LoneHall(Hall):
    metadata = {"render_modes": [], "single_instance": True}  # noqa: RUF012

    def __init__(self, doors):
        pytest.fail("it was made")


def no_hall():
    raise OSError("no licence")


register_env("Hall-v0", Hall)
register_env("TwoDoorHall-v0", Hall, kwargs={"doors": 2})
register_env("ConfiguredHall-v0", lambda **config: Hall(config["doors"]))
register_env("LoneHall-v0", LoneHall)
register_env("NoHall-v0", no_hall)
register_vector_env(
    "Halls-v0", lambda num_envs, doors: gym.vector.SyncVectorEnv([lambda: Hall(doors)] * num_envs)
)


@pytest.fixture(scope="module")
def catalogue():
    return _probe(
        [spec for spec in gym.registry.values() if spec.name.endswith(("Hall", "Halls"))], step=True
    )


def resolved(catalogue, env_id, algo="ppo", **fields):
    return resolve({"algo": algo, "env_id": env_id, **fields}, catalogue).spec


@pytest.mark.parametrize("env_id", ["Hall-v0", "ConfiguredHall-v0", "Halls-v0"])
def test_an_argument_that_it_needs_comes_from_the_spec(catalogue, env_id):
    with Trainer(resolved(catalogue, env_id, env_kwargs={"doors": 3})) as trainer:
        assert (trainer.env.action_space.n, trainer.spec.hyperparams.policy) == (3, "MlpPolicy")


@pytest.mark.parametrize(
    ("env_id", "fields", "words"),
    [
        ("Hall-v0", {}, "env_kwargs.doors: Hall-v0 needs this argument"),
        ("Halls-v0", {}, "env_kwargs.doors: Halls-v0 needs"),
        (
            "Hall-v0",
            {"env_kwargs": {"doors": 2}, "eval_env_kwargs": {}},
            "eval_env_kwargs.doors: Hall-v0 needs",
        ),
        (
            "ConfiguredHall-v0",
            {"env_kwargs": {"max_episode_steps": 5}},
            r"default arguments: KeyError: 'doors' \(in <lambda>, .*test_arguments.py line",
        ),
        ("NoHall-v0", {}, "cannot be made: OSError: no licence"),
    ],
)
def test_without_it_the_submission_is_refused(catalogue, env_id, fields, words):
    with pytest.raises(SpecError, match=words):
        resolved(catalogue, env_id, **fields)


def test_what_is_known_without_making_it_is_listed(catalogue):
    hall = catalogue.environments["Hall-v0"]
    assert (hall.required_kwargs, hall.action_space, hall.renders) == (("doors",), None, True)
    assert catalogue.environments["TwoDoorHall-v0"].action_space.n == 2


@pytest.mark.parametrize("env_kwargs", [{"doors": 0}, {"natural": True}])
def test_any_argument_may_change_the_kind_of_actions(catalogue, env_kwargs):
    Trainer(resolved(catalogue, "TwoDoorHall-v0", "sac", env_kwargs=env_kwargs)).close()
    with pytest.raises(SpecError, match="dqn needs Discrete actions"):
        Trainer(resolved(catalogue, "TwoDoorHall-v0", "dqn", env_kwargs=env_kwargs))


def test_a_time_limit_changes_no_space(catalogue):
    with pytest.raises(SpecError, match="sac needs Box actions"):
        resolved(catalogue, "TwoDoorHall-v0", "sac", env_kwargs={"max_episode_steps": 5})


def test_it_is_described_under_given_arguments():
    assert describe_env(gym.spec("Hall-v0"), True, {"doors": 5}).action_space.n == 5
    with pytest.raises(TypeError, match="doors"):
        describe_env(gym.spec("Hall-v0"), True, {})


def test_one_that_a_training_may_hold_is_not_made_to_be_described(catalogue):
    assert catalogue.environments["LoneHall-v0"].required_kwargs == ("doors",)
    assert describe_env(gym.spec("LoneHall-v0"), True, {"doors": 5}).single_instance
