"""The `...NoVel` ids are RL Zoo's."""

import runpy

import gymnasium as gym
import numpy as np
import pytest

from rldeck.spec import resolve
from rldeck.spec.velocities import NO_VELOCITY
from rldeck_engine.catalogue.probe import describe_env
from rldeck_engine.envs import make_vec_env
from rldeck_engine.envs.families import find_env
from tests.support.skipping import require_rl_zoo


@pytest.fixture(scope="module")
def wrapper():
    return runpy.run_path(require_rl_zoo() / "wrappers.py")["MaskVelocityWrapper"]


@pytest.mark.parametrize("env_id", NO_VELOCITY)
def test_it_plays_as_rl_zoos_wrapper_does(wrapper, env_id):
    pytest.importorskip("Box2D" if "Lunar" in env_id else "gymnasium")
    assert set(NO_VELOCITY.values()) == wrapper.velocity_indices.keys()
    theirs = wrapper(gym.make(NO_VELOCITY[env_id]))
    theirs.action_space.seed(0)

    with make_vec_env(resolve({"algo": "ppo", "env_id": env_id}).spec, 3) as ours:
        np.testing.assert_array_equal(ours.reset()[0], theirs.reset(seed=3)[0])
        for _ in range(5):
            ours.step(np.array([action := theirs.action_space.sample()]))
            np.testing.assert_array_equal(ours.obs[0], theirs.step(action)[0])


def test_no_faster_form_shows_the_velocities():
    described = describe_env(find_env("CartPoleNoVel-v1"), step=False)
    assert (described.vec_env_types, described.not_compiled) == (("dummy", "subproc"), None)
    assert (described.family, described.max_episode_steps, described.renders) == (
        "classic_control",
        500,
        True,
    )
