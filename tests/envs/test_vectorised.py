import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from rldeck_engine.envs import make_vec_env
from rldeck_engine.plugins import register_vector_env
from tests.envs.toys import random_actions, record, spec_for


def vector_of(num_envs, of, mode):
    return SyncVectorEnv([lambda: gym.make(of)] * num_envs, autoreset_mode=mode)


register_vector_env("VectorOf-v0", vector_of)


@pytest.mark.parametrize("mode", [mode.value for mode in AutoresetMode])
@pytest.mark.parametrize("env_id", ["CartPole-v1", "EverySpace-v0", "Counter-v0"])
def test_every_reset_mode_gives_the_steps_of_plain_environments(env_id, mode):
    plain = make_vec_env(spec_for(env_id, {"n_envs": 3}), 2)
    vector = make_vec_env(spec_for("VectorOf-v0", {"n_envs": 3}, env_kwargs={"of": env_id, "mode": mode}), 2)
    plain.reset()
    vector.reset()
    actions = random_actions(plain, 80)
    assert record(vector, actions) == record(plain, actions)


def test_an_idle_step_never_joins_two_episodes():
    env = make_vec_env(spec_for("CartPole-v1", {"n_envs": 4}, vec_env_type="native"), 0)
    env.reset()
    idle_steps = 0
    for actions in random_actions(env, 100):
        terminated = env.terminated.copy()
        assert np.array_equal(env.active, ~terminated) if terminated.any() else env.active is None
        env.step(actions)
        idle_steps += terminated.sum()
        assert not (env.terminated | env.truncated)[terminated].any()
        assert not env.rewards[terminated].any()
        assert np.all(np.abs(env.obs[terminated]) <= 0.05)
    episodes = env.pop_episodes()
    assert idle_steps > 8
    assert all(episode.reward == episode.length > 1 for episode in episodes)


def test_a_resume_starts_other_episodes_and_says_so():
    spec = spec_for("CartPole-v1", {"n_envs": 2}, vec_env_type="native")
    first, second = make_vec_env(spec, 0), make_vec_env(spec, 0)
    start = first.reset().copy()
    [note] = second.load_state_dict(first.state_dict())
    assert "2 of 2 environments" in note
    assert not np.array_equal(second.obs, start)


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_envpool_resets_in_the_same_step_and_follows_its_seed():
    pytest.importorskip("envpool")
    with make_vec_env(spec_for("CartPole-v1", {"n_envs": 4}, vec_env_type="envpool"), 0) as env:
        actions = random_actions(env, 100)
        env.reset()
        episodes = []
        for action in actions:
            env.step(action)
            assert env.rewards.all()
            assert np.all(np.abs(env.obs[env.terminated]) <= 0.05)
            assert np.all(np.abs(env.final_obs[env.terminated, 2]) > 0.2)
            episodes += env.pop_episodes()
        assert len(episodes) > 8
        env.reset(0)
        assert [episode for _, ended in record(env, actions)[1:] for episode in ended] == episodes


@pytest.mark.slow
def test_envpool_atari_has_the_plain_game_s_spaces_and_reports_whole_games():
    pytest.importorskip("envpool")
    pytest.importorskip("ale_py")
    hyperparams = {"n_envs": 2, "env_wrapper": "atari", "frame_stack": 4}
    spec = spec_for("BreakoutNoFrameskip-v4", hyperparams, vec_env_type="envpool")
    with make_vec_env(spec, 0) as env, make_vec_env(spec, 0, evaluation=True) as plain:
        assert env.pipeline.to_json() == plain.pipeline.to_json()
        assert np.abs(env.reset()[0].astype(int) - plain.reset()[0]).mean() < 0.5
        lives = 0
        for actions in random_actions(env, 600):
            env.step(actions)
            lives += env.terminated[0]
        games = [episode for episode in env.pop_episodes() if episode.env == 0]
        assert len(games) == lives // 5 >= 1
