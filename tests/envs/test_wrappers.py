import gymnasium as gym
import numpy as np
import pytest

from rldeck.spec import WRAPPERS
from rldeck_engine.envs import make_env, make_vec_env
from rldeck_engine.envs.wrappers import BUILT_IN_WRAPPERS
from tests.envs.toys import random_actions, spec_for


def wrapped(env_id, *wrappers, **env_kwargs):
    return make_env(spec_for(env_id, {"env_wrapper": list(wrappers)}, env_kwargs=env_kwargs))


def test_every_wrapper_that_a_spec_can_name_exists():
    assert set(BUILT_IN_WRAPPERS) == set(WRAPPERS)


def test_history_holds_observations_then_actions_oldest_first():
    env, plain = wrapped("Pendulum-v1", "history"), gym.make("Pendulum-v1")
    first = plain.reset(seed=0)[0]
    np.testing.assert_array_equal(env.reset(seed=0)[0], [0, 0, 0, *first, 0, 0])
    action = np.array([0.5], np.float32)
    np.testing.assert_array_equal(env.step(action)[0], [*first, *plain.step(action)[0], 0, 0.5])
    assert env.observation_space.shape == (8,)


def test_time_feature_counts_down_to_the_time_limit():
    env = wrapped("Counter-v0", "time_feature", max_episode_steps=4)
    np.testing.assert_array_equal(env.reset()[0], [0, 1])
    np.testing.assert_array_equal(env.step(0)[0], [1, 0.75])


def test_a_picked_picture_can_be_made_grey_and_resized():
    pytest.importorskip("cv2")
    env = wrapped(
        "EverySpace-v0", {"select_key": {"key": "picture"}}, {"resize": {"shape": [4, 5]}}, "grayscale"
    )
    obs, _ = env.reset(seed=0)
    assert (obs.shape, obs.dtype) == ((4, 5, 1), np.uint8)
    assert env.observation_space.contains(obs)


def test_flat_obs_turns_choices_one_hot():
    obs, _ = wrapped("Blackjack-v1", "flat_obs").reset(seed=0)
    assert (obs.shape, obs.sum()) == ((45,), 3)


def test_goal_rewards_are_computed_through_wrappers():
    pytest.importorskip("highway_env")
    with make_vec_env(spec_for("parking-v0", {"env_wrapper": "time_feature"}), 0) as env:
        env.reset()
        env.step(np.zeros((1, 2), np.float32))
        assert env.obs["observation"].shape == (1, 7)
        rewards = env.compute_reward(env.obs["achieved_goal"], env.obs["desired_goal"])
        np.testing.assert_allclose(rewards, env.rewards, rtol=1e-5)


def test_atari_frames_rewards_and_lives_are_those_of_stable_baselines3():
    pytest.importorskip("ale_py")
    sb3 = pytest.importorskip("stable_baselines3.common.env_util")
    ours = make_vec_env(spec_for("SpaceInvadersNoFrameskip-v4", {"env_wrapper": "atari"}), 3)
    theirs = sb3.make_atari_env("SpaceInvadersNoFrameskip-v4", seed=3)
    np.testing.assert_array_equal(ours.reset()[:, 0], theirs.reset()[..., 0], strict=True)
    lives, games = 0, []
    for actions in random_actions(ours, 900):
        ours.step(actions)
        obs, rewards, dones, [info] = theirs.step(actions)
        np.testing.assert_array_equal(ours.obs[:, 0], obs[..., 0])
        assert (ours.rewards[0], ours.terminated[0]) == (rewards[0], dones[0])
        lives += dones[0]
        if "episode" in info:
            games.append((info["episode"]["r"], info["episode"]["l"]))
    assert lives > len(games) > 0
    assert [(episode.reward, episode.length) for episode in ours.pop_episodes()] == games
