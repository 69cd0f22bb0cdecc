import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck.spec.time_limits import EVALUATION_STEP_LIMIT
from rldeck_engine.envs import EnvError, Episode, make_vec_env
from tests.envs.toys import random_actions, spec_for

ONE = np.array([1])


def test_an_ended_episode_is_reset_in_the_same_step_and_keeps_its_last_observation():
    env = make_vec_env(spec_for("Counter-v0"), 0)
    obs = env.reset()
    assert [env.step(ONE) for _ in range(3)] == [False, False, True]
    assert (obs[0, 0], env.final_obs[0, 0], env.rewards[0]) == (0, 3, 3)
    assert (env.terminated[0], env.truncated[0]) == (True, False)
    assert env.pop_episodes() == [
        Episode(env=0, reward=6.0, length=3, success=True, metrics={"is_success": 1})
    ]
    assert not env.step(ONE)
    assert not env.terminated[0]
    assert env.pop_episodes() == []


@pytest.mark.parametrize(("limit", "flags"), [(2, (False, True)), (3, (True, False))])
def test_a_time_limit_truncates_unless_the_episode_terminates_too(limit, flags):
    env = make_vec_env(spec_for("Counter-v0", env_kwargs={"max_episode_steps": limit}), 0)
    env.reset()
    assert [env.step(ONE) for _ in range(limit)] == [False] * (limit - 1) + [True]
    assert (env.terminated[0], env.truncated[0]) == flags


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Taxi-v4"])
def test_each_copy_behaves_as_the_plain_environment_with_its_own_seed(env_id):
    batch = make_vec_env(spec_for(env_id, {"n_envs": 2}), 7)
    batch.reset()
    plain = gym.make(env_id)
    obs, _ = plain.reset(seed=8)
    for actions in random_actions(batch, 450):
        np.testing.assert_array_equal(batch.obs[1], obs)
        batch.step(actions)
        obs, reward, terminated, truncated, _ = plain.step(actions[1])
        assert (batch.rewards[1], batch.terminated[1]) == (np.float32(reward), terminated)
        assert batch.truncated[1] == (truncated and not terminated)
        if terminated or truncated:
            np.testing.assert_array_equal(batch.final_obs[1], obs)
            obs, _ = plain.reset()
    assert sum(episode.env == 1 for episode in batch.pop_episodes()) >= 2


def test_nested_and_offset_spaces_are_flattened_and_count_from_zero():
    env = make_vec_env(spec_for("EverySpace-v0"), 0)
    assert env.action_space == spaces.Discrete(3)
    assert dict(env.observation_space) == {
        "picture": spaces.Box(0, 255, (3, 6, 8), np.uint8),
        "parts.0": spaces.Discrete(3),
        "parts.1": spaces.MultiBinary(4),
        "inner.dials": spaces.MultiDiscrete([2, 3]),
        "inner.speed": spaces.Box(-1, 1, (2,)),
    }
    env.reset()
    seen = env.final_obs if env.step(np.array([2])) else env.obs
    given = env.infos()[0]["obs"]
    assert env.rewards[0] == 7
    np.testing.assert_array_equal(seen["picture"][0], given["picture"].transpose(2, 0, 1))
    assert seen["parts.0"][0] == given["parts"][0] + 1
    np.testing.assert_array_equal(seen["inner.dials"][0], given["inner"]["dials"][0] - 1)


def test_episodes_are_measured_beneath_the_wrappers():
    wrappers = [{"frame_skip": {"skip": 2}}, {"time_limit": {"max_episode_steps": 2}}]
    env = make_vec_env(spec_for("Counter-v0", {"env_wrapper": wrappers}, env_kwargs={"length": 9}), 0)
    env.reset()
    assert [env.step(ONE) for _ in range(2)] == [False, True]
    assert (env.rewards[0], env.truncated[0]) == (3 + 4, True)
    assert env.pop_episodes() == [Episode(0, 10.0, 4, True, {"is_success": 1})]


def test_evaluation_has_its_own_arguments_and_cannot_go_on_for_ever():
    spec = spec_for("Counter-v0", {"n_envs": 3}, eval_env_kwargs={"length": -1})
    env = make_vec_env(spec, 0, evaluation=True)
    env.reset()
    for _ in range(EVALUATION_STEP_LIMIT):
        env.step(ONE)
    assert [episode.length for episode in env.pop_episodes()] == [EVALUATION_STEP_LIMIT]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (spec_for("Counter-v0", env_kwargs={"fault": "init"}), "could not be made: RuntimeError: no licence"),
        (spec_for("Counter-v0", env_kwargs={"lenght": 1}), "unexpected keyword argument 'lenght'"),
        (spec_for("Counter-v9"), "Did you mean Counter-v0"),
        (spec_for("FrozenLake-v1", {"frame_stack": 2}), "frame_stack needs Box observations"),
        (spec_for("Counter-v0", {"env_wrapper": "atari"}), "needs an Atari game"),
        (
            spec_for("EverySpace-v0", {"env_wrapper": {"select_key": {"key": "x"}}}),
            "no key 'x', only .*picture",
        ),
        (spec_for("EverySpace-v0", {"normalize": {"norm_obs_keys": ["x"]}}), "only .'inner.speed'."),
    ],
)
def test_what_cannot_be_made_says_why(spec, message):
    with pytest.raises(EnvError, match=message):
        make_vec_env(spec, 0)


def test_an_observation_that_does_not_fit_its_space_is_named():
    with pytest.raises(EnvError, match="does not fit its observation_space"):
        make_vec_env(spec_for("Counter-v0", env_kwargs={"fault": "shape"}), 0).reset()


def test_the_seed_also_decides_for_an_environment_that_uses_global_random_numbers():
    def first_obs(seed):
        env = make_vec_env(spec_for("Noisy-v0"), seed)
        env.reset()
        env.step(ONE)
        return env.obs.item()

    assert first_obs(1) == first_obs(1) != first_obs(2)
