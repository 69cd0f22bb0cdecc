import numpy as np
import pytest

from rldeck_engine.envs import make_vec_env, slot
from rldeck_engine.formats.state_file import read_state, write_state
from tests.envs.toys import random_actions, record, spec_for

SHORT = {"max_episode_steps": 25}
ATARI = {"env_wrapper": "atari", "frame_stack": 4}
STEPS_AFTER = {"CarRacing-v3": 3, "parking-v0": 25}
STICKY = {"env_wrapper": {"atari": {"action_repeat_probability": 0.3}}}

# The id, the module it needs, hyperparameters, arguments, and the steps before the save.
CASES = [
    ("CartPole-v1", "gymnasium", {"n_envs": 3, "normalize": True, "frame_stack": 2}, {}, 100),
    ("CartPole-v1", "gymnasium", {}, {}, 0),
    ("CartPole-v1", "gymnasium", {}, {}, 3),
    ("Pendulum-v1", "gymnasium", {"env_wrapper": ["history", "time_feature"]}, SHORT, 60),
    ("FrozenLake-v1", "gymnasium", {"n_envs": 2}, {}, 60),
    ("Blackjack-v1", "gymnasium", {"n_envs": 2}, {}, 20),
    ("EverySpace-v0", "gymnasium", {"n_envs": 2, "frame_stack": 2}, {}, 30),
    ("Curriculum-v0", "gymnasium", {}, {}, 17),
    ("LunarLander-v3", "Box2D", {}, {"enable_wind": True}, 250),
    ("BipedalWalker-v3", "Box2D", {}, SHORT, 60),
    ("CarRacing-v3", "Box2D", {"env_wrapper": ["frame_skip", "grayscale"]}, {"max_episode_steps": 6}, 5),
    ("Hopper-v5", "mujoco", {}, {}, 75),
    ("HopperBulletEnv-v0", "pybullet_envs_gymnasium", {}, {}, 65),
    ("parking-v0", "highway_env", {}, SHORT, 30),
    ("MiniGrid-Empty-Random-5x5-v0", "minigrid", {"env_wrapper": "minigrid_flat"}, SHORT, 60),
    ("BreakoutNoFrameskip-v4", "ale_py", STICKY, {}, 70),
    ("ALE/Breakout-v5", "ale_py", ATARI, {}, 290),
    ("ALE/Breakout-v5", "ale_py", {}, {"obs_type": "ram", **SHORT}, 60),
]


@pytest.fixture
def through_a_file(tmp_path):
    def carry(state):
        write_state(tmp_path / "state", "training state", state)
        return read_state(tmp_path / "state", "training state")

    return carry


@pytest.mark.parametrize(("env_id", "needs", "hyperparams", "kwargs", "steps"), CASES)
def test_a_restored_batch_goes_on_bit_for_bit(env_id, needs, hyperparams, kwargs, steps, through_a_file):
    pytest.importorskip(needs)
    spec = spec_for(env_id, hyperparams, env_kwargs=kwargs)
    with make_vec_env(spec, 1) as first, make_vec_env(spec, 1) as second:
        actions = random_actions(first, steps + STEPS_AFTER.get(env_id, 200 if needs == "ale_py" else 80))
        first.reset()
        record(first, actions[:steps])
        assert second.load_state_dict(through_a_file(first.state_dict())) == []
        # A state saved straight after a restore is as good as the one that was loaded.
        assert second.load_state_dict(through_a_file(second.state_dict())) == []
        expected = record(first, actions[steps:])
        assert record(second, actions[steps:]) == expected
        assert any(episodes for _, episodes in expected[1:])


def test_an_environment_that_does_not_replay_gets_a_new_episode_and_a_note():
    spec = spec_for("Unruly-v0", {"frame_stack": 2}, env_kwargs={"length": 9})
    first, second = make_vec_env(spec, 0), make_vec_env(spec, 0)
    first.reset()
    record(first, random_actions(first, 4))
    [note] = second.load_state_dict(first.state_dict())
    assert "not exact: 1 of 1 environments" in note
    np.testing.assert_array_equal(second.obs, [[0, 0]])
    record_of_next = record(second, random_actions(second, 9))
    assert [episode.length for episode in record_of_next[-1][1]] == [9]


def test_a_very_long_episode_drops_its_log_but_keeps_its_length(monkeypatch):
    monkeypatch.setattr(slot, "MAX_REPLAY_STEPS", 10)
    spec = spec_for("Counter-v0", env_kwargs={"length": -1, "max_episode_steps": 35})
    env = make_vec_env(spec, 0)
    env.reset()
    record(env, random_actions(env, 25))
    state = env.state_dict()
    assert state["0"]["actions"] is None
    assert len(make_vec_env(spec, 0).load_state_dict(state)) == 1
    assert [episode.length for episode in record(env, random_actions(env, 10))[-1][1]] == [35]
