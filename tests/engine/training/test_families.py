"""Each family of environments trains, resumes exactly, and gives a model that plays."""

import numpy as np
import pytest

from rldeck_engine import Trainer, load_policy
from tests.engine.training.toys import make_spec, small

SHORT = {"time_limit": {"max_episode_steps": 12}}
ATARI = {"env_wrapper": ["atari"], "frame_stack": 4, "policy_kwargs": {"net_arch": []}, "train_freq": 16}
HINDSIGHT = {"replay_buffer_class": "HerReplayBuffer", "env_wrapper": [SHORT]}
FAMILIES = [
    ("gymnasium", "a2c", "Acrobot-v1", {"n_envs": 2}, {"vec_env_type": "subproc"}),
    ("gymnasium", "dqn", "FrozenLake-v1", {}, {}),
    ("gymnasium", "ppo", "Blackjack-v1", {}, {}),
    ("Box2D", "ppo", "LunarLander-v3", {}, {}),
    ("ale_py", "dqn", "BreakoutNoFrameskip-v4", ATARI, {"env_kwargs": {"max_num_frames_per_episode": 200}}),
    ("mujoco", "sac", "Hopper-v5", {"normalize": True}, {}),
    ("pybullet_envs_gymnasium", "td3", "InvertedPendulumBulletEnv-v0", {}, {}),
    ("highway_env", "sac", "parking-v0", HINDSIGHT, {}),
]


@pytest.mark.parametrize(
    ("module", "algo", "env_id", "hyperparams", "fields"), FAMILIES, ids=[row[2] for row in FAMILIES]
)
def test_family(tmp_path, module, algo, env_id, hyperparams, fields):
    pytest.importorskip(module)
    spec = make_spec(algo, env_id, 64, hyperparams=small(algo, **hyperparams), n_final_episodes=1, **fields)
    with Trainer(spec) as trainer, Trainer(spec) as resumed:
        untrained = trainer.get_parameter_vector()
        trainer.learn(steps=40)
        trainer.save_state(tmp_path / "state")
        resumed.load_state(tmp_path / "state")
        score = trainer.learn().score
        trainer.save_model(tmp_path / "model.zip", score)
        resumed.learn()

        assert not np.array_equal(trainer.get_parameter_vector(), untrained)
        assert resumed.notes == []
        np.testing.assert_array_equal(resumed.get_parameter_vector(), trainer.get_parameter_vector())
    assert load_policy(tmp_path / "model.zip").evaluate() == score


def test_an_environment_that_is_already_vectorised_learns():
    hyperparams = {"n_envs": 8, "n_steps": 128}
    with Trainer(make_spec("ppo", steps=12_000, hyperparams=hyperparams, vec_env_type="native")) as trainer:
        untrained = trainer.evaluate(10)
        trainer.learn()
        assert untrained.mean < 100 < trainer.evaluate(10).mean
